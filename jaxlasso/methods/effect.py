"""From a propensity model to the average treatment effect."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core.weighting import arm_means
from jaxlasso.methods.outcome import predict_arms
from jaxlasso.methods.study import Study


class Model(NamedTuple):
    """One replicate's penalised propensity fit, and the outcome strengths behind its penalties."""

    coef: Array
    kept: Array
    strengths: Array | None = None


class Rows(NamedTuple):
    """All that the estimator needs to know of each row, once the models are fitted."""

    treated: Array
    logit: Array
    outcome: Array
    fitted: Array | None


def kept_terms(study: Study, coef: Array) -> Array:
    """Flag the terms in a propensity model."""
    return study.free | (study.terms.norms(coef) > 0)


@jax.jit
def fit_rows(study: Study, weights: Array, logit: Array, kept: Array) -> Rows:
    """Add the outcome model's predictions, if the estimator uses them."""
    fitted = predict_arms(study, weights, kept) if study.augmented else None
    return Rows(study.treated, logit, study.outcome, fitted)


def contrast(rows: Rows, weights: Array) -> Array:
    """Subtract the control arm's mean from the treated arm's."""
    control, treated = arm_means(weights, *rows)
    return treated - control


def effect(study: Study, weights: Array, coef: Array, kept: Array, converged: Array) -> Array:
    """Estimate the effect under row ``weights`` and propensity ``coef``; NaN unless converged."""
    rows = fit_rows(study, weights, study.covariates.predict(coef), kept)
    return jnp.where(converged, contrast(rows, weights), jnp.nan)
