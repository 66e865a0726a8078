"""The outcome-adaptive lasso of Shortreed and Ertefaie (2017)."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.resampling import bootstrap, smoothed_std_error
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
    logarithm = exponent * np.log(study.rows) - 2 * (3 - exponent) * jnp.log(strength)[None, :]
    return jnp.where(study.free[None, :], 0, jnp.exp(logarithm))


def replicate(study: Study, weights: Array, key: Array) -> tuple[Array, Model]:
    """Estimate the effect under the penalty that best balances the outcome's predictors."""
    strength = strengths(study, weights)
    path = study.fit_propensity(weights, penalties(study, strength))

    def wamd(coef: Array) -> Array:
        logit = study.covariates.predict(coef)
        differences = mean_differences(weights, study.treated, logit, study.covariates.matrix)
        return study.terms.norms(differences) @ strength

    coef = path.coef[jnp.argmin(jax.lax.map(wamd, path.coef))]
    model = Model(coef, kept_terms(study, coef))
    return effect(study, weights, coef, model.kept, path.converged.all()), model


def fit(study: Study, draws: Draws) -> Fit:
    """Fit the whole sample, then repeat every step on bootstrap resamples."""
    resampler = study.resampler(replicate, bootstrap)
    _, model = whole_sample(resampler, study, draws.key)
    logit = np.dot(study.covariates.matrix, model.coef)
    replicates = draws.refitted(resampler, study.for_replicates())
    return Fit(model.coef, logit, model.kept, replicates, std_error=smoothed_std_error(replicates))
