"""The whole sample's fit to first order: where replicates start, and what they nearly equal."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core import BINOMIAL, Family, Problem
from jaxlasso.core.families import FAMILIES
from jaxlasso.core.linalg import solve_within
from jaxlasso.core.programs import Program
from jaxlasso.core.solver import hessian, row_slopes
from jaxlasso.glms import LINEAR
from jaxlasso.methods.causal.censoring import censoring_problem, follow_up_weights, rows_of_models
from jaxlasso.methods.causal.effect import PropensityFit, RowPredictions, means, outcome_terms
from jaxlasso.methods.causal.fitting import propensity_problem
from jaxlasso.methods.causal.outcome import arm_slopes, outcome_problem, predict_arms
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
    if model.outcome is not None and study.glm != LINEAR:  # least squares needs no start
        problem = outcome_problem(study, study.sample.with_outcome(weights))
        outcome = Start(model.outcome, hessian(FAMILIES[study.glm.family], problem, model.outcome))
    if model.censoring is not None:

        def start(rows: Array, coef: Array) -> Start:
            return Start(coef, hessian(BINOMIAL, censoring_problem(study, rows * weights), coef))

        censoring = jax.vmap(start)(rows_of_models(study), model.censoring)
    return [propensity, outcome, censoring]


@Program
def row_influence(study: Study, model: PropensityFit) -> Array:
    """Find the slopes of the (groups, 2) means in each row's weight.

    They allow for refitting the propensity model, and each arm's outcome model, on the same terms.
    A poor approximation would only cost more draws.
    """
    weights, by_arm = study.sample.weights, None
    if model.outcome is not None:
        by_arm = arm_slopes(study, weights, outcome_terms(study, model), model.outcome)

    def estimate(resampled: Array, coef: Array, by_arm: Array | None) -> Array:
        fitted = None if by_arm is None else predict_arms(study, by_arm)
        follow_up = follow_up_weights(study, model.censoring)
        rows = RowPredictions(study.covariates.predict(coef), fitted, follow_up)
        return means(study, study.sample.weigh(resampled), rows).ravel()

    slopes = jax.jacrev(estimate, (0, 1, 2))
    influence, in_propensity, in_outcome = slopes(jnp.ones(study.rows), model.coef, by_arm)
    problem, kept = propensity_problem(study, weights, study.ridge), model.kept
    influence += _through_refit(study, BINOMIAL, problem, kept, model.coef, in_propensity)
    if by_arm is not None:
        family, kept = FAMILIES[study.glm.family], outcome_terms(study, model)
        ridge = DEVIATION_RIDGE * study.glm.variance(jnp.average(study.sample.outcome, 0, weights))
        for arm, rows in enumerate(study.sample.arms * study.sample.with_outcome(weights)[None]):
            problem = Problem(study.covariates, study.sample.outcome, rows, ridge)
            own = in_outcome[:, arm]
            influence += _through_refit(study, family, problem, kept, by_arm[arm], own)
    # Scaling every weight changes no mean.
    influence -= influence.sum(axis=1, keepdims=True) * (weights / weights.sum())[None]
    return jnp.where(jnp.isfinite(influence).all(), influence, 0).reshape(study.influence.shape)


def _through_refit(
    study: Study, family: Family, problem: Problem, kept: Array, coef: Array, slopes: Array
) -> Array:
    """Turn slopes in a model's coefficients into slopes in the rows' weights, by a Newton step."""
    solve = jax.vmap(solve_within, (None, 0, None))
    steps = solve(hessian(family, problem, coef), slopes, study.terms.to_columns(kept))
    return -study.covariates.predict(steps) * row_slopes(family, problem, coef)[None]
