"""From a propensity model to each arm's estimates."""

from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxlasso.core import inverse_probability
from jaxlasso.core.programs import Program
from jaxlasso.core.weighting import weigh
from jaxlasso.methods.causal.censoring import fit_censoring, predict_censoring
from jaxlasso.methods.causal.outcome import arm_slopes, fit_outcome
from jaxlasso.methods.causal.study import Study


class PropensityFit(NamedTuple):
    """One replicate's penalised propensity fit, and what lies behind it."""

    coef: Array
    converged: Array
    penalty: Array  # per term, like the next two
    kept: Array
    strengths: Array | None = None
    wamd: Array | None = None  # per candidate penalty
    censoring: Array | None = None  # the coefficients of each model of who is lost
    outcome: Array | None = None  # those of each pooled outcome model, if the estimator has any


class RowPredictions(NamedTuple):
    """What the models say of each row."""

    logit: Array
    of_outcome: Any  # as its kind has them


def kept_terms(study: Study, coef: Array) -> Array:
    """Flag the terms in a model."""
    return study.free | (study.terms.norms(coef) > 0)


def effect(
    study: Study, weights: Array, coef: Array, model: PropensityFit
) -> tuple[Array, PropensityFit]:
    """Give the (results, groups, 2) estimates under the propensity ``coef``; NaN on failure."""
    if lost := study.outcome.censoring(study.sample):
        # The same penalties serve, for here too only the outcome's predictors need balance.
        censoring = fit_censoring(study, lost, weights, model.penalty)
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
    """Add the predictions of the outcome's models and of censoring, where there are any."""
    return predict_rows(study, weights, logit, by_arm(study, weights, model), model.censoring)


def by_arm(study: Study, weights: Array, model: PropensityFit) -> Array | None:
    """Give each arm its own coefficients in the outcome's models, if the estimator uses them."""
    if model.outcome is None:
        return None
    return arm_slopes(study, weights, outcome_terms(study, model), model.outcome)


def predict_rows(
    study: Study, weights: Array, logit: Array, of_arms: Array | None, censoring: Array | None
) -> RowPredictions:
    """Apply those coefficients, and those of censoring."""
    predictors = None if of_arms is None else study.covariates.predict(of_arms)
    lost = predict_censoring(study, censoring)
    return RowPredictions(logit, study.outcome.predict(study.sample, weights, predictors, lost))


def means(study: Study, weights: Array, rows: RowPredictions) -> Array:
    """Estimate each group's results under control and under treatment."""
    sample = study.sample
    # What a cap leaves unbalanced is safe only where an outcome model adjusts for it.
    weighted = weigh(weights, sample.treated, rows.logit, *study.populations, cap=study.augmented)
    return study.outcome.estimate(sample, weighted, rows.of_outcome)


class FinalWeights(NamedTuple):
    """Each row's weight: in the estimate, without that for missing outcomes, and with no cap."""

    weights: Any
    uncensored: Any
    uncapped: Any
    trimmed: Any
    censoring: Any  # the linear predictor of being lost, or None


@Program
def final_weights(study: Study, logit: Array, censoring: Array | None) -> FinalWeights:
    """Weigh the whole sample."""
    sample, target = study.sample, study.populations.target
    inverse = partial(inverse_probability, sample.weights, sample.treated, logit, target)
    lost = predict_censoring(study, censoring)
    follow_up, scale = sample.for_the_missing(lost), sample.n_rows / sample.size
    uncensored, uncapped = scale * inverse(cap=study.augmented), scale * inverse()
    trimmed = ~target.holds(logit)
    return FinalWeights(uncensored * follow_up, uncensored, uncapped * follow_up, trimmed, lost)
