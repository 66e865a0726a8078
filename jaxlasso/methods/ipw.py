"""Inverse-probability weighting on every covariate."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.resampling import Progress, bayesian_bootstrap
from jaxlasso.methods.effect import Model, effect, fixed_model_draws
from jaxlasso.methods.study import Fit, Study, require_converged


def replicate(study: Study, weights: Array, key: Array) -> tuple[Array, Model]:
    """Estimate the effect from the unpenalised propensity model."""
    fit = study.fit_propensity(weights, jnp.zeros((1, len(study.free))))
    model = Model(fit.coef[0], jnp.ones_like(study.free))
    return effect(study, weights, model.coef, model.kept, fit.converged[0]), model


def fit(study: Study, key: Array, draws: int, progress: Progress | None, *, refit: bool) -> Fit:
    """Fit the whole sample, and draw the estimate's law by the Bayesian bootstrap."""
    resampler = study.resampler(replicate, bayesian_bootstrap)
    estimate, model = resampler.original(study, key)
    require_converged(estimate)
    logit = np.asarray(study.covariates.matrix) @ model.coef
    if refit:
        replicates = resampler.run(study.for_replicates(model.coef), key, draws, progress)
        replicates = replicates._replace(details=replicates.details.kept)
    else:
        replicates = fixed_model_draws(study, logit, model.kept, key, draws, progress)
    return Fit(model.coef, logit, model.kept, replicates, estimate=estimate)
