"""From a propensity model to the average treatment effect."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxlasso.core.batching import chunk_size
from jaxlasso.core.resampling import Progress, Replicates, Resampler, bayesian_bootstrap
from jaxlasso.core.weighting import arm_means
from jaxlasso.methods.outcome import predict_arms
from jaxlasso.methods.study import Floats, Study


class Model(NamedTuple):
    """One replicate's penalised propensity fit, and the outcome strengths behind its penalties."""

    coef: Array
    kept: Array
    strengths: Array | None = None


class _Nuisance(NamedTuple):
    treated: Array
    logit: Array
    outcome: Array
    fitted: Array | None


def kept_terms(study: Study, coef: Array) -> Array:
    """Flag the terms in a propensity model."""
    return study.free | (study.terms.norms(coef) > 0)


def effect(study: Study, weights: Array, coef: Array, kept: Array, converged: Array) -> Array:
    """Estimate the effect under row ``weights`` and propensity ``coef``; NaN unless converged."""
    nuisance = _nuisance(study, weights, study.covariates.predict(coef), kept)
    return jnp.where(converged, _contrast(nuisance, weights)[0], jnp.nan)


def fixed_model_draws(
    study: Study,
    logit: Floats,
    kept: NDArray[np.bool_],
    key: Array,
    draws: int,
    progress: Progress | None,
) -> Replicates:
    """Draw the effect by the Bayesian bootstrap, with the sample's models held fixed."""
    nuisance = _nuisance(study, np.ones(study.rows), logit, kept)
    resampler = Resampler(_contrast, bayesian_bootstrap, study.rows, chunk_size(study.rows, 1))
    replicates = resampler.run(nuisance, key, draws, progress)
    return replicates._replace(details=np.broadcast_to(kept, (draws, len(kept))))


@jax.jit
def _nuisance(study: Study, weights: Array, logit: Array, kept: Array) -> _Nuisance:
    fitted = predict_arms(study, weights, kept) if study.augmented else None
    return _Nuisance(study.treated, logit, study.outcome, fitted)


def _contrast(nuisance: _Nuisance, weights: Array, key: Array | None = None) -> tuple[Array, None]:
    control, treated = arm_means(weights, *nuisance)
    return treated - control, None
