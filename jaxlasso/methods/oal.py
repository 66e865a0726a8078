"""The outcome-adaptive lasso of Shortreed and Ertefaie (2017)."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.resampling import bootstrap
from jaxlasso.core.weighting import mean_differences
from jaxlasso.methods.draws import Draws, Fit, whole_sample
from jaxlasso.methods.effect import Model, effect, kept_terms
from jaxlasso.methods.outcome import strengths
from jaxlasso.methods.study import Study

# The authors' grid of d, from the strongest penalty to the weakest.
EXPONENTS = (0.49, 0.25, -0.25, -0.5, -0.75, -1.0, -2.0, -5.0, -10.0)


def penalties(study: Study, strength: Array) -> Array:
    """Compute ``n^d s^-γ`` with ``γ = 2 (3 - d)``, for every d and term."""
    exponent = jnp.array(EXPONENTS)[:, None]
    logarithm = exponent * jnp.log(study.size) - 2 * (3 - exponent) * jnp.log(strength)[None, :]
    return jnp.where(study.free[None, :], 0, jnp.exp(logarithm))


def replicate(study: Study, resampled: Array, key: Array) -> tuple[Array, Model]:
    """Estimate the arms' means under the penalty that best balances the outcome's predictors."""
    weights = study.weigh(resampled)
    strength = strengths(study, weights)
    candidates = penalties(study, strength)
    path = study.fit_propensity(weights, candidates)

    def imbalance(coef: Array) -> Array:
        logit, columns = study.covariates.predict(coef), study.covariates.matrix
        differences = mean_differences(weights, study.treated, logit, columns, study.target)
        return study.terms.norms(differences) @ strength

    wamd = jax.lax.map(imbalance, path.coef)
    best = jnp.argmin(jnp.where(jnp.isnan(wamd), jnp.inf, wamd))  # trimming may empty an arm
    coef, converged = path.coef[best], path.converged.all()
    model = Model(coef, converged, candidates[best], kept_terms(study, coef), strength, wamd)
    return effect(study, weights, coef, model)


def fit(study: Study, draws: Draws) -> Fit:
    """Fit the whole sample, then repeat every step on bootstrap resamples."""
    resampler = study.resampler(replicate, bootstrap)
    _, model = whole_sample(resampler, study, draws.key)
    logit = np.dot(study.covariates.matrix, model.coef)
    replicates = draws.refitted(resampler, study.for_replicates(censoring=model.censoring))
    return Fit(model, logit, replicates, smoothed=resampler.scheme is bootstrap)
