"""Inverse-probability weighting on every covariate."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.resampling import bayesian_bootstrap
from jaxlasso.methods.draws import Draws, Fit, whole_sample
from jaxlasso.methods.effect import Model, effect
from jaxlasso.methods.study import Study


def replicate(study: Study, weights: Array, key: Array) -> tuple[Array, Model]:
    """Estimate the effect from the unpenalised propensity model."""
    fit = study.fit_propensity(weights, jnp.zeros((1, len(study.free))))
    model = Model(fit.coef[0], jnp.ones_like(study.free))
    return effect(study, weights, model.coef, model.kept, fit.converged[0]), model


def fit(study: Study, draws: Draws, *, refit: bool) -> Fit:
    """Fit the whole sample, and draw the estimate's law by the Bayesian bootstrap."""
    resampler = study.resampler(replicate, bayesian_bootstrap)
    estimate, model = whole_sample(resampler, study, draws.key)
    logit = np.dot(study.covariates.matrix, model.coef)
    if refit:
        replicates = draws.refitted(resampler, study.for_replicates(model.coef))
    else:
        replicates = draws.reweighted(study, logit, model.kept)
    return Fit(model.coef, logit, model.kept, replicates, estimate=estimate)
