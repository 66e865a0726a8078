"""Gibbs kernels for the Bayesian adaptive group lasso.

A term of k columns has the prior ``coef ~ N(0, τ² I)`` with ``τ² ~ Gamma((k + 1) / 2, λ² / 2)``,
which is a density proportional to ``exp(-λ ‖coef‖)``. See Leng, Tran and Nott (2014).
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxlasso.core import conditionals
from jaxlasso.core.chains import Kernel
from jaxlasso.core.families import Family
from jaxlasso.core.solver import Problem, gradient, hessian, loss
from jaxlasso.core.terms import Terms

FREE_VARIANCE = 100.0**2


class Prior(NamedTuple):
    """Each term's ``penalty`` λ; one of 0 gives the term the prior ``N(0, free_variance)``.

    With ``shape``, λ² is random: gamma of that shape, and of mean ``penalty²``.
    """

    terms: Terms
    penalty: Array
    shape: Array | None = None
    free_variance: float = FREE_VARIANCE


class Quadratic(NamedTuple):
    """The log-likelihood ``score · coef - coef · information · coef / 2``."""

    information: Array
    score: Array


class GibbsState(NamedTuple):
    """The coefficients, each term's λ, and the exact log-likelihood's excess over the quadratic."""

    position: Array
    penalty: Array
    remainder: Array


class GibbsInfo(NamedTuple):
    """The coefficients' conditional mean under the quadratic, and whether they moved."""

    conditional_mean: Array
    is_accepted: Array


def expand(family: Family, problem: Problem, coef: Array) -> Quadratic:
    """Expand the log-likelihood to second order around ``coef``."""
    information = hessian(family, problem, coef)
    return Quadratic(information, information @ coef - gradient(family, problem, coef))


def quadratic_gibbs(quadratic: Quadratic, prior: Prior) -> Kernel:
    """Sample the posterior under a quadratic log-likelihood."""

    def init(position: Array, rng_key: Array | None = None) -> GibbsState:
        return GibbsState(position, prior.penalty, jnp.zeros((), position.dtype))

    columns, terms = len(quadratic.score), len(prior.penalty)

    def draw_noise(key: Array, count: int) -> Array:
        # One uniform per column, two per term for τ² and two for λ², and two for Metropolis.
        per_term = 2 if prior.shape is None else 4
        return conditionals.uniform_noise(key, (count, columns + per_term * terms + 2))

    def advance(noise: Array, state: GibbsState) -> tuple[GibbsState, GibbsInfo]:
        by_term = noise[columns:-2].reshape(-1, 2, terms)
        normal, uniform = conditionals.as_normal(by_term[:, 0]), by_term[:, 1].astype(float)
        free, penalty = prior.penalty == 0, state.penalty
        variance = conditionals.reciprocal_inverse_gaussian(
            normal[0], uniform[0], prior.terms.norms(state.position), penalty
        )
        variance = jnp.where(free, prior.free_variance, variance)
        if prior.shape is not None:
            shape = prior.shape + (prior.terms.sizes + 1) / 2
            rate = prior.shape / prior.penalty**2 + variance / 2
            draw, drawn = conditionals.gamma(normal[1], uniform[1], shape)
            penalty = jnp.where(drawn & ~free, jnp.sqrt(draw / rate), penalty)
        mean, deviation = conditionals.normal(
            conditionals.as_normal(noise[:columns]), *quadratic, prior.terms.spread(variance)
        )
        moved = GibbsState(mean + deviation, penalty, state.remainder)
        return moved, GibbsInfo(mean, jnp.array(True))

    return Kernel(init, draw_noise, advance)


def exact_gibbs(family: Family, problem: Problem, quadratic: Quadratic, prior: Prior) -> Kernel:
    """Sample the posterior under the exact likelihood, by Metropolis within Gibbs.

    The quadratic only shapes the proposals: any will do, and the expansion at the mode is best.
    """
    approximate = quadratic_gibbs(quadratic, prior)

    def remainder(coef: Array) -> Array:
        expanded = coef @ (quadratic.score - quadratic.information @ coef / 2)
        return -loss(family, problem, coef) - expanded

    def init(position: Array, rng_key: Array | None = None) -> GibbsState:
        return GibbsState(position, prior.penalty, remainder(position))

    def advance(noise: Array, state: GibbsState) -> tuple[GibbsState, GibbsInfo]:
        fresh, (mean, _) = approximate.advance(noise, state)
        # Half the proposals are independent draws. The rest keep part of the old position
        # (Crank-Nicolson), so the chain still moves where the quadratic is poor.
        stride = jnp.minimum(2 * noise[-2].astype(float), 1)
        kept = jnp.sqrt(1 - stride**2) * (state.position - mean)
        proposal = mean + kept + stride * (fresh.position - mean)
        excess = remainder(proposal)
        accepted = noise[-1] < jnp.exp(excess - state.remainder)
        position = jnp.where(accepted, proposal, state.position)
        moved = GibbsState(position, fresh.penalty, jnp.where(accepted, excess, state.remainder))
        return moved, GibbsInfo(mean, accepted)

    return Kernel(init, approximate.draw_noise, advance)
