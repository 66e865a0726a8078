"""The one chain runner."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import Array


class Kernel(NamedTuple):
    """A Markov kernel on BlackJAX's ``init`` and ``step`` protocol, with its noise drawn apart.

    A BlackJAX sampler becomes ``Kernel(sampler.init, jax.random.split, sampler.step)``.

    Attributes
    ----------
    init : (position, key) -> state
        Starts a chain.
    draw_noise : (key, count) -> noise
        Makes the noise of ``count`` steps at once, which is much cheaper than step by step.
    advance : (noise, state) -> (state, info)
        Spends one step's share of it.
    resume : state -> state
        Recomputes what a state has cached, if a differently tuned kernel left it.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> quadratic = core.Quadratic(information=100 * jnp.eye(2), score=jnp.array([200.0, 0.0]))
    >>> prior = core.Prior(core.Terms.of_sizes([1, 1]), penalty=jnp.ones(2))
    >>> kernel = core.quadratic_gibbs(quadratic, prior)
    >>> state, info = kernel.step(jax.random.key(0), kernel.init(jnp.ones(2)))
    >>> state.position.shape
    (2,)
    """

    init: Callable[..., Any]
    draw_noise: Callable[[Array, int], Any]
    advance: Callable[[Any, Any], tuple[Any, Any]]
    resume: Callable[[Any], Any] = lambda state: state

    def step(self, key: Array, state: Any) -> tuple[Any, Any]:
        """Take one step."""
        return self.advance(jax.tree.map(lambda noise: noise[0], self.draw_noise(key, 1)), state)


def run_chains(
    kernel: Kernel, key: Array, starts: Any, *, warmup: int, sweeps: int
) -> tuple[Any, Any]:
    """Run a batch of chains.

    Parameters
    ----------
    kernel, key
        The sampler, and the source of all the chains' noise.
    starts : (chains, ...)
        A position for each chain; it may be a pytree.
    warmup, sweeps
        The numbers of steps to discard, and then to keep. Both are static.

    Returns
    -------
    states, infos
        The kernel's, with leading axes (chains, sweeps).

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> quadratic = core.Quadratic(information=100 * jnp.eye(2), score=jnp.array([200.0, 0.0]))
    >>> prior = core.Prior(core.Terms.of_sizes([1, 1]), penalty=jnp.ones(2))
    >>> kernel = core.quadratic_gibbs(quadratic, prior)
    >>> starts = jnp.ones((4, 2))
    >>> states, info = core.run_chains(kernel, jax.random.key(0), starts, warmup=50, sweeps=500)
    >>> states.position.shape
    (4, 500, 2)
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
