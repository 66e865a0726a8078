"""The whole sample's fit to first order: where replicates start, and what they nearly equal."""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core import BINOMIAL, Problem
from jaxlasso.core.linalg import solve_within
from jaxlasso.core.losses import LOSSES, Loss
from jaxlasso.core.programs import Program
from jaxlasso.core.solver import hessian
from jaxlasso.glms import LINEAR
from jaxlasso.methods.causal.censoring import rows_of_models
from jaxlasso.methods.causal.effect import (
    PropensityFit,
    by_arm,
    means,
    outcome_terms,
    predict_rows,
)
from jaxlasso.methods.causal.fitting import pose, propensity_problem
from jaxlasso.methods.causal.outcomes.kind import Regression
from jaxlasso.methods.causal.study import SolverSettings, Start, Study
from jaxlasso.tuning import DEVIATION_RIDGE

# A replicate stops once each slope of its loss is within this share of a standard error.
NEGLIGIBLE_SHARE = 0.03


def for_replicates(study: Study, model: PropensityFit, strictness: float = 1) -> Study:
    """Start from the whole sample's fits, and relax the tolerance.

    Unless the study is wide, the replicates share those fits' curvature too.
    """
    if study.screen is None:
        starts = _starts(study, model)
    else:
        fitted = zip(study.solver[:3], (model.coef, model.outcome, model.censoring), strict=True)
        starts = [start if coef is None else start._replace(coef=coef) for start, coef in fitted]
    tolerance = np.array(NEGLIGIBLE_SHARE / strictness / np.sqrt(float(study.sample.size)))
    if study.sample.has_published_replicates:
        study, tolerance = study.for_whole_sample(), study.solver.tolerance
    return replace(study, solver=jax.device_put(SolverSettings._make([*starts, tolerance])))


@Program
def _starts(study: Study, model: PropensityFit) -> list[Start]:
    weights, (_, outcome, censoring, _) = study.sample.weights, study.solver
    problem = propensity_problem(study, weights, study.ridge)
    propensity = Start(model.coef, hessian(BINOMIAL, problem, model.coef))

    def start(regression: Regression, rows: Array, coef: Array) -> Start:
        problem = pose(study, regression, rows)
        return Start(coef, hessian(LOSSES[regression.glm.family], problem, coef))

    regressions = study.outcome.regressions(study.sample)
    if model.outcome is not None and regressions[0].glm != LINEAR:  # least squares needs no start
        observed = study.sample.with_outcome(weights)
        fits = zip(regressions, model.outcome, strict=True)
        starts = [start(regression, observed, coef) for regression, coef in fits]
        outcome = jax.tree.map(lambda *parts: jnp.stack(parts), *starts)
    if lost := study.outcome.censoring(study.sample):
        assert model.censoring is not None
        rows = rows_of_models(study) * weights[None]
        censoring = jax.vmap(partial(start, lost))(rows, model.censoring)
    return [propensity, outcome, censoring]


@Program
def row_influence(study: Study, model: PropensityFit) -> Array:
    """Find the slopes of the (estimates, groups, 2) results in each row's weight.

    They allow for refitting every model on the same terms. A poor approximation would only cost
    more draws.
    """
    sample, weights = study.sample, study.sample.weights

    def estimate(resampled: Array, coef: Array, of_arms: Any, censoring: Any) -> Array:
        weights = sample.weigh(resampled)
        rows = predict_rows(study, weights, study.covariates.predict(coef), of_arms, censoring)
        return means(study, weights, rows)[: study.outcome.n_estimates].ravel()

    of_arms = by_arm(study, weights, model)
    point = jnp.ones(study.rows), model.coef, of_arms, model.censoring
    influence, in_propensity, in_outcome, in_censoring = jax.jacrev(estimate, (0, 1, 2, 3))(*point)
    problem, kept = propensity_problem(study, weights, study.ridge), model.kept
    columns = study.terms.to_columns(kept)
    influence += _through_refit(BINOMIAL, problem, columns, model.coef, in_propensity)
    if of_arms is not None:
        influence += _through_outcome(study, outcome_terms(study, model), of_arms, in_outcome)
    if lost := study.outcome.censoring(sample):
        assert model.censoring is not None
        for place, rows in enumerate(rows_of_models(study)):
            coef, slopes = model.censoring[place], in_censoring[:, place]
            problem = pose(study, lost, rows * weights)
            influence += _through_refit(LOSSES[lost.glm.family], problem, coef != 0, coef, slopes)
    # Scaling every weight changes no mean.
    influence -= influence.sum(axis=1, keepdims=True) * (weights / weights.sum())[None]
    return jnp.where(jnp.isfinite(influence).all(), influence, 0).reshape(study.influence.shape)


def _through_outcome(study: Study, kept: Array, of_arms: Array, slopes: Array) -> Array:
    """Allow for refitting each of the outcome's models, in each arm."""
    sample, columns, parts = study.sample, study.terms.to_columns(kept), []
    for place, (glm, response, _, offset) in enumerate(study.outcome.regressions(sample)):
        ridge = DEVIATION_RIDGE * glm.variance(jnp.average(response, 0, sample.weights))
        for arm, rows in enumerate(sample.arms * sample.with_outcome(sample.weights)[None]):
            problem = Problem(study.covariates, response, rows, ridge, offset)
            coef, own = of_arms[place, arm], slopes[:, place, arm]
            parts.append(_through_refit(LOSSES[glm.family], problem, columns, coef, own))
    return sum(parts[1:], parts[0])


def _through_refit(
    loss: Loss, problem: Problem, columns: Array, coef: Array, slopes: Array
) -> Array:
    """Turn slopes in a model's coefficients into slopes in the rows' weights, by a Newton step."""
    steps = jax.vmap(solve_within, (None, 0, None))(hessian(loss, problem, coef), slopes, columns)
    residual = problem.response - loss.fitted(problem, coef)[0]
    return problem.regressors.predict(steps) * (problem.weights * residual)[None]
