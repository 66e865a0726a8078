"""The Bayesian outcome-adaptive lasso of Gaye's thesis."""

import jax
import numpy as np
from jax import Array

from jaxlasso.core import (
    BINOMIAL,
    Prior,
    Quadratic,
    bayesian_bootstrap,
    expand,
    quadratic_gibbs,
    run_chains,
)
from jaxlasso.core.batching import compile_aside
from jaxlasso.core.prior import FREE_VARIANCE
from jaxlasso.core.solver import gradient
from jaxlasso.methods.causal.effect import PropensityFit, effect, kept_terms
from jaxlasso.methods.causal.fitting import fit_propensity, propensity_problem
from jaxlasso.methods.causal.outcome import strengths
from jaxlasso.methods.causal.propensity_posterior import PropensityChains, prior
from jaxlasso.methods.causal.replicates import CausalFit, Refitting, reweighted
from jaxlasso.methods.causal.screen import narrow_sample, screened
from jaxlasso.methods.causal.study import Study
from jaxlasso.methods.draws import Draws
from jaxlasso.tuning import DRAW_SWEEPS, DRAW_WARMUP


def posterior_mode(study: Study, weights: Array) -> tuple[PropensityFit, Prior]:
    """Find the prior that the weighted outcome model gives, and the mode at its central λ."""
    strength = strengths(study, weights)
    adaptive = prior(study, strength)
    ridge = study.terms.to_columns(study.free) / FREE_VARIANCE
    fit = fit_propensity(study, weights, adaptive.penalty[None], ridge)
    kept = kept_terms(study, fit.coef[0])
    return PropensityFit(fit.coef[0], fit.converged[0], adaptive.penalty, kept, strength), adaptive


@screened
def replicate(study: Study, resampled: Array, key: Array) -> tuple[Array, PropensityFit]:
    """Estimate the arms' means from a short chain that starts at the weighted posterior's mode."""
    weights = study.sample.weigh(resampled)
    mode, adaptive = posterior_mode(study, weights)
    quadratic = _expand(study, weights, mode.coef)
    kernel = quadratic_gibbs(quadratic, adaptive)
    _, info = run_chains(kernel, key, mode.coef[None], warmup=DRAW_WARMUP, sweeps=DRAW_SWEEPS)
    return effect(study, weights, info.conditional_mean[0].mean(axis=0), mode)


def _expand(study: Study, weights: Array, mode: Array) -> Quadratic:
    """Expand the log-likelihood, with the whole sample's curvature wherever that is shared."""
    problem, shared = propensity_problem(study, weights), study.solver.propensity.curvature
    if not shared.ndim:
        return expand(BINOMIAL, problem, mode)
    return Quadratic(shared, shared @ mode - gradient(BINOMIAL, problem, mode))


def fit(
    study: Study, draws: Draws, *, refit: bool, chains: int, warmup: int, sweeps: int
) -> CausalFit:
    """Sample the whole sample's posterior, then draw the effect by the Bayesian bootstrap."""
    refitting = Refitting(study, replicate, bayesian_bootstrap, draws, refit)
    passed, restrict = narrow_sample(study)
    posterior = PropensityChains(passed, refitting.in_draws(passed), draws.key, chains)
    with compile_aside(posterior.compile):
        _, mode = refitting.whole_sample()
    narrow = restrict(mode)
    positions, logit = posterior.sample(narrow.coef, narrow.strengths, warmup, sweeps)
    if refit:
        found = refitting.around(mode, logit)
    else:
        found = CausalFit(mode, logit, reweighted(draws, passed, logit, narrow, mode.kept))
    columns = study.candidates
    positions, mean = positions[..., : len(columns)], jax.tree.map(np.zeros_like, mode.coef)
    mean[columns] = positions.mean(axis=(0, 1))
    return found._replace(model=mode._replace(coef=mean), chains=(columns, positions))
