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
from jaxlasso.core.solver import Problem, gradient, hessian, loss


class Quadratic(NamedTuple):
    """The log-likelihood ``score · coef - coef · information · coef / 2``."""

    information: AnyArray
    score: AnyArray

    def value(self, coef: Array) -> Array:
        """Evaluate it."""
        return coef @ (self.score - self.information @ coef / 2)

    def remainder(self, family: Family, problem: Problem, coef: Array) -> Array:
        """Return the exact log-likelihood's excess over this one."""
        return -loss(family, problem, coef) - self.value(coef)


class GibbsState(NamedTuple):
    """The coefficients, each term's λ, and the exact log-likelihood's excess over the quadratic."""

    position: AnyArray
    penalty: AnyArray
    remainder: AnyArray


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

    The quadratic only shapes the proposals: any will do, and the expansion at the mode is best.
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

    return Kernel(init, approximate.draw_noise, advance)
