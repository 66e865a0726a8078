"""The lasso step of a mixed model: Soret et al.'s penalty, and a refit on what it keeps."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core import GAUSSIAN, Problem, Terms
from jaxlasso.core.linalg import AnyArray, solve_within
from jaxlasso.core.path import Penalty, Strategy, trace_path, unsolved

FIRST_CAPACITY = 48
MAX_CAPACITY = 1600
RELATIVE_RIDGE = 1e-9

UNIVERSAL_THRESHOLD = 2


class PenaltyChoice(NamedTuple):
    """How hard it is for a term to enter, and whether it is then refitted."""

    threshold: AnyArray  # the paper's λ
    penalty: AnyArray  # on the negative log-likelihood, in place of that; otherwise NaN
    refit: AnyArray

    @staticmethod
    def by_default() -> PenaltyChoice:
        """Use the universal threshold, and undo its shrinkage."""
        return PenaltyChoice(np.float64(UNIVERSAL_THRESHOLD), np.float64("nan"), np.True_)


class Rule(NamedTuple):
    """``factor`` multiplies a term's fixed penalty; 0 frees the term, and infinity excludes it."""

    terms: Terms
    factor: AnyArray
    penalty_choice: PenaltyChoice

    def l1_penalties(self, noise_variance: Array, column_squares: Array) -> Array:
        """Give each term's penalty on half the sum of squares."""
        sizes, penalised = self.terms.sizes, (self.factor > 0) & (self.factor < jnp.inf)
        threshold, penalty, _ = self.penalty_choice
        # A term enters when its z score passes this. A block's is about √size by chance.
        z = jnp.sqrt(threshold * jnp.log(jnp.maximum(penalised.sum(), 2))) + sizes**0.5 - 1
        by_threshold = z * jnp.sqrt(noise_variance * self.terms.total(column_squares) / sizes)
        fixed = penalty * noise_variance * self.factor
        return jnp.where(penalised, jnp.where(jnp.isnan(fixed), by_threshold, fixed), self.factor)


class Selected(NamedTuple):
    """The lasso's coefficients, and those to use: the same, or refitted."""

    shrunk: AnyArray
    coef: AnyArray
    converged: AnyArray


def select(
    problem: Problem,
    rule: Rule,
    l1_penalties: Array,
    start: Array,
    settled: ArrayLike,
    capacity: int,
    tolerance: ArrayLike,
    ridge: ArrayLike = 0.0,
) -> Selected:
    """Solve the lasso on at most ``capacity`` columns at once.

    A refit can make a term enter and leave in turn, so once ``settled`` it keeps to ``start``'s.
    The ``ridge`` shrinks the refit towards the lasso's fit.
    """
    refit = rule.penalty_choice.refit
    same_terms = jnp.where(
        (rule.terms.norms(start) > 0) | (l1_penalties == 0), l1_penalties / 1e3, jnp.inf
    )
    l1_penalties = jnp.where(settled & refit, same_terms, l1_penalties)
    penalty = Penalty(rule.terms, l1_penalties / problem.weights.sum(), jnp.zeros_like(start))
    strategy = Strategy(batch=1, capacity=capacity, newton=True)
    fit = trace_path(
        GAUSSIAN, strategy, problem, penalty, jnp.ones(1), unsolved(start[None]), tolerance
    )
    kept = rule.terms.to_columns((rule.terms.norms(fit.coef[0]) > 0) | (l1_penalties == 0))
    refitted = _least_squares(problem, kept, fit.coef[0], capacity, ridge)
    return Selected(fit.coef[0], jnp.where(refit, refitted, fit.coef[0]), fit.converged[0])


def with_enough_capacity[T](attempt: Callable[[int], tuple[T, bool]], columns: int) -> T:
    """Repeat a fit on more columns at once, until its last lasso converges."""
    capacity = FIRST_CAPACITY
    while True:
        found, converged = attempt(min(capacity, columns))
        if converged:
            return found
        if capacity >= min(columns, MAX_CAPACITY):
            raise ValueError(
                "The lasso did not converge. Raise `threshold` or `penalty`, or remove candidates "
                "that nearly repeat others."
            )
        capacity *= 3


def _least_squares(
    problem: Problem, kept: Array, near: Array, capacity: int, ridge: ArrayLike
) -> Array:
    """Regress on the ``kept`` columns; what they leave undetermined stays as in ``near``."""
    columns = jax.lax.top_k(kept.astype(jnp.float32), capacity)[1]
    transposed = problem.regressors.take(columns)
    gram = jnp.inner(transposed * (problem.weights + ridge)[None], transposed)
    gram += jnp.diag(RELATIVE_RIDGE * jnp.diagonal(gram) + 1e-300)
    score = transposed @ (problem.weights * (problem.response - near[columns] @ transposed))
    return near.at[columns].add(solve_within(gram, score, kept[columns]))
