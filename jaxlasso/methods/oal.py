"""The outcome-adaptive lasso of Shortreed and Ertefaie (2017)."""

from dataclasses import replace
from operator import itemgetter

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.resampling import bootstrap
from jaxlasso.core.weighting import mean_differences
from jaxlasso.methods.draws import Draws, Fit, whole_sample
from jaxlasso.methods.effect import Model, effect, kept_terms
from jaxlasso.methods.outcome import strengths
from jaxlasso.methods.screen import screened
from jaxlasso.methods.study import Study

# The authors' grid of d, from the strongest penalty to the weakest.
EXPONENTS = (0.49, 0.25, -0.25, -0.5, -0.75, -1.0, -2.0, -5.0, -10.0)
# The generalised lasso's ridges on the summed loss (Baldé et al.), for collinear terms.
RIDGES = (0.0, 1.0, 10.0)
COLLINEAR_INFLATION = 3


def penalties(study: Study, strength: Array) -> Array:
    """Compute ``n^d s^-γ`` with ``γ = 2 (3 - d)``, for every d and term."""
    exponent = jnp.array(EXPONENTS)[:, None]
    logarithm = exponent * jnp.log(study.size) - 2 * (3 - exponent) * jnp.log(strength)[None, :]
    return jnp.where(study.free[None, :], 0, jnp.exp(logarithm))


@screened
def replicate(study: Study, resampled: Array, key: Array) -> tuple[Array, Model]:
    """Estimate the arms' means under the penalty that best balances the outcome's predictors."""
    weights = study.weigh(resampled)
    strength = strengths(study, weights)
    candidates = penalties(study, strength)

    def imbalance(coef: Array) -> Array:
        logit, columns = study.covariates.predict(coef), study.covariates.matrix
        differences = mean_differences(weights, study.treated, logit, columns, study.target)
        return study.terms.norms(differences) @ strength

    def choose(ridge: Array | None) -> Model:
        shrinkage = 0.0 if ridge is None else ridge * study.terms.spread(~study.free)
        path = study.fit_propensity(weights, candidates, shrinkage)
        wamd = jax.lax.map(imbalance, path.coef)
        best = _least(wamd)
        coef, converged = path.coef[best], path.converged.all()
        kept = kept_terms(study, coef)
        return Model(coef, converged, candidates[best], kept, strength, wamd, ridge)

    if study.collinear:
        models = jax.lax.map(choose, jnp.array(RIDGES))
        wamd = jnp.where(models.converged, jnp.nanmin(models.wamd, axis=1), jnp.nan)
        model = jax.tree.map(itemgetter(_least(wamd)), models)
    else:
        model = choose(None)
    return effect(study, weights, model.coef, model)


def _least(wamd: Array) -> Array:
    return jnp.argmin(jnp.where(jnp.isnan(wamd), jnp.inf, wamd))  # trimming may empty an arm


def fit(study: Study, draws: Draws) -> Fit:
    """Fit the whole sample, then repeat every step on bootstrap resamples."""
    study = replace(study, collinear=_is_collinear(study))
    resampler = study.resampler(replicate, bootstrap)
    _, model = whole_sample(resampler, study, draws.key)
    logit = np.dot(study.covariates.matrix, model.coef)
    replicates = draws.refitted(resampler, study.for_replicates(censoring=model.censoring))
    return Fit(model, logit, replicates, smoothed=resampler.scheme is bootstrap)


def _is_collinear(study: Study) -> bool:
    """Say whether the others inflate most columns' variance by ``COLLINEAR_INFLATION``."""
    matrix = np.asarray(study.covariates.matrix)[:, study.candidates]
    rows, columns = matrix.shape
    precision = np.linalg.inv(matrix.T @ matrix / rows + 1e-9 * np.eye(columns))
    return bool(np.median(precision.diagonal()) * (1 - columns / rows) > COLLINEAR_INFLATION)
