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


def run_chains(
    kernel: Kernel, key: Array, starts: Any, *, warmup: int, sweeps: int
) -> tuple[Any, Any]:
    """Run one chain from each position along the first axis of ``starts``.

    Returns the states and the infos after warm-up, with leading axes (chain, sweep).
    """
    chains, length = len(jax.tree.leaves(starts)[0]), warmup + sweeps

    def run(start: Any, init_key: Array, noise: Any) -> Any:
        history = continue_chain(kernel, kernel.init(start, init_key), noise)
        return jax.tree.map(lambda values: values[warmup:], history)

    noise = kernel.draw_noise(key, chains * length)
    noise = jax.tree.map(lambda values: values.reshape(chains, length, *values.shape[1:]), noise)
    # An index past the noise's, rather than a split, compiles to nothing where init needs no key.
    init_keys = jax.random.split(jax.random.fold_in(key, 2**32 - 1), chains)
    states, infos = jax.vmap(run)(starts, init_keys, noise)
    return states, infos


def continue_chain(kernel: Kernel, state: Any, noise: Any) -> tuple[Any, Any]:
    """Spend all the ``noise`` on one chain, and return the states and the infos."""

    def sweep(state: Any, noise: Any) -> tuple[Any, tuple[Any, Any]]:
        state, info = kernel.advance(noise, state)
        return state, (state, info)

    return jax.lax.scan(sweep, state, noise)[1]
