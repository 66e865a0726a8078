"""The outcome-adaptive lasso of Shortreed and Ertefaie (2017)."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxlasso.arrays import Floats
from jaxlasso.core import bootstrap, mean_differences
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
    logit, columns = study.covariates.predict(coef), study.with_treatment.matrix
    treated, target = study.sample.treated, study.populations.target
    differences = mean_differences(weights, treated, logit, columns, target)
    return study.terms.norms(differences[:-1]) @ strength


def fit(study: Study, draws: Draws) -> CausalFit:
    """Fit the whole sample, then repeat every step on bootstrap resamples."""
    refitting = Refitting(study, replicate, Partial(bootstrap, n_rows=study.sample.n_rows), draws)
    _, model = refitting.whole_sample()
    strictness = WAMD_STRICTNESS * float(np.sqrt(_variance_inflations(study).max()))
    return refitting.around(model, study.logit(model.coef), dirichlet=False, strictness=strictness)


def _variance_inflations(study: Study) -> Floats:
    """Find by how much the others inflate each column's variance, beyond what chance would."""
    in_index = np.asarray(study.index.flags)[np.asarray(study.terms.of_column)]
    columns = np.setdiff1d(study.candidates, np.flatnonzero(in_index))
    passed = study.matrix[:, columns]
    rows, count = passed.shape
    precision = np.linalg.inv(passed.T @ passed / rows + 1e-9 * np.eye(count))
    return precision.diagonal() * (1 - count / rows)
