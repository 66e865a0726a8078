"""Driving the solver over a path: cheap steps first, then more columns, then Newton's steps."""

from typing import NamedTuple

import jax
import numpy as np

from jaxlasso.arrays import Floats
from jaxlasso.core import Problem, Regressors, Terms
from jaxlasso.core.batching import pad, pad_columns, padded_columns, padded_rows
from jaxlasso.core.losses import Loss
from jaxlasso.core.path import FULL, Penalty, Strategy, trace_path, unsolved
from jaxlasso.core.programs import Program
from jaxlasso.core.solver import Moments
from jaxlasso.methods.regression.sample import RegressionArrays, gram

# Every path is padded to a multiple of this, so that single fits reuse the path's program.
PATH_LENGTH = 100
BATCH = 10
LEAST_CAPACITY = 384
MAX_NEWTON_COLUMNS = 4096
# Single precision needs a program of its own, and errs by up to 1e-7 in a KKT violation.
ROUNDED_CELLS, ROUNDED_TOLERANCE = 2**19, 5e-7

_trace_path = Program(trace_path, static=[0, 1])


class Path(NamedTuple):
    """The (levels, columns) coefficients, and each level's KKT violation."""

    coef: Floats
    gap: Floats


def solve(
    family: Loss,
    problem: Problem | Moments,
    penalty: Penalty,
    levels: Floats,
    start: Floats,
    tolerance: float,
) -> Path:
    """Solve for each of the decreasing penalty ``levels``."""
    count, width = len(levels), len(start)
    penalty, start, columns = padded_penalty(penalty), pad_columns(start), padded_columns(width)
    problem = pad_columns(problem) if isinstance(problem, Moments) else problem
    levels = np.concatenate([levels, np.full(-count % PATH_LENGTH, levels[-1])])
    retry = unsolved(np.tile(start, (len(levels), 1)))
    retry.converged[count + -count % BATCH :] = True
    free = np.asarray(penalty.factor == 0) @ np.asarray(penalty.terms.sizes)
    capacity = columns if isinstance(problem, Moments) else capacity_for(int(free), columns)
    large = isinstance(problem, Problem) and problem.regressors.matrix.size > ROUNDED_CELLS
    rounded = large and bool(tolerance >= ROUNDED_TOLERANCE)
    strategy: Strategy | None = Strategy(BATCH, capacity, newton=False, rounded=rounded)
    while strategy is not None:
        path = jax.device_get(
            _trace_path(family, strategy, problem, penalty, levels, retry, float(tolerance))
        )
        done = path.converged | (np.arange(len(levels)) >= count)
        if done.all():
            break
        retry = path._replace(coef=np.where(done[:, None], path.coef, start), converged=done)
        strategy = escalate(strategy, path.coef)
    return Path(np.asarray(path.coef[:count, :width]), np.asarray(path.gap[:count]))


def padded_penalty(penalty: Penalty) -> Penalty:
    """Exclude the columns of zeros that pad a problem."""
    return Penalty(*padded_terms(penalty.terms, penalty.factor), pad_columns(penalty.ridge))


def padded_terms(terms: Terms, factor: Floats) -> tuple[Terms, Floats]:
    """Add terms for those columns, each with an infinite penalty ``factor``."""
    padded = Terms.padded(np.asarray(terms.sizes), padded_columns(len(terms.of_column)))
    return padded, pad(factor, len(padded.sizes), fill=np.inf)


def escalate(strategy: Strategy, coef: Floats) -> Strategy | None:
    """Choose what to try after a strategy has fallen short at ``coef``; None if nothing is left."""
    columns = coef.shape[1]
    used = coef.reshape(-1, strategy.batch, columns).any(axis=1).sum(axis=1)
    needed = capacity_for(int(used.max()), columns)
    if needed > strategy.capacity:
        return strategy._replace(capacity=needed)
    if strategy.newton or strategy.capacity > MAX_NEWTON_COLUMNS:
        return None
    return Strategy(1, strategy.capacity, newton=True)


def capacity_for(active: int, columns: int) -> int:
    """Size a working set with room to spare, from few sizes, since each is compiled."""
    capacity = LEAST_CAPACITY
    while FULL * capacity <= active:
        capacity *= 3
    return min(capacity, columns)


def by_rows(sample: RegressionArrays) -> Problem:
    """Move the sample to the device, padded with weightless rows and columns of zeros."""
    rows, columns = len(sample.response), padded_columns(sample.matrix.shape[1])
    # Tiny tables cost nothing to pad further.
    rows = padded_rows(rows, 256) if rows * columns <= 2**12 else padded_rows(rows)
    matrix = jax.device_put(pad(sample.matrix, rows, columns))
    response, weights = pad(sample.response, rows), pad(sample.weights, rows)
    return Problem(Regressors(matrix, matrix.T), response, weights, 0.0, sample.offset(rows))


def by_moments(matrix: Floats, response: Floats, weights: Floats) -> Moments:
    """Sum out the rows of a Gaussian problem."""
    return Moments(gram(matrix, weights), (weights * response) @ matrix, weights.sum())
