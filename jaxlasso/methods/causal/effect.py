"""From a propensity model to each arm's mean outcome."""

from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxlasso.core import arm_means, inverse_probability
from jaxlasso.core.programs import Program
from jaxlasso.methods.causal.censoring import fit_censoring, follow_up_weights
from jaxlasso.methods.causal.outcome import arm_slopes, fit_outcome, predict_arms
from jaxlasso.methods.causal.study import Study


class PropensityFit(NamedTuple):
    """One replicate's penalised propensity fit, and what lies behind it."""

    coef: Array
    converged: Array
    penalty: Array  # per term, like the next two
    kept: Array
    strengths: Array | None = None
    wamd: Array | None = None  # per candidate penalty
    censoring: Array | None = None  # the coefficients for an outcome's being observed
    outcome: Array | None = None  # those of the pooled outcome model, if the estimator has one


class RowPredictions(NamedTuple):
    """What the models say of each row."""

    logit: Array
    fitted: Array | None
    follow_up: Array | float


def kept_terms(study: Study, coef: Array) -> Array:
    """Flag the terms in a model."""
    return study.free | (study.terms.norms(coef) > 0)


def effect(
    study: Study, weights: Array, coef: Array, model: PropensityFit
) -> tuple[Array, PropensityFit]:
    """Estimate the (groups, 2) means under the propensity ``coef``; NaN if a fit has failed."""
    if study.sample.observed is not None:
        # The same penalties serve, for here too only the outcome's predictors need balance.
        censoring = fit_censoring(study, weights, model.penalty)
        converged = model.converged & jnp.isfinite(censoring[:, 0]).all()
        model = model._replace(censoring=censoring, converged=converged)
    if study.augmented:
        model = model._replace(outcome=fit_outcome(study, weights, outcome_terms(study, model)))
    rows = fit_rows(study, weights, study.covariates.predict(coef), model)
    return jnp.where(model.converged, means(study, weights, rows), jnp.nan), model


def outcome_terms(study: Study, model: PropensityFit) -> Array:
    """Flag the terms of the outcome model."""
    kept = model.kept
    if model.strengths is not None:
        # A clear predictor belongs here even if weighting on it would cost too much.
        kept |= study.sample.size * model.strengths**2 > jnp.log(study.sample.size)
    if model.censoring is not None:
        kept |= kept_terms(study, jnp.abs(model.censoring[:, :-1]).sum(axis=0))
    return kept


def fit_rows(study: Study, weights: Array, logit: Array, model: PropensityFit) -> RowPredictions:
    """Add the outcome model's predictions, if the estimator uses them."""
    fitted = None
    if model.outcome is not None:
        by_arm = arm_slopes(study, weights, outcome_terms(study, model), model.outcome)
        fitted = predict_arms(study, by_arm)
    return RowPredictions(logit, fitted, follow_up_weights(study, model.censoring))


def means(study: Study, weights: Array, rows: RowPredictions) -> Array:
    """Estimate each group's mean under control and under treatment."""
    logit, fitted, follow_up = rows
    sample = weights, study.sample.treated, logit, study.sample.outcome
    # What a cap leaves unbalanced is safe only where an outcome model adjusts for it.
    return arm_means(*sample, fitted, follow_up, *study.populations, cap=study.augmented)


class FinalWeights(NamedTuple):
    """Each row's weight: in the estimate, without censoring, and without the cap."""

    weights: Any
    uncensored: Any
    uncapped: Any
    trimmed: Any


@Program
def final_weights(study: Study, logit: Array, censoring: Array | None) -> FinalWeights:
    """Weigh the whole sample."""
    sample, target = study.sample, study.populations.target
    inverse = partial(inverse_probability, sample.weights, sample.treated, logit, target)
    follow_up, scale = follow_up_weights(study, censoring), sample.n_rows / sample.size
    uncensored, uncapped = scale * inverse(cap=study.augmented), scale * inverse()
    trimmed = ~target.holds(logit)
    return FinalWeights(uncensored * follow_up, uncensored, uncapped * follow_up, trimmed)
