"""Long paths of penalties, many at a time, and on working sets when the design is wide."""

from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core.linalg import AnyArray, with_full_products
from jaxlasso.core.losses import Loss
from jaxlasso.core.problem import Problem
from jaxlasso.core.proximal import kkt_violation
from jaxlasso.core.solver import (
    Moments,
    Solution,
    descend,
    gradient,
    solve_path,
)
from jaxlasso.core.terms import Terms

MAX_WORKING_SETS = 20
# A working set this full has no room to try new columns, and the search gives up.
FULL = 0.8


class Penalty(NamedTuple):
    """``level (Σ_t factor[t] ‖coef_t‖ + ½ Σ_j ridge[j] coef[j]²)``, per unit of row weight."""

    terms: Terms
    factor: AnyArray
    ridge: AnyArray


class Strategy(NamedTuple):
    """Solve ``batch`` levels at once, on at most ``capacity`` columns, by cheap or Newton steps."""

    batch: int
    capacity: int
    newton: bool
    rounded: bool = False  # whether the products with the rows are in single precision


@with_full_products
def trace_path(
    family: Loss,
    strategy: Strategy,
    problem: Problem | Moments,
    penalty: Penalty,
    levels: Array,
    known: Solution,
    tolerance: ArrayLike,
) -> Solution:
    """Solve for each of the decreasing penalty ``levels``, except where ``known`` has converged.

    The first batch starts from ``known.coef``, and each later one on the line through the
    solutions before it. The number of levels must be a multiple of the batch.
    """
    batch, lag = strategy.batch, max(strategy.batch // 4, 1)
    narrow = len(penalty.ridge) <= strategy.capacity
    solve = partial(_solve_whole if narrow else _solve_on_working_sets, family, strategy, tolerance)
    slope = gradient(family, problem, known.coef[0])
    if strategy.rounded and isinstance(problem, Problem):
        problem = problem._replace(regressors=problem.regressors.rounded())
    if len(levels) == batch:  # under vmap, the `cond` below would copy the problem for each member
        return solve(_Batch.scale(problem, penalty, levels, known.coef), slope)[0]

    def advance(progress: tuple[Array, Solution, Array]) -> tuple[Array, Solution, Array]:
        index, path, slope = progress
        first = index * batch
        cut = partial(jax.lax.dynamic_slice_in_dim, start_index=first, slice_size=batch)
        near, far = jnp.maximum(first - 1, 0), jnp.maximum(first - 1 - lag, 0)
        reach = (cut(levels) - levels[near]) / (levels[near] - levels[far])
        change = jnp.outer(
            jnp.where(jnp.isfinite(reach), reach, 0), path.coef[near] - path.coef[far]
        )
        guess = path.coef[near][None] + change
        guess = jnp.where(guess * path.coef[near][None] > 0, guess, 0)

        old = jax.tree.map(cut, path)
        starts = jnp.where(old.converged[:, None] | (index == 0), old.coef, guess)
        task = _Batch.scale(problem, penalty, cut(levels), starts)
        new, slope = jax.lax.cond(
            old.converged.all(), lambda: (old, slope), lambda: solve(task, slope)
        )
        paste = partial(jax.lax.dynamic_update_slice_in_dim, start_index=first, axis=0)
        # If this batch has outgrown its working set, so would all the later ones.
        hopeful = narrow | new.converged.all() | _has_room(strategy, new)
        return jnp.where(hopeful, index + 1, batches), jax.tree.map(paste, path, new), slope

    batches, start = len(levels) // batch, (jnp.array(0), known, slope)
    return jax.lax.while_loop(lambda progress: progress[0] < batches, advance, start)[1]


def unsolved(starts: AnyArray) -> Solution:
    """Stand in for a path of solutions that are still to be found, one from each start."""
    zeros = starts.__array_namespace__().zeros(len(starts), int)
    return Solution(starts, zeros + float("inf"), zeros > 0, zeros)


class _Batch(NamedTuple):
    """One problem under several penalties, each a row of the last three fields."""

    problem: Any
    terms: Terms
    l1_weights: Array
    ridges: Array
    starts: Array

    @classmethod
    def scale(
        cls, problem: Problem | Moments, penalty: Penalty, levels: Array, starts: Array
    ) -> Self:
        summed = problem.weights.sum() * levels
        # Even a level of 0 leaves an excluded term excluded.
        excluded = jnp.isinf(penalty.factor)[None]
        l1_weights = jnp.where(excluded, jnp.inf, jnp.outer(summed, penalty.factor))
        return cls(problem, penalty.terms, l1_weights, jnp.outer(summed, penalty.ridge), starts)


def _has_room(strategy: Strategy, solution: Solution) -> Array:
    return jnp.count_nonzero(solution.coef.any(axis=0)) < FULL * strategy.capacity


def _solve_whole(
    family: Loss, strategy: Strategy, tolerance: ArrayLike, batch: _Batch, slope: Array
) -> tuple[Solution, Array]:
    method = solve_path if strategy.newton else descend

    def solve(l1_weight: Array, ridge: Array, start: Array) -> Solution:
        problem = batch.problem._replace(ridge=ridge)
        fit = method(family, problem, batch.terms, l1_weight[None], start, tolerance=tolerance)
        return Solution(fit.coef[0], fit.gap[0], fit.converged[0], fit.iterations)

    return jax.vmap(solve)(batch.l1_weights, batch.ridges, batch.starts), slope


def _solve_on_working_sets(
    family: Loss, strategy: Strategy, tolerance: ArrayLike, batch: _Batch, slope: Array
) -> tuple[Solution, Array]:
    """Solve on the likeliest columns, and again until no other breaks the KKT conditions.

    ``slope`` is the gradient at some point nearby; the last solution's is returned.
    """
    problem, terms, l1_weights, ridges, starts = batch
    total_weight = problem.weights.sum()

    def choose(coefs: Array, slopes: Array) -> Array:
        active = (terms.norms(jnp.abs(coefs).max(axis=0)) > 0) | (l1_weights[-1] == 0)
        priority = jnp.where(
            active, jnp.inf, terms.norms(jnp.abs(slopes).max(axis=0)) / l1_weights[-1]
        )
        # XLA's fast top-k is for single precision. It keeps ties in order, so terms stay together.
        return jax.lax.top_k(terms.to_columns(priority).astype(jnp.float32), strategy.capacity)[1]

    def improve(search: tuple[Array, Solution, Array]) -> tuple[Array, Solution, Array]:
        attempts, solution, slopes = search
        columns = choose(solution.coef, slopes)
        chosen, origin, whole = terms.select(columns)
        part = _Batch(
            problem._replace(regressors=problem.regressors.select(columns)),
            chosen,
            jnp.where(whole[None], l1_weights[:, origin], jnp.inf),
            ridges[:, columns],
            solution.coef[:, columns],
        )
        fit, _ = _solve_whole(family, strategy, tolerance, part, slope)
        coefs = jnp.zeros_like(starts).at[:, columns].set(fit.coef)
        per_row = jax.vmap(partial(family.slopes, part.problem))(fit.coef)
        slopes = problem.regressors.correlate(per_row) + ridges * coefs
        gap = (
            jax.vmap(partial(kkt_violation, terms=terms))(coefs, slopes, l1_weights) / total_weight
        )
        solution = Solution(coefs, gap, gap <= tolerance, solution.iterations + fit.iterations)
        return jnp.where(fit.converged.all(), attempts + 1, MAX_WORKING_SETS), solution, slopes

    def unfinished(search: tuple[Array, Solution, Array]) -> Array:
        attempts, solution, _ = search
        room = _has_room(strategy, solution)
        return (attempts < MAX_WORKING_SETS) & room & ~solution.converged.all()

    search = jnp.array(0), unsolved(starts), jnp.broadcast_to(slope, starts.shape)
    _, solution, slopes = jax.lax.while_loop(unfinished, improve, search)
    return solution, slopes[-1]
