"""The outcome-adaptive lasso of Shortreed and Ertefaie (2017)."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial

from jaxlasso.core import bootstrap
from jaxlasso.core.weighting import arm_contrast
from jaxlasso.methods.causal.effect import PropensityFit, effect, kept_terms
from jaxlasso.methods.causal.fitting import fit_propensity
from jaxlasso.methods.causal.outcome import strengths
from jaxlasso.methods.causal.replicates import CausalFit, Refitting
from jaxlasso.methods.causal.screen import screened
from jaxlasso.methods.causal.study import Study
from jaxlasso.methods.draws import Draws
from jaxlasso.tuning import EXPONENTS

# A small error in a fit can change which has the least wAMD, the more so as the columns are
# collinear. So resamples are solved more strictly: by this factor, and the root of the largest VIF.
WAMD_STRICTNESS = 3


def penalties(study: Study, strength: Array) -> Array:
    """Compute ``n^d s^-γ`` with ``γ = 2 (3 - d)``, for every d and term."""
    exponent = jnp.array(EXPONENTS)[:, None]
    gamma = 2 * (3 - exponent)
    logarithm = exponent * jnp.log(study.sample.size) - gamma * jnp.log(strength)[None, :]
    return jnp.where(study.free[None, :], 0, jnp.exp(logarithm))


@screened
def replicate(study: Study, resampled: Array, key: Array) -> tuple[Array, PropensityFit]:
    """Estimate the arms' means under the penalty that best balances the outcome's predictors."""
    weights = study.sample.weigh(resampled)
    strength = strengths(study, weights)
    grid = penalties(study, strength)
    path = fit_propensity(study, weights, grid)
    wamd = jax.lax.map(lambda coef: _imbalance(study, weights, strength, coef), path.coef)
    # Trimming may empty an arm. Of candidates that are the same but for rounding, take the first.
    best = jnp.argmax(wamd <= jnp.nanmin(wamd) + 1e-9)
    coef, converged = path.coef[best], path.converged.all()
    model = PropensityFit(coef, converged, grid[best], kept_terms(study, coef), strength, wamd)
    return effect(study, weights, coef, model)


def _imbalance(study: Study, weights: Array, strength: Array, coef: Array) -> Array:
    columns = study.covariates
    weights, treated, coef = map(columns.cast, (weights, study.sample.treated, coef))
    contrast = arm_contrast(weights, treated, columns.predict(coef), study.populations.target)
    return study.terms.norms(columns.correlate(contrast)) @ strength


def fit(study: Study, draws: Draws) -> CausalFit:
    """Fit the whole sample, then repeat every step on bootstrap resamples."""
    refitting = Refitting(study, replicate, Partial(bootstrap, n_rows=study.sample.n_rows), draws)
    _, model = refitting.whole_sample()
    strictness = WAMD_STRICTNESS * study.collinearity**0.5
    return refitting.around(model, study.logit(model.coef), dirichlet=False, strictness=strictness)
