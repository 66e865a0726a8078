"""Inverse-probability weighting on every covariate."""

import jax.numpy as jnp
from jax import Array

from jaxlasso.core import bayesian_bootstrap
from jaxlasso.core.batching import compile_aside
from jaxlasso.core.programs import Program
from jaxlasso.methods.causal.effect import PropensityFit, effect
from jaxlasso.methods.causal.fitting import fit_propensity
from jaxlasso.methods.causal.outcome import strengths
from jaxlasso.methods.causal.replicates import CausalFit, Refitting, reweighted
from jaxlasso.methods.causal.study import Study
from jaxlasso.methods.draws import Draws


def replicate(study: Study, resampled: Array, key: Array) -> tuple[Array, PropensityFit]:
    """Estimate the arms' means from the unpenalised propensity model."""
    weights, penalty = study.sample.weigh(resampled), jnp.zeros(len(study.free))
    fit = fit_propensity(study, weights, penalty[None])
    model = PropensityFit(fit.coef[0], fit.converged[0], penalty, jnp.ones_like(study.free))
    return effect(study, weights, model.coef, model)


@Program
def _sample_strengths(study: Study) -> Array:
    return strengths(study, study.sample.weights)


def fit(study: Study, draws: Draws, *, refit: bool) -> CausalFit:
    """Fit the whole sample, and draw the estimate's law by the Bayesian bootstrap."""
    refitting = Refitting(study, replicate, bayesian_bootstrap, draws, refit)
    with compile_aside(lambda: _sample_strengths.compile(study)):
        estimates, model = refitting.whole_sample()
    logit = study.logit(model.coef)
    if refit:
        found = refitting.around(model, logit)
    else:
        found = CausalFit(model, logit, reweighted(draws, study, logit, model, model.kept))
    diagnosed = model._replace(strengths=_sample_strengths(study))
    return found._replace(model=diagnosed, means=estimates)
