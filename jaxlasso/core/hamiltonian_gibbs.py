"""A Gibbs kernel for the Bayesian lasso whose likelihood is far from quadratic."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core.chains import Kernel
from jaxlasso.core.conditionals import Noise, prior_precision
from jaxlasso.core.families import Family
from jaxlasso.core.gibbs import GibbsState, Quadratic, exact_gibbs
from jaxlasso.core.linalg import colour, factorise, whiten
from jaxlasso.core.prior import Prior
from jaxlasso.core.problem import Problem
from jaxlasso.core.solver import gradient


class HamiltonianInfo(NamedTuple):
    """What a sweep of the Hamiltonian kernel reports.

    Attributes
    ----------
    acceptance_rate, is_accepted : scalar
        The proposal's probability of acceptance, and whether it was accepted.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> x, y = jnp.ones((40, 1)), 1.0 * (jnp.arange(40) < 30)
    >>> problem = core.Problem(core.Regressors.prepare(x), y, weights=jnp.ones(40))
    >>> quadratic = core.expand(core.BINOMIAL, problem, jnp.ones(1))
    >>> prior = core.Prior(core.Terms.of_sizes([1]), penalty=jnp.array([0.1]))
    >>> kernel = core.hmc_gibbs(core.BINOMIAL, problem, quadratic, prior, 3)
    >>> state, info = kernel.step(jax.random.key(0), kernel.init(jnp.ones(1)))
    >>> bool(info.acceptance_rate > 0.9)
    True
    """

    acceptance_rate: Array
    is_accepted: Array


def hamiltonian_gibbs(
    family: Family,
    problem: Problem,
    quadratic: Quadratic,
    prior: Prior,
    num_integration_steps: ArrayLike,
) -> Kernel:
    """Sample the exact posterior by split Hamiltonian Monte Carlo within Gibbs (Shahbaba et al.).

    Given τ², the prior and the quadratic make a normal law, whose Hamiltonian flow is a rotation.
    Each step rotates, and takes a kick from the rest of the likelihood. It mixes where the
    likelihood is far from quadratic, as when classes separate.

    Parameters
    ----------
    family, problem
        The likelihood and its data.
    quadratic
        An approximation, which only shapes the proposals. The expansion at the mode is best.
    prior
        The prior on the same columns.
    num_integration_steps : scalar
        The steps in a quarter turn. More raise the acceptance rate. It need not be static.

    Returns
    -------
    Kernel
        Its state is a ``GibbsState``, and its info a ``HamiltonianInfo``.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> x, y = jnp.ones((40, 1)), 1.0 * (jnp.arange(40) < 30)
    >>> problem = core.Problem(core.Regressors.prepare(x), y, weights=jnp.ones(40))
    >>> quadratic = core.expand(core.BINOMIAL, problem, jnp.ones(1))
    >>> prior = core.Prior(core.Terms.of_sizes([1]), penalty=jnp.array([0.1]))
    >>> kernel = core.hmc_gibbs(core.BINOMIAL, problem, quadratic, prior, 3)
    >>> state, info = kernel.step(jax.random.key(0), kernel.init(jnp.ones(1)))
    >>> state.position.shape
    (1,)
    """
    columns = len(quadratic.score)
    prior.require_columns(columns)
    remainder = partial(quadratic.remainder, family, problem)

    def advance(
        noise: tuple[Noise, Noise], state: GibbsState
    ) -> tuple[GibbsState, HamiltonianInfo]:
        normal, uniform, _ = noise[1]
        if prior.shape is not None:
            log_factor = 0.03 * 30 ** uniform[2] * normal[columns]  # an SD from 0.03 to 0.9
            state = rescale(log_factor, uniform[3], uniform[4] < 0.5, state)
        penalty, variance = prior.update(noise[0], state.position, state.penalty)
        information = quadratic.information
        factor = factorise(information + jnp.diag(prior_precision(information, variance)))
        mean = colour(factor, whiten(factor, quadratic.score))
        # Short turns now and then let the chain leave a place where long ones all fail.
        angle = np.pi / 2 * jnp.minimum(4 * uniform[0], 1) / num_integration_steps
        cos, sin = jnp.cos(angle / 2), jnp.sin(angle / 2)

        def rotate(point: Array, velocity: Array) -> tuple[Array, Array]:
            return cos * point + sin * velocity, cos * velocity - sin * point

        # In these coordinates the normal law is standard.
        def leapfrog(_: Array, phase: tuple[Array, Array]) -> tuple[Array, Array]:
            point, velocity = rotate(*phase)
            coef = mean + colour(factor, point)
            force = information @ coef - quadratic.score - gradient(family, problem, coef)
            return rotate(point, velocity + angle * whiten(factor, force))

        start = (state.position - mean) @ factor, normal[:columns]
        end = jax.lax.fori_loop(0, num_integration_steps, leapfrog, start)
        proposal = mean + colour(factor, end[0])
        excess = remainder(proposal)
        before, after = (point @ point + velocity @ velocity for point, velocity in (start, end))
        odds = jnp.exp(excess - state.remainder + (before - after) / 2)
        accepted = uniform[1] < odds
        position = jnp.where(accepted, proposal, state.position)
        moved = GibbsState(position, penalty, jnp.where(accepted, excess, state.remainder))
        return moved, HamiltonianInfo(jnp.where(odds >= 0, jnp.minimum(odds, 1), 0), accepted)

    def rescale(
        log_factor: Array, uniform: Array, free_too: Array, state: GibbsState
    ) -> GibbsState:
        """Multiply λ by a factor and divide the coefficients by it, since each pins the other.

        Where classes separate, the intercept must follow, or the boundary between them would move.
        """
        free = prior.terms.to_columns(prior.penalty == 0)
        follows = free & free_too & quadratic.information.any(axis=0)  # but no column of zeros
        position = state.position * jnp.exp(-log_factor * (~free | follows))
        moved = GibbsState(position, state.penalty * jnp.exp(log_factor), remainder(position))
        new, old = (
            s.remainder
            + quadratic.value(s.position)
            - free @ s.position**2 / (2 * prior.free_variance)
            for s in (moved, state)
        )
        jacobian = -log_factor * follows.sum()
        odds = jnp.exp(new - old + jacobian + prior.log_odds_of_scaling(state.penalty, log_factor))
        return jax.tree.map(partial(jnp.where, uniform < odds), moved, state)

    draw_noise = partial(prior.draw_noise, normals=columns + 1, uniforms=5)
    metropolis = exact_gibbs(family, problem, quadratic, prior)
    return Kernel(metropolis.init, draw_noise, advance, metropolis.resume)
