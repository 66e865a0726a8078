"""The one penalised solver: a weighted GLM or Cox model along a path of penalties."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
lazy import optax

from jaxlasso.core.linalg import AnyArray, with_full_products
from jaxlasso.core.losses import Loss
from jaxlasso.core.problem import Problem
from jaxlasso.core.proximal import kkt_violation
from jaxlasso.core.proximal_gradient import proximal_gradient
from jaxlasso.core.proximal_newton import proximal_newton
from jaxlasso.core.shapes import require_shape
from jaxlasso.core.terms import Terms

LEAST_STEPS_PER_HESSIAN = 12
MAX_STEPS = 500
MAX_MOVE = 2.0  # of a gradient step, summed over the standardised coefficients


class Moments(NamedTuple):
    """A Gaussian ``Problem`` as sufficient statistics: ``XᵀWX``, ``XᵀWy`` and the total weight."""

    gram: AnyArray
    score: AnyArray
    weights: AnyArray
    ridge: ArrayLike = 0.0


class Solution(NamedTuple):
    """What the solver finds, for each penalty of a path. A failure is reported here, not raised.

    Attributes
    ----------
    coef : (path, columns)
        The coefficients, with exact zeros.
    gap, converged : (path,)
        The KKT violation per unit of row weight, and whether it is within the tolerance.
    iterations : scalar
        The steps taken in all.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> regressors = core.Regressors.prepare(jnp.eye(2))
    >>> problem = core.Problem(regressors, jnp.array([3.0, 1.0]), jnp.ones(2))
    >>> terms, penalties = core.Terms.of_sizes([1, 1]), jnp.array([[2.0, 2.0], [0.5, 0.5]])
    >>> start = jnp.zeros(2)
    >>> path = core.solve_path(core.GAUSSIAN, problem, terms, penalties, start, tolerance=1e-5)
    >>> path.converged.tolist()
    [True, True]
    """

    coef: Array
    gap: Array
    converged: Array
    iterations: Array


def loss(family: Loss, problem: Problem | Moments, coef: Array) -> Array:
    """Evaluate the smooth part of the objective. It can be differentiated by ``jax.grad``.

    Parameters
    ----------
    family, problem
        The loss and its data.
    coef : (columns,)
        The coefficients.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> x, y = jnp.ones((40, 1)), 1.0 * (jnp.arange(40) < 30)
    >>> problem = core.Problem(core.Regressors.prepare(x), y, weights=jnp.ones(40))
    >>> jax.grad(core.loss, 2)(core.BINOMIAL, problem, jnp.zeros(1)).tolist()
    [-10.0]
    """
    shrinkage = jnp.sum(problem.ridge * coef**2) / 2
    if isinstance(problem, Moments):
        return (coef @ problem.gram / 2 - problem.score) @ coef + shrinkage
    return family.loss(problem, coef) + shrinkage


def gradient(family: Loss, problem: Problem | Moments, coef: Array) -> Array:
    """Evaluate the gradient of the smooth part of the objective."""
    if isinstance(problem, Moments):
        return coef @ problem.gram - problem.score + problem.ridge * coef
    return problem.regressors.correlate(family.slopes(problem, coef)) + problem.ridge * coef


def hessian(family: Loss, problem: Problem | Moments, coef: Array) -> Array:
    """Evaluate the Hessian of the smooth part of the objective."""
    shrinkage = jnp.diag(jnp.broadcast_to(problem.ridge, coef.shape))
    if isinstance(problem, Moments):
        return problem.gram + shrinkage
    return family.hessian(problem, coef) + shrinkage


class _Search(NamedTuple):
    trial: Array
    state: Any
    solution: Solution


@partial(jax.jit, static_argnames="family")
@with_full_products
def solve_path(
    family: Loss,
    problem: Problem | Moments,
    terms: Terms,
    penalties: Array,
    start: Array,
    *,
    tolerance: ArrayLike = 1e-9,
    max_iterations: ArrayLike = MAX_STEPS,
    curvature: ArrayLike = 0.0,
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
    curvature : (columns, columns), optional
        A nearby problem's Hessian, for the first steps. Resamples can share the whole sample's,
        and then seldom compute their own.

    Returns
    -------
    Solution
        ``coef`` is (path, columns); ``gap`` and ``converged`` are (path,).

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> regressors = core.Regressors.prepare(jnp.eye(2))
    >>> problem = core.Problem(regressors, jnp.array([3.0, 1.0]), jnp.ones(2))
    >>> terms, penalties = core.Terms.of_sizes([1, 1]), jnp.array([[2.0, 2.0], [0.5, 0.5]])
    >>> start = jnp.zeros(2)
    >>> path = core.solve_path(core.GAUSSIAN, problem, terms, penalties, start, tolerance=1e-5)
    >>> print(path.coef.round(3))
    [[1.  0. ]
     [2.5 0.5]]
    """
    optimiser, budget = proximal_newton(terms), max_iterations * len(penalties)
    run = _runner(optimiser, family, problem, terms, penalties, tolerance)
    steps_per_hessian = max(len(start) // 3, LEAST_STEPS_PER_HESSIAN)  # about what one costs

    def refresh_and_run(progress: tuple[_Search, Array]) -> tuple[_Search, Array]:
        """Compute the Hessian if there is none, or if the last run solved no penalty."""
        search, stale = progress
        needed, state = stale & _unfinished(budget, search), search.state
        fresh = _update_if(needed, partial(hessian, family, problem), state.coef, state.curvature)
        limit = jnp.minimum(search.solution.iterations + steps_per_hessian, budget)
        after = run(search._replace(state=state._replace(curvature=fresh)), limit)
        return after, (after.solution.converged == search.solution.converged).all()

    search = _begin(optimiser, start, len(penalties))
    given = jnp.broadcast_to(jnp.asarray(curvature, start.dtype), search.state.curvature.shape)
    first = search._replace(state=search.state._replace(curvature=given)), ~given.any()
    last = jax.lax.while_loop(lambda pair: _unfinished(budget, pair[0]), refresh_and_run, first)
    return last[0].solution


@with_full_products
def descend(
    family: Loss,
    problem: Problem | Moments,
    terms: Terms,
    penalties: Array,
    start: Array,
    *,
    tolerance: ArrayLike,
) -> Solution:
    """Attempt what ``solve_path`` does, by proximal gradient steps, for columns of unit variance.

    Under vmap a step is a matrix product, far cheaper than Newton's. It gives up after about
    the work that Newton's method would need.
    """
    curvature = problem.weights.sum() + jnp.max(jnp.asarray(problem.ridge))
    optimiser = proximal_gradient(terms, step_size=1 / curvature, max_move=MAX_MOVE)
    run = _runner(optimiser, family, problem, terms, penalties, tolerance)
    search = _begin(optimiser, start, len(penalties))
    return run(search, (400 + 4 * len(start)) * len(penalties)).solution


def _update_if(needed: Array, compute: Callable[[Array], Array], point: Array, old: Array) -> Array:
    """Give ``compute(point)`` if that is ``needed``, and otherwise ``old``.

    Under vmap `cond` would always compute it. A loop does so only if some member needs it.
    """

    def once(loop: tuple[Array, Array]) -> tuple[Array, Array]:
        # XLA would move what does not depend on the loop's flag out of the loop.
        return jnp.array(False), compute(point * loop[0])

    return jax.lax.while_loop(lambda loop: loop[0], once, (needed, old))[1]


def _begin(optimiser: optax.GradientTransformationExtraArgs, start: Array, count: int) -> _Search:
    unsolved = Solution(
        coef=jnp.zeros((count, len(start)), start.dtype),
        gap=jnp.full(count, jnp.inf, start.dtype),
        converged=jnp.zeros(count, bool),
        iterations=jnp.zeros((), int),
    )
    return _Search(start, optimiser.init(start), unsolved)


def _unfinished(limit: ArrayLike, search: _Search) -> Array:
    return (search.solution.iterations < limit) & ~search.solution.converged.all()


def _runner(
    optimiser: optax.GradientTransformationExtraArgs,
    family: Loss,
    problem: Problem | Moments,
    terms: Terms,
    penalties: Array,
    tolerance: ArrayLike,
) -> Callable[[_Search, ArrayLike], _Search]:
    """Make the loop that steps until every penalty is solved, or a limit is reached."""
    columns = len(problem.score) if isinstance(problem, Moments) else problem.regressors.width
    require_shape("terms.of_column", terms.of_column, columns)
    require_shape("penalties", penalties, len(penalties), len(terms.sizes))
    total_weight = problem.weights.sum()

    # One loop serves the whole path, so under vmap no replicate waits for another between
    # penalties, and a point that solves several penalties is evaluated once.
    def step(search: _Search) -> _Search:
        trial, state, solution = search
        require_shape("start", trial, columns)
        slope = gradient(family, problem, trial)
        violation = jax.vmap(kkt_violation, (None, None, 0, None))(trial, slope, penalties, terms)
        # XLA's maximum may skip NaN, so a diverged trial could otherwise pass for a solution.
        improved = (violation / total_weight < solution.gap) & jnp.isfinite(slope @ trial)
        gap = jnp.where(improved, violation / total_weight, solution.gap)
        coef = jnp.where(improved[:, None], trial[None, :], solution.coef)
        solution = Solution(coef, gap, gap <= tolerance, solution.iterations + 1)
        current = jnp.argmin(solution.converged) if len(penalties) > 1 else 0
        # With every term excluded, a finished member of a batch adds nothing to the solves.
        penalty = jnp.where(solution.converged.all(), jnp.inf, penalties[current])
        extra = {"penalty": penalty, "violation": violation[current]}
        updates, state = optimiser.update(slope, state, trial, **extra)
        return _Search(optax.apply_updates(trial, updates), state, solution)

    return lambda search, limit: jax.lax.while_loop(partial(_unfinished, limit), step, search)
