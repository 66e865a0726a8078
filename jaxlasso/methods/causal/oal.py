"""The outcome-adaptive lasso of Shortreed and Ertefaie (2017)."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxlasso.arrays import Floats
from jaxlasso.core import Regressors, bootstrap, mean_differences
from jaxlasso.core.linalg import AnyArray, with_full_products
from jaxlasso.core.programs import Program
from jaxlasso.methods.causal.effect import PropensityFit, effect, kept_terms
from jaxlasso.methods.causal.fitting import fit_propensity
from jaxlasso.methods.causal.outcome import strengths
from jaxlasso.methods.causal.replicates import CausalFit, refitted, whole_sample
from jaxlasso.methods.causal.screen import screened
from jaxlasso.methods.causal.study import SAMPLE_TOLERANCE, Study
from jaxlasso.methods.draws import REPLICATE_TOLERANCE, Draws
from jaxlasso.tuning import EXPONENTS

# Every candidate is first fitted in single precision, to this KKT violation, or for so many steps.
ROUGH_TOLERANCE, ROUGH_STEPS = 3e-5, 12
# A violation of g moves the logits by about g √VIF / (e (1 - e)), and the wAMD with them.
WAMD_ERROR_FACTOR = 10


def penalties(study: Study, strength: Array) -> Array:
    """Compute ``n^d s^-γ`` with ``γ = 2 (3 - d)``, for every d and term."""
    exponent = jnp.array(EXPONENTS)[:, None]
    gamma = 2 * (3 - exponent)
    logarithm = exponent * jnp.log(study.sample.size) - gamma * jnp.log(strength)[None, :]
    return jnp.where(study.free[None, :], 0, jnp.exp(logarithm))


class Shortlisting(NamedTuple):
    """What the rough fits need: the columns in single precision, and their largest VIF."""

    regressors: Regressors | None  # None if each replicate screens its own
    inflation: AnyArray


class _Candidates(NamedTuple):
    """The candidate of each d, and whether it awaits an exact fit."""

    coef: Array
    gap: Array
    wamd: Array
    pending: Array
    failed: Array


def replicate(
    data: tuple[Study, Shortlisting], resampled: Array, key: Array
) -> tuple[Array, PropensityFit]:
    """Estimate the arms' means under the penalty that best balances the outcome's predictors."""
    return _choose_penalty(data[0], resampled, key, data[1])


@screened
def _choose_penalty(
    study: Study, resampled: Array, key: Array, shortlisting: Shortlisting
) -> tuple[Array, PropensityFit]:
    weights = study.sample.weigh(resampled)
    strength = strengths(study, weights)
    grid = penalties(study, strength)

    def refine(fits: _Candidates) -> _Candidates:
        d = jnp.argmax(fits.pending)
        # A start that passes as it is would keep its single-precision rounding, so ask for more.
        passes = fits.gap[d] < 2 * study.solver.tolerance
        tolerance = jnp.where(passes, SAMPLE_TOLERANCE, study.solver.tolerance)
        warm = study.with_solver(start=fits.coef[d], tolerance=tolerance)
        fit = fit_propensity(warm, weights, grid[d][None])
        wamd = _imbalance(study, weights, strength, fit.coef[0])
        failed = fit.gap[0] > study.solver.tolerance
        found = _Candidates(fit.coef[0], fit.gap[0], wamd, jnp.array(False), failed)
        return jax.tree.map(lambda every, one: every.at[d].set(one), fits, found)

    start = _shortlist(study, shortlisting, weights, strength, grid)
    fits = jax.lax.while_loop(lambda fits: fits.pending.any(), refine, start)
    eligible = start.pending & ~fits.failed.any()
    # Of candidates that are the same but for rounding, take the first.
    best = jnp.argmax(eligible & (fits.wamd <= _least(fits.wamd, eligible) + 1e-9))
    coef = fits.coef[best]
    kept = kept_terms(study, coef)
    model = PropensityFit(coef, eligible[best], grid[best], kept, strength, fits.wamd)
    return effect(study, weights, coef, model)


@with_full_products
def _shortlist(
    study: Study, shortlisting: Shortlisting, weights: Array, strength: Array, grid: Array
) -> _Candidates:
    """Fit every candidate roughly, and flag those that could be the best."""
    rough = replace(study, with_treatment=shortlisting.regressors or study.with_treatment)
    rough = rough.with_solver(tolerance=jnp.array(ROUGH_TOLERANCE))
    rough, weights, strength, grid = _single((rough, weights, strength, grid))
    path = fit_propensity(rough, weights, grid, steps=ROUGH_STEPS)
    wamd = jax.lax.map(lambda coef: _imbalance(rough, weights, strength, coef), path.coef)
    wamd, gap, solved = wamd.astype(float), path.gap.astype(float), path.converged
    logit_error = gap * jnp.sqrt(shortlisting.inflation)
    error = WAMD_ERROR_FACTOR * logit_error * jnp.linalg.norm(strength[1:]) + 1e-6 * wamd
    pending = ~(solved & (wamd - error > _least(wamd + error, solved)))
    # One rough fit may serve several penalties. Only the whole sample tells those apart.
    repeated = solved & (jnp.diff(wamd, prepend=jnp.inf) == 0)
    pending &= ~repeated | (study.solver.tolerance < REPLICATE_TOLERANCE)
    return _Candidates(path.coef.astype(float), gap, wamd, pending, jnp.zeros_like(pending))


def _imbalance(study: Study, weights: Array, strength: Array, coef: Array) -> Array:
    logit, columns = study.covariates.predict(coef), study.with_treatment.matrix
    treated, target = study.sample.treated, study.populations.target
    differences = mean_differences(weights, treated, logit, columns, target)
    return study.terms.norms(differences[:-1]) @ strength


def _least(wamd: Array, among: Array) -> Array:
    return jnp.where(among & ~jnp.isnan(wamd), wamd, jnp.inf).min()  # trimming may empty an arm


def _single(tree: Any) -> Any:
    return jax.tree.map(lambda v: jnp.float32(v) if jnp.result_type(v) == np.float64 else v, tree)


_copy_in_single = Program(_single)


def fit(study: Study, draws: Draws) -> CausalFit:
    """Fit the whole sample, then repeat every step on bootstrap resamples."""
    single = None if study.screen else _copy_in_single(study.with_treatment)
    shortlisting = Shortlisting(single, _variance_inflations(study).max())
    resampler = study.resampler(replicate, Partial(bootstrap, n_rows=study.sample.n_rows))
    _, model = whole_sample(resampler, (study.for_whole_sample(), shortlisting), draws.key)
    data = study.for_replicates(censoring=model.censoring), shortlisting
    replicates = refitted(draws, resampler, data)
    return CausalFit(model, study.logit(model.coef), replicates, dirichlet=False)


def _variance_inflations(study: Study) -> Floats:
    """Find by how much the others inflate each column's variance, beyond what chance would."""
    in_index = np.asarray(study.index.flags)[np.asarray(study.terms.of_column)]
    columns = np.setdiff1d(study.candidates, np.flatnonzero(in_index))
    passed = study.matrix[:, columns]
    rows, count = passed.shape
    precision = np.linalg.inv(passed.T @ passed / rows + 1e-9 * np.eye(count))
    return precision.diagonal() * (1 - count / rows)
