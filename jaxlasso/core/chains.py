"""The one chain runner."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import Array


class Kernel(NamedTuple):
    """A Markov kernel on BlackJAX's ``init`` and ``step`` protocol, its randomness set apart.

    ``draw_noise(key, count)`` makes the noise of ``count`` steps at once, which is much cheaper
    than step by step. ``advance(noise, state)`` spends one step's share, and returns
    ``(state, info)``. A BlackJAX sampler becomes
    ``Kernel(sampler.init, jax.random.split, sampler.step)``.
    """

    init: Callable[..., Any]
    draw_noise: Callable[[Array, int], Any]
    advance: Callable[[Any, Any], tuple[Any, Any]]

    def step(self, key: Array, state: Any) -> tuple[Any, Any]:
        """Take one step."""
        return self.advance(jax.tree.map(lambda noise: noise[0], self.draw_noise(key, 1)), state)


def run_chain(kernel: Kernel, key: Array, start: Any, warmup: int, sweeps: int) -> tuple[Any, Any]:
    """Run from the position ``start``; return the states and infos of the sweeps after warm-up.

    For several chains, vmap over ``key``.
    """

    def sweep(state: Any, noise: Any) -> tuple[Any, tuple[Any, Any]]:
        state, info = kernel.advance(noise, state)
        return state, (state, info)

    init_key, noise_key = jax.random.split(key)
    noise = kernel.draw_noise(noise_key, warmup + sweeps)
    _, history = jax.lax.scan(sweep, kernel.init(start, init_key), noise)
    states, infos = jax.tree.map(lambda values: values[warmup:], history)
    return states, infos
