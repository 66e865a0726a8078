"""Gibbs kernels for the Bayesian lasso, where the likelihood has no scale of its own."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxlasso.core import conditionals
from jaxlasso.core.chains import Kernel
from jaxlasso.core.conditionals import Noise
from jaxlasso.core.families import Family
from jaxlasso.core.linalg import AnyArray
from jaxlasso.core.prior import Prior
from jaxlasso.core.problem import Problem
from jaxlasso.core.solver import gradient, hessian, loss


class Quadratic(NamedTuple):
    """The log-likelihood ``score · coef - coef · information · coef / 2``.

    Attributes
    ----------
    information : (columns, columns)
        Minus its Hessian.
    score : (columns,)
        Its gradient at zero.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> float(core.Quadratic(jnp.eye(2), jnp.array([3.0, 0.0])).value(jnp.ones(2)))
    2.0
    """

    information: AnyArray
    score: AnyArray

    def value(self, coef: Array) -> Array:
        """Evaluate it."""
        return coef @ (self.score - self.information @ coef / 2)

    def remainder(self, family: Family, problem: Problem, coef: Array) -> Array:
        """Return the exact log-likelihood's excess over this one."""
        return -loss(family, problem, coef) - self.value(coef)


class GibbsState(NamedTuple):
    """The state of a kernel whose likelihood has no noise variance.

    Attributes
    ----------
    position : (columns,)
        The coefficients.
    penalty : (terms,), or (1,) if shared
        Each λ.
    remainder : scalar
        The exact log-likelihood less the quadratic one, cached for the Metropolis step.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> quadratic = core.Quadratic(information=100 * jnp.eye(2), score=jnp.array([200.0, 0.0]))
    >>> prior = core.Prior(core.Terms.of_sizes([1, 1]), penalty=jnp.ones(2))
    >>> kernel = core.quadratic_gibbs(quadratic, prior)
    >>> kernel.init(jnp.zeros(2)).penalty.tolist()
    [1.0, 1.0]
    """

    position: AnyArray
    penalty: AnyArray
    remainder: AnyArray


class GibbsInfo(NamedTuple):
    """What a sweep of ``quadratic_gibbs`` or ``exact_gibbs`` reports.

    Attributes
    ----------
    conditional_mean : (columns,)
        The coefficients' mean given τ², under the quadratic likelihood.
    is_accepted : scalar
        Whether they moved.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> quadratic = core.Quadratic(information=100 * jnp.eye(2), score=jnp.array([200.0, 0.0]))
    >>> prior = core.Prior(core.Terms.of_sizes([1, 1]), penalty=jnp.ones(2))
    >>> kernel = core.quadratic_gibbs(quadratic, prior)
    >>> state, info = kernel.step(jax.random.key(0), kernel.init(jnp.ones(2)))
    >>> bool(info.is_accepted)
    True
    """

    conditional_mean: Array
    is_accepted: Array


def expand(family: Family, problem: Problem, coef: Array) -> Quadratic:
    """Expand the log-likelihood to second order.

    Parameters
    ----------
    family, problem
        The likelihood and its data.
    coef : (columns,)
        The point to expand around.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> x, y = jnp.ones((40, 1)), 1.0 * (jnp.arange(40) < 30)
    >>> problem = core.Problem(core.Regressors.prepare(x), y, weights=jnp.ones(40))
    >>> core.expand(core.BINOMIAL, problem, jnp.zeros(1)).information.tolist()
    [[10.0]]
    """
    information = hessian(family, problem, coef)
    return Quadratic(information, information @ coef - gradient(family, problem, coef))


def quadratic_gibbs(quadratic: Quadratic, prior: Prior) -> Kernel:
    """Sample the posterior under a quadratic log-likelihood.

    Parameters
    ----------
    quadratic, prior
        The likelihood, and the prior on the same columns.

    Returns
    -------
    Kernel
        Its state is a ``GibbsState``, and its info a ``GibbsInfo``.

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
    >>> round(float(states.position[..., 0].mean()), 1)
    2.0
    """
    prior.require_columns(len(quadratic.score))

    def init(position: Array, rng_key: Array | None = None) -> GibbsState:
        return GibbsState(position, prior.centre, jnp.zeros((), position.dtype))

    def advance(noise: tuple[Noise, Noise], state: GibbsState) -> tuple[GibbsState, GibbsInfo]:
        penalty, variance = prior.update(noise[0], state.position, state.penalty)
        mean, deviation = conditionals.normal(noise[1].normal, *quadratic, variance)
        moved = GibbsState(mean + deviation, penalty, state.remainder)
        return moved, GibbsInfo(mean, jnp.array(True))

    # The uniforms are for `exact_gibbs`.
    return Kernel(
        init, partial(prior.draw_noise, normals=len(quadratic.score), uniforms=2), advance
    )


def exact_gibbs(family: Family, problem: Problem, quadratic: Quadratic, prior: Prior) -> Kernel:
    """Sample the posterior under the exact likelihood, by Metropolis within Gibbs.

    Parameters
    ----------
    family, problem
        The likelihood and its data.
    quadratic
        An approximation, which only shapes the proposals. The expansion at the mode is best.
    prior
        The prior on the same columns.

    Returns
    -------
    Kernel
        Its state is a ``GibbsState``, and its info a ``GibbsInfo``.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> x, y = jnp.ones((40, 1)), 1.0 * (jnp.arange(40) < 30)
    >>> problem = core.Problem(core.Regressors.prepare(x), y, weights=jnp.ones(40))
    >>> quadratic = core.expand(core.BINOMIAL, problem, jnp.ones(1))
    >>> prior = core.Prior(core.Terms.of_sizes([1]), penalty=jnp.array([0.1]))
    >>> kernel = core.exact_gibbs(core.BINOMIAL, problem, quadratic, prior)
    >>> starts = jnp.ones((4, 1))
    >>> states, info = core.run_chains(kernel, jax.random.key(0), starts, warmup=50, sweeps=500)
    >>> bool(abs(jax.nn.sigmoid(states.position).mean() - 0.75) < 0.02)  # 30 events in 40
    True
    """
    approximate = quadratic_gibbs(quadratic, prior)
    remainder = partial(quadratic.remainder, family, problem)

    def init(position: Array, rng_key: Array | None = None) -> GibbsState:
        return GibbsState(position, prior.centre, remainder(position))

    def advance(noise: tuple[Noise, Noise], state: GibbsState) -> tuple[GibbsState, GibbsInfo]:
        fresh, (mean, _) = approximate.advance(noise, state)
        # Half the proposals are independent draws. The rest keep part of the old position
        # (Crank-Nicolson), so the chain still moves where the quadratic is poor.
        step_size = jnp.minimum(2 * noise[1].uniform[0], 1)
        kept = jnp.sqrt(1 - step_size**2) * (state.position - mean)
        proposal = mean + kept + step_size * (fresh.position - mean)
        excess = remainder(proposal)
        accepted = noise[1].uniform[1] < jnp.exp(excess - state.remainder)
        position = jnp.where(accepted, proposal, state.position)
        moved = GibbsState(position, fresh.penalty, jnp.where(accepted, excess, state.remainder))
        return moved, GibbsInfo(mean, accepted)

    def resume(state: GibbsState) -> GibbsState:
        return state._replace(remainder=remainder(state.position))

    return Kernel(init, approximate.draw_noise, advance, resume)
