"""The lasso's standard errors: by the sandwich formula, and by the bootstrap."""

from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
from jax import Array
from jax.tree_util import Partial

from jaxlasso.arrays import Floats
from jaxlasso.core import Problem, Regressors, bootstrap
from jaxlasso.core.batching import (
    chunk_size,
    pad,
    pad_columns,
    padded_columns,
    padded_rows,
    screened_chunk_size,
)
from jaxlasso.core.linalg import AnyArray, factorise
from jaxlasso.core.losses import LOSSES
from jaxlasso.core.path import Penalty, Strategy, trace_path, unsolved
from jaxlasso.core.resampling import Replicates, Resampler
from jaxlasso.core.solver import Moments
from jaxlasso.glms import LINEAR, Glm
from jaxlasso.methods.draws import REPLICATE_TOLERANCE, Draws
from jaxlasso.methods.regression.lasso.fit import LassoFit
from jaxlasso.methods.regression.lasso.training_set import adaptive_weights
from jaxlasso.methods.regression.paths import capacity_for, escalate, padded_penalty

MAX_SANDWICH_COLUMNS = 5000
FEW_COLUMNS, MAX_NEWTON_COLUMNS = 128, 512  # where Newton's steps come first, and where at all
LEAST_INFORMATION = 1e-3  # in any free direction, as a share of the average


def sandwich_root(fit: LassoFit) -> Floats:
    """Return R, with ``RᵀR`` the covariance of the coefficients given the terms selected.

    The penalty is replaced by the ridge that agrees with it at the fit (Fan and Li 2001). R is
    NaN if the fit leaves the noise unknown, or keeps too many columns.
    """
    sample, penalty = fit.training_set.sample, fit.training_set.penalty(fit.gamma)
    norms = sample.norms(fit.coef)
    kept = (norms > 0) | sample.free
    active = kept.repeat(sample.sizes)
    if active.sum() > MAX_SANDWICH_COLUMNS:
        return np.full((1, len(active)), np.nan)
    matrix, weights, rows = sample.matrix[:, active], sample.weights, len(sample.response)
    predictor = matrix @ fit.coef[active]
    fitted = sample.fitted(predictor)
    information = meat = sample.information(matrix, predictor, weights)
    if (weights != 1).any():
        meat = sample.information(matrix, predictor, weights**2)

    slope = np.where(kept, penalty.factor, 0) / np.where(norms > 0, norms, 1)
    ridge = rows * fit.level * (slope.repeat(sample.sizes) + penalty.ridge)[active]
    jitter = np.eye(len(ridge)) * 1e-12 * rows  # for a term's redundant columns
    bread = information + np.diag(ridge) + jitter
    root = np.zeros((len(ridge), len(active)))
    root[:, active] = np.linalg.solve(bread, np.linalg.cholesky(meat + jitter * weights.max())).T
    if not sample.glm.has_dispersion:
        return root * sample.overdispersion(fitted, len(ridge)) ** 0.5
    freedom = np.trace(np.linalg.solve(bread, information)) if penalty.ridge.any() else len(ridge)
    return root * _noise(fit, sample.response - fitted, float(freedom))


def _noise(fit: LassoFit, residual: Floats, freedom: float) -> float:
    """Estimate the noise's SD from the full model, or from the fit if rows are too few for that."""
    sample, problem = fit.training_set.sample, fit.training_set.problem
    if isinstance(problem, Moments) and 2 * sample.ranks.sum() <= len(residual):
        coef, _, freedom, _ = scipy.linalg.lstsq(*problem[:2], 1e-12, lapack_driver="gelsy")
        residual = sample.response - sample.matrix @ coef
    left = len(residual) - freedom
    return float(np.sqrt(sample.weights @ residual**2 / left)) if left >= 1 else np.nan


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Refit:
    """What a resample needs to repeat a fit."""

    problem: Problem
    penalty: Penalty
    level: AnyArray
    start: AnyArray
    pilot_penalty: Penalty
    pilot_level: AnyArray
    pilot_scale: AnyArray
    free_basis: AnyArray
    gamma: float = field(metadata={"static": True})
    glm: Glm = field(metadata={"static": True})
    strategy: Strategy = field(metadata={"static": True})


def resample(fit: LassoFit, draws: Draws) -> Replicates:
    """Refit bootstrap resamples at the chosen penalty, and their pilots too if there is one."""
    training_set, sample = fit.training_set, fit.training_set.sample
    n_rows, n_columns = sample.matrix.shape
    rows, columns = padded_rows(n_rows), padded_columns(n_columns)
    scheme, penalty = Partial(bootstrap, n_rows=n_rows), padded_penalty(training_set.penalty(0))
    # Resamples share one product with all the columns, while each would have its own working set.
    capacity = capacity_for(int(np.count_nonzero(fit.coef)), columns)
    capacity = columns if columns <= 8 * capacity else capacity
    regressors = Regressors.prepare(pad(sample.matrix, rows, columns))
    response, weights = pad(sample.response, rows), pad(sample.weights, rows)
    refit = _Refit(
        Problem(regressors, response, weights, offset=sample.offset(rows)),
        penalty,
        np.array([fit.level]),
        pad_columns(fit.coef),
        padded_penalty(training_set.pilot_penalty),
        np.array([training_set.pilot_level]),
        pad(training_set.pilot_scale, len(penalty.factor)),
        pad(fit.free_basis, rows),
        fit.gamma,
        sample.glm,
        Strategy(1, capacity, newton=columns <= FEW_COLUMNS),
    )
    while True:
        chunk = _chunk_size(rows, columns, refit.strategy)
        replicates = Resampler(_replicate, scheme, rows, chunk).run(
            refit, draws.key, draws.size, draws.progress
        )
        coef, stuck = replicates.details
        strategy = escalate(refit.strategy, coef[stuck]) if stuck.any() else None
        # Newton's steps on many columns cost too much to redo every resample for a few.
        if strategy is None or (strategy.newton and strategy.capacity > MAX_NEWTON_COLUMNS):
            return replicates._replace(details=coef[:, :n_columns])
        refit = replace(refit, strategy=strategy)


def _chunk_size(rows: int, columns: int, strategy: Strategy) -> int:
    if strategy.capacity < columns:
        return screened_chunk_size(rows, strategy.capacity)
    # Gradient steps hold no matrix of columns by columns.
    return chunk_size(rows, columns if strategy.newton else columns // 8)


def _replicate(refit: _Refit, counts: Array, key: Array) -> tuple[Array, tuple[Array, Array]]:
    by_rows = refit.problem._replace(weights=counts * refit.problem.weights)
    regressors, response, weights, *_ = by_rows
    problem: Problem | Moments = by_rows
    family, columns = LOSSES[refit.glm.family], len(refit.start)
    if refit.glm == LINEAR and refit.strategy.newton and refit.strategy.capacity == columns:
        score = regressors.correlate(weights * response)
        problem = Moments(regressors.gram(weights), score, weights.sum())

    def solve(strategy: Strategy, penalty: Penalty, level: Array) -> tuple[Array, Array]:
        start = unsolved(refit.start[None])
        path = trace_path(family, strategy, problem, penalty, level, start, REPLICATE_TOLERANCE)
        return path.coef[0], path.converged[0]

    penalty, piloted = refit.penalty, jnp.array(True)
    if refit.gamma:
        every_column = Strategy(1, columns, refit.strategy.newton and columns <= MAX_NEWTON_COLUMNS)
        pilot, piloted = solve(every_column, refit.pilot_penalty, refit.pilot_level)
        weight = adaptive_weights(penalty.terms.norms(pilot) * refit.pilot_scale, refit.gamma)
        penalty = penalty._replace(factor=penalty.factor * weight)
    coef, converged = solve(refit.strategy, penalty, refit.level)
    # An unpenalised term has no estimate in a resample that lacks its rows, or that it separates.
    information = weights * family.fitted(by_rows, coef)[1]
    free = refit.free_basis.T @ (information[:, None] * refit.free_basis) / information.sum()
    estimable = (jnp.diagonal(factorise(free)) ** 2 > LEAST_INFORMATION).all()
    # Nor has the intercept, in one with no events or with nothing else.
    estimable &= refit.glm.variance(weights @ response / weights.sum()) > 1e-12
    solved = piloted & converged
    return jnp.where(estimable & solved, coef[0], jnp.nan), (coef, ~solved)
