"""The outcome-adaptive lasso of Shortreed and Ertefaie (2017)."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxlasso.core.linalg import with_full_products
from jaxlasso.core.programs import Program
from jaxlasso.core.resampling import bootstrap
from jaxlasso.core.solver import Solution
from jaxlasso.core.weighting import mean_differences
from jaxlasso.methods.draws import Draws, Fit, whole_sample
from jaxlasso.methods.effect import Model, effect, kept_terms
from jaxlasso.methods.outcome import strengths
from jaxlasso.methods.screen import screened
from jaxlasso.methods.study import REPLICATE_TOLERANCE, SAMPLE_TOLERANCE, Floats, Study
from jaxlasso.tuning import COLLINEAR_INFLATION, EXPONENTS, RIDGES

# Every candidate is first fitted in single precision, to this KKT violation, or for so many steps.
ROUGH_TOLERANCE, ROUGH_STEPS = 3e-5, 12
# A violation of g moves the logits by about g √VIF / (e (1 - e)), and the wAMD with them.
DOUBT = 10


def penalties(study: Study, strength: Array) -> Array:
    """Compute ``n^d s^-γ`` with ``γ = 2 (3 - d)``, for every d and term."""
    exponent = jnp.array(EXPONENTS)[:, None]
    logarithm = exponent * jnp.log(study.size) - 2 * (3 - exponent) * jnp.log(strength)[None, :]
    return jnp.where(study.free[None, :], 0, jnp.exp(logarithm))


class _Contest(NamedTuple):
    """Candidates, ridge by ridge and then d by d, and those that await an exact fit."""

    coef: Array
    gap: Array
    wamd: Array
    waiting: Array
    failed: Array


@screened
def replicate(study: Study, resampled: Array, key: Array) -> tuple[Array, Model]:
    """Estimate the arms' means under the penalty that best balances the outcome's predictors."""
    weights = study.weigh(resampled)
    strength = strengths(study, weights)
    candidates, ridges = penalties(study, strength), jnp.array(RIDGES[: 1 + 2 * study.collinear])
    shrinkages = jnp.outer(ridges, study.terms.spread(~study.free))

    def settle(contest: _Contest) -> _Contest:
        index = jnp.argmax(contest.waiting)
        ridge, d = jnp.divmod(index, len(EXPONENTS))
        # A start that passes as it is would keep its single-precision rounding, so ask for more.
        passes = contest.gap[index] < 2 * study.tolerance
        tolerance = jnp.where(passes, SAMPLE_TOLERANCE, study.tolerance)
        warm = replace(study, start=contest.coef[index], tolerance=tolerance)
        fit = warm.fit_propensity(weights, candidates[d][None], shrinkages[ridge])
        wamd = _imbalance(study, weights, strength, fit.coef[0])
        failed = fit.gap[0] > study.tolerance
        found = _Contest(fit.coef[0], fit.gap[0], wamd, jnp.array(False), failed)
        return jax.tree.map(lambda every, one: every.at[index].set(one), contest, found)

    start = _shortlist(study, weights, strength, candidates, shrinkages)
    contest = jax.lax.while_loop(lambda contest: contest.waiting.any(), settle, start)
    wamd = contest.wamd.reshape(len(ridges), -1)
    failed = contest.failed.reshape(wamd.shape).any(axis=1)
    eligible = start.waiting & ~failed.repeat(len(EXPONENTS))
    # Of candidates that are the same but for rounding, take the first.
    best = jnp.argmax(eligible & (contest.wamd <= _least(contest.wamd, eligible) + 1e-9))
    (ridge, d), coef = jnp.divmod(best, len(EXPONENTS)), contest.coef[best]
    chosen = ridges[ridge] if study.collinear else None
    kept = kept_terms(study, coef)
    model = Model(coef, eligible[best], candidates[d], kept, strength, wamd[ridge], chosen)
    return effect(study, weights, coef, model)


@with_full_products
def _shortlist(
    study: Study, weights: Array, strength: Array, candidates: Array, shrinkages: Array
) -> _Contest:
    """Fit every candidate roughly, and flag those that could be the best."""
    regressors = study.single or study.with_treatment
    rough = replace(study, with_treatment=regressors, tolerance=jnp.array(ROUGH_TOLERANCE))
    rough, weights, strength, candidates = _single((rough, weights, strength, candidates))

    def trace(shrinkage: Array) -> tuple[Solution, Array]:
        path = rough.fit_propensity(weights, candidates, shrinkage, ROUGH_STEPS)
        return path, jax.lax.map(lambda c: _imbalance(rough, weights, strength, c), path.coef)

    paths, wamd = jax.lax.map(trace, _single(shrinkages))
    wamd, gap = wamd.ravel().astype(float), paths.gap.ravel().astype(float)
    solved = paths.converged.ravel()
    doubt = DOUBT * gap * jnp.sqrt(study.inflation) * jnp.linalg.norm(strength[1:]) + 1e-6 * wamd
    waiting = ~(solved & (wamd - doubt > _least(wamd + doubt, solved)))
    # One rough fit may serve several penalties. Only the whole sample tells those apart.
    repeated = solved & (jnp.diff(wamd, prepend=jnp.inf) == 0)
    waiting &= ~repeated | (study.tolerance < REPLICATE_TOLERANCE)
    coef = paths.coef.reshape(len(wamd), -1).astype(float)
    return _Contest(coef, gap, wamd, waiting, jnp.zeros_like(waiting))


def _imbalance(study: Study, weights: Array, strength: Array, coef: Array) -> Array:
    logit, columns = study.covariates.predict(coef), study.with_treatment.matrix
    differences = mean_differences(weights, study.treated, logit, columns, study.target)
    return study.terms.norms(differences[:-1]) @ strength


def _least(wamd: Array, among: Array) -> Array:
    return jnp.where(among & ~jnp.isnan(wamd), wamd, jnp.inf).min()  # trimming may empty an arm


def _single(tree: Any) -> Any:
    return jax.tree.map(lambda v: jnp.float32(v) if jnp.result_type(v) == np.float64 else v, tree)


_copy_in_single = Program(_single)


def fit(study: Study, draws: Draws) -> Fit:
    """Fit the whole sample, then repeat every step on bootstrap resamples."""
    single = None if study.screen else _copy_in_single(study.with_treatment)
    inflations = _variance_inflations(study)
    collinear = bool(np.median(inflations) > COLLINEAR_INFLATION)
    study = replace(study, collinear=collinear, inflation=inflations.max(), single=single)
    resampler = study.resampler(replicate, Partial(bootstrap, used=study.used))
    _, model = whole_sample(resampler, study, draws.key)
    logit = study.logit(model.coef)
    replicates = draws.refitted(resampler, study.for_replicates(censoring=model.censoring))
    return Fit(model, logit, replicates, dirichlet=False)


def _variance_inflations(study: Study) -> Floats:
    """Find by how much the others inflate each column's variance, beyond what chance would."""
    columns, is_index = study.candidates, np.asarray(study.is_index)
    passed = study.matrix[:, columns[~is_index[np.asarray(study.terms.of_column)[columns]]]]
    rows, count = passed.shape
    precision = np.linalg.inv(passed.T @ passed / rows + 1e-9 * np.eye(count))
    return precision.diagonal() * (1 - count / rows)
