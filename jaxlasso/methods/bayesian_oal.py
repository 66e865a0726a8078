"""The Bayesian outcome-adaptive lasso of Gaye's thesis."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.batching import SMALL_OPERATIONS, compile_aside
from jaxlasso.core.chains import run_chains
from jaxlasso.core.families import BINOMIAL
from jaxlasso.core.gibbs import exact_gibbs, expand, quadratic_gibbs
from jaxlasso.core.prior import FREE_VARIANCE, Prior
from jaxlasso.core.resampling import bayesian_bootstrap
from jaxlasso.core.solver import Problem
from jaxlasso.methods.draws import Draws, Fit, whole_sample
from jaxlasso.methods.effect import Model, effect, kept_terms
from jaxlasso.methods.outcome import strengths
from jaxlasso.methods.screen import narrow_sample, screened
from jaxlasso.methods.study import Study

# The short chain inside each Bayesian-bootstrap draw.
DRAW_WARMUP, DRAW_SWEEPS = 2, 8


def prior(study: Study, strength: Array) -> Prior:
    """Give λ² the gamma prior of shape ``r = (s⁻⁸ / n)²`` and rate ``n √r``."""
    # Past s = 1 the marginal prior nears 1 / |coef|, and would shrink the strongest confounders.
    weakness = jnp.minimum(strength, 1) ** -4
    penalty = jnp.where(study.free, 0, weakness / study.size)
    return Prior(study.terms, penalty, shape=(weakness**2 / study.size) ** 2)


@screened
def replicate(study: Study, resampled: Array, key: Array) -> tuple[Array, Model]:
    """Estimate the arms' means from a short chain that starts at the weighted posterior's mode."""
    weights = study.weigh(resampled)
    strength = strengths(study, weights)
    plugged_in = prior(study, strength)._replace(shape=None)
    ridge = study.terms.spread(study.free) / FREE_VARIANCE
    fit = study.fit_propensity(weights, plugged_in.penalty[None], ridge)
    kept = kept_terms(study, fit.coef[0])
    mode = Model(fit.coef[0], fit.converged[0], plugged_in.penalty, kept, strength)

    quadratic = expand(BINOMIAL, Problem(study.covariates, study.treated, weights), mode.coef)
    kernel = quadratic_gibbs(quadratic, plugged_in)
    _, info = run_chains(kernel, key, mode.coef[None], warmup=DRAW_WARMUP, sweeps=DRAW_SWEEPS)
    return effect(study, weights, info.conditional_mean[0].mean(axis=0), mode)


@partial(jax.jit, static_argnames=("chains", "warmup", "sweeps"), compiler_options=SMALL_OPERATIONS)
def posterior(
    study: Study,
    ones: Array,
    key: Array,
    mode: Array,
    strength: Array,
    *,
    chains: int,
    warmup: int,
    sweeps: int,
) -> tuple[Array, Array]:
    """Sample the exact posterior of the propensity model.

    Returns the (chain, sweep, column) draws, and the logit of each row's mean probability.
    """
    problem = Problem(study.covariates, study.treated, study.weigh(ones))
    quadratic = expand(BINOMIAL, problem, mode)
    kernel = exact_gibbs(BINOMIAL, problem, quadratic, prior(study, strength))
    starts = jnp.tile(mode, (chains, 1))
    states, _ = run_chains(kernel, key, starts, warmup=warmup, sweeps=sweeps)
    return states.position, _mean_probability_logit(study, states.position)


def _mean_probability_logit(study: Study, positions: Array) -> Array:
    """Average each row's probability over 2,048 evenly spaced draws, 32 at a time."""
    pooled = positions.reshape(-1, positions.shape[-1])
    batches = pooled[np.linspace(0, len(pooled), 2048, endpoint=False, dtype=int).reshape(-1, 32)]

    def accumulate(total: Array, batch: Array) -> tuple[Array, None]:
        return total + jax.nn.sigmoid(study.covariates.predict(batch)), None

    total, _ = jax.lax.scan(accumulate, jnp.zeros((32, study.rows)), batches)
    return jax.scipy.special.logit(total.mean(axis=0) / len(batches))


def fit(study: Study, draws: Draws, *, refit: bool, chains: int, warmup: int, sweeps: int) -> Fit:
    """Sample the whole sample's posterior, then draw the effect by the Bayesian bootstrap."""
    resampler = study.resampler(replicate, bayesian_bootstrap)
    passed, restrict = narrow_sample(study)
    # Weights passed in, not made inside, keep XLA from turning a product into a far slower sum.
    sample = passed, np.ones(study.rows), draws.key
    shapes = np.zeros(len(passed.start)), np.zeros(len(passed.free))
    program = posterior.lower(*sample, *shapes, chains=chains, warmup=warmup, sweeps=sweeps)
    with compile_aside(program) as sampler:
        _, mode = whole_sample(resampler, study, draws.key)
    narrow = restrict(mode)
    positions, logit = jax.device_get(sampler.result()(*sample, narrow.coef, narrow.strengths))
    if refit:
        replicates = draws.refitted(resampler, study.for_replicates(mode.coef, mode.censoring))
    else:
        replicates = draws.reweighted(passed, logit, narrow, mode.kept)
    columns = study.candidates
    positions, mean = positions[..., : len(columns)], jax.tree.map(np.zeros_like, mode.coef)
    mean[columns] = positions.mean(axis=(0, 1))
    return Fit(mode._replace(coef=mean), logit, replicates, chains=(columns, positions))
