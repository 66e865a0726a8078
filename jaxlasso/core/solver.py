"""The one penalised solver: a weighted GLM along a path of penalties."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core.families import Family
from jaxlasso.core.linalg import Regressors
from jaxlasso.core.proximal_newton import NewtonState, kkt_violation, proximal_newton
from jaxlasso.core.terms import Terms

STEPS_PER_HESSIAN = 12


class Problem(NamedTuple):
    """The smooth part of the objective: ``Σ_i weights[i] loss_i + ½ Σ_j ridge[j] coef[j]²``."""

    regressors: Regressors
    response: Array
    weights: Array
    ridge: ArrayLike = 0.0


class Solution(NamedTuple):
    """Coefficients, KKT violation per unit of row weight, and steps taken."""

    coef: Array
    gap: Array
    converged: Array
    iterations: Array


def loss(family: Family, problem: Problem, coef: Array) -> Array:
    """Evaluate the smooth part of the objective."""
    regressors, response, weights, ridge = problem
    predictor = regressors.predict(coef)
    per_row = family.cumulant(predictor) - response * predictor
    return per_row @ weights + jnp.sum(ridge * coef**2) / 2


def gradient(family: Family, problem: Problem, coef: Array) -> Array:
    """Evaluate the gradient of the smooth part of the objective."""
    regressors, response, weights, ridge = problem
    residual = family.mean(regressors.predict(coef)) - response
    return (weights * residual) @ regressors.matrix + ridge * coef


def hessian(family: Family, problem: Problem, coef: Array) -> Array:
    """Evaluate the Hessian of the smooth part of the objective."""
    regressors, _, weights, ridge = problem
    information = regressors.gram(weights * family.variance(regressors.predict(coef)))
    return information + jnp.diag(jnp.broadcast_to(ridge, coef.shape))


class _Search(NamedTuple):
    trial: Array
    newton: NewtonState
    solution: Solution


@partial(jax.jit, static_argnames="family")
def solve_path(
    family: Family,
    problem: Problem,
    terms: Terms,
    penalties: Array,
    start: Array,
    *,
    tolerance: ArrayLike = 1e-9,
    max_iterations: ArrayLike = 500,
) -> Solution:
    """Minimise the problem plus ``Σ_t penalty[t] ‖coef_t‖`` for each row of ``penalties``.

    Parameters
    ----------
    family, problem
        The loss and its data. An intercept is a column of ones with penalty 0.
    terms
        The blocks of columns.
    penalties : (path, terms)
        0 leaves a term free, and infinity excludes it. Each row starts from the solution
        of the one before, so list the strongest first.
    start : (columns,)
        The first trial point.
    tolerance
        The largest KKT violation accepted, per unit of row weight.
    max_iterations
        The budget of steps for each row of ``penalties``, pooled along the path.

    Returns
    -------
    Solution
        ``coef`` is (path, columns); ``gap`` and ``converged`` are (path,).
    """
    optimiser = proximal_newton(terms)
    total_weight = problem.weights.sum()
    budget = max_iterations * len(penalties)

    # One loop serves the whole path, so under vmap no replicate waits for another between
    # penalties, and a point that solves several penalties is evaluated once.
    def step(search: _Search) -> _Search:
        trial, newton, solution = search
        slope = gradient(family, problem, trial)
        violation = jax.vmap(kkt_violation, (None, None, 0, None))(trial, slope, penalties, terms)
        improved = violation / total_weight < solution.gap
        gap = jnp.where(improved, violation / total_weight, solution.gap)
        coef = jnp.where(improved[:, None], trial[None, :], solution.coef)
        solution = Solution(coef, gap, gap <= tolerance, solution.iterations + 1)
        current = penalties[jnp.argmin(solution.converged)]
        updates, newton = optimiser.update(slope, newton, trial, penalty=current)
        return _Search(optax.apply_updates(trial, updates), newton, solution)

    def unfinished(limit: ArrayLike, search: _Search) -> Array:
        return (search.solution.iterations < limit) & ~search.solution.converged.all()

    def refresh_and_step(search: _Search) -> _Search:
        newton = search.newton._replace(curvature=hessian(family, problem, search.newton.coef))
        limit = jnp.minimum(search.solution.iterations + STEPS_PER_HESSIAN, budget)
        return jax.lax.while_loop(partial(unfinished, limit), step, search._replace(newton=newton))

    unsolved = Solution(
        coef=jnp.zeros((len(penalties), len(start)), start.dtype),
        gap=jnp.full(len(penalties), jnp.inf, start.dtype),
        converged=jnp.zeros(len(penalties), bool),
        iterations=jnp.zeros((), int),
    )
    search = _Search(start, optimiser.init(start), unsolved)
    return jax.lax.while_loop(partial(unfinished, budget), refresh_and_step, search).solution
