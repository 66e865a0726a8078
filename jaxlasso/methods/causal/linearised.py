"""The whole sample's fit to first order: where replicates start, and what they nearly equal."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core import BINOMIAL, Family, Problem
from jaxlasso.core.families import FAMILIES
from jaxlasso.core.linalg import solve_within
from jaxlasso.core.programs import Program
from jaxlasso.core.solver import hessian, row_slopes
from jaxlasso.methods.causal.censoring import censoring_problem, follow_up_weights, rows_of_models
from jaxlasso.methods.causal.effect import PropensityFit, RowPredictions, means, outcome_terms
from jaxlasso.methods.causal.fitting import propensity_problem
from jaxlasso.methods.causal.outcome import arm_slopes, outcome_problem, predict_arms
from jaxlasso.methods.causal.study import Start, Study


def for_replicates(study: Study, model: PropensityFit) -> Study:
    """Give a study the whole sample's fits and, unless it is wide, their curvature and influence."""
    if study.screen is None:
        starts, influence = linearise(study, model)
        return replace(study.for_replicates(starts), influence=influence)
    fitted = zip(study.solver[:3], (model.coef, model.outcome, model.censoring), strict=True)
    starts = [start if coef is None else start._replace(coef=coef) for start, coef in fitted]
    return study.for_replicates(starts)


@Program
def linearise(study: Study, model: PropensityFit) -> tuple[list[Start], Array]:
    """Find the three models' starts, and the slopes of the (groups, 2) means in the rows' weights.

    Those slopes allow for refitting the propensity and the pooled outcome model on the same terms.
    """
    weights, (_, outcome, censoring, _) = study.sample.weights, study.solver
    problem = propensity_problem(study, weights, study.ridge)
    propensity = Start(model.coef, hessian(BINOMIAL, problem, model.coef))
    refits, by_arm = [_Refit(BINOMIAL, problem, propensity, model.kept)], None
    if model.censoring is not None:

        def curvature(rows: Array, coef: Array) -> Array:
            return hessian(BINOMIAL, censoring_problem(study, rows * weights), coef)

        censoring = Start(
            model.censoring, jax.vmap(curvature)(rows_of_models(study), model.censoring)
        )
    if model.outcome is not None:
        family, kept = FAMILIES[study.glm.family], outcome_terms(study, model)
        problem = outcome_problem(study, study.sample.with_outcome(weights))
        outcome = Start(model.outcome, hessian(family, problem, model.outcome))
        refits.append(_Refit(family, problem, outcome, kept))
        by_arm = arm_slopes(study, weights, kept, model.outcome)

    def estimate(resampled: Array, coefs: list[Array]) -> Array:
        fitted = None
        if by_arm is not None:
            change = coefs[1] - outcome.coef
            fitted = predict_arms(study, (by_arm + change[None, :-1]).at[1, 0].add(change[-1]))
        follow_up = follow_up_weights(study, model.censoring)
        rows = RowPredictions(study.covariates.predict(coefs[0]), fitted, follow_up)
        return means(study, study.sample.weigh(resampled), rows).ravel()

    coefs = [refit.start.coef for refit in refits]
    influence, slopes = jax.jacrev(estimate, (0, 1))(jnp.ones(study.rows), coefs)
    for refit, slope in zip(refits, slopes, strict=True):
        influence += jax.vmap(partial(refit.influence, study))(slope)
    # Scaling every weight changes no mean.
    influence -= influence.sum(axis=1, keepdims=True) * (weights / weights.sum())[None]
    influence = jnp.nan_to_num(influence, posinf=0, neginf=0)
    return [propensity, outcome, censoring], influence.reshape(study.influence.shape)


class _Refit(NamedTuple):
    """A fitted model, and the terms that it is free to move."""

    family: Family
    problem: Problem
    start: Start
    kept: Array

    def influence(self, study: Study, slope: Array) -> Array:
        """Turn a slope in the coefficients into one in each row's weight, by a Newton step."""
        active = jnp.append(study.terms.to_columns(self.kept), True)[: len(slope)]
        step = self.problem.regressors.predict(solve_within(self.start.curvature, slope, active))
        return -step * row_slopes(self.family, self.problem, self.start.coef)
