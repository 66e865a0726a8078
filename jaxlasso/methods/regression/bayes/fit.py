"""The Bayesian lasso of Park and Casella, and the adaptive one of Leng, Tran and Nott."""

from typing import Any, NamedTuple

import numpy as np
from jax import Array

from jaxlasso.arrays import Floats
from jaxlasso.glms import LINEAR
from jaxlasso.methods.regression.bayes import default_prior, posteriors
from jaxlasso.methods.regression.bayes.chains import Chains, Hyperprior
from jaxlasso.methods.regression.bayes.empirical_bayes import maximise_evidence
from jaxlasso.methods.regression.sample import RegressionArrays
from jaxlasso.methods.regression.unpenalised import fit_unpenalised
lazy from jaxlasso.methods.regression.bayes import nuts  # importing BlackJAX starts the backend


class SamplerSettings(NamedTuple):
    """Which posterior to sample, and how."""

    hyperprior: Hyperprior | None  # None asks for the default
    adaptive: bool
    empirical: bool  # estimate the hyperprior's centre
    quadratic: bool
    nuts: bool
    chains: int
    warmup: int
    draws: int
    thin: int


class PosteriorDraws(NamedTuple):
    """(chain, draw) values in the sample's standardised units, and the hyperprior behind them."""

    coef: Floats
    penalty: Floats  # its last axis has one λ, or one for each penalised term
    noise_variance: Floats | None
    hyperprior: Hyperprior
    noise_prior: default_prior.NoisePrior | None = None
    divergent: int = 0
    noiseless: bool = False


def fit(
    sample: RegressionArrays, settings: SamplerSettings, key: Array, rng: np.random.Generator
) -> PosteriorDraws:
    """Sample the posterior."""
    fit_unpenalised(sample, sample.free).required("Take it out of `force`.")
    model, used, scale = _on_the_priors_scale(sample)
    # Only there does the prior say how much of the outcome is noise.
    linear = model.glm == LINEAR
    wide_linear = linear and posteriors.is_wide(model)
    random_rate = wide_linear and settings.adaptive and not settings.empirical
    hyperprior = settings.hyperprior or default_prior.default_hyperprior(
        model, adaptive=settings.adaptive, random_rate=random_rate
    )
    if linear:
        setup = plain = posteriors.linear(model)
        if settings.hyperprior is None and wide_linear:
            setup = default_prior.with_noise_prior(plain, model)
    elif settings.quadratic:
        setup = posteriors.quadratic(model)
    else:
        setup = posteriors.exact(model, hyperprior.centre)
    chains = Chains(setup, hyperprior, key, settings.chains)
    if settings.empirical:
        chains.hyperprior = maximise_evidence(chains)
    chains.warm_up(settings.warmup)
    states = chains.sample(1 if settings.nuts else settings.draws, settings.thin)
    penalty = states.penalty[..., ~setup.free] if chains.hyperprior.adaptive else states.penalty
    found = PosteriorDraws(setup.complete(states, rng), penalty, None, chains.hyperprior)
    if linear:
        noise_prior = default_prior.noise_prior_in(chains.data, plain.data)
        found = found._replace(noise_variance=states.noise_variance, noise_prior=noise_prior)
    if settings.nuts:
        found = _continue_by_nuts(
            model, setup.data if settings.quadratic else None, found, settings, key
        )
    coef = found.coef * scale
    if not used.all():
        coef = np.insert(coef, np.cumsum(used)[~used], 0, axis=-1)
    return found._replace(coef=coef, noiseless=setup.noiseless)


def _on_the_priors_scale(sample: RegressionArrays) -> tuple[RegressionArrays, Any, Floats]:
    """Drop unusable columns, and rescale the rest so that the prior treats all terms alike."""
    used = (sample.ranks > 0).repeat(sample.sizes) & sample.matrix.any(axis=0)
    sizes = sample.total(used.astype(float)).astype(int)
    # Without √k, the prior of a term of k columns would be √k times too wide for each.
    units = np.sqrt(sizes) * (1 if sample.units is None else sample.units)
    scale = 1 / np.where(sample.free, 1, units).repeat(sizes)
    kept = sizes > 0
    matrix = sample.matrix
    if not used.all() or (scale != 1).any():
        matrix = matrix.compress(used, axis=1)  # several times quicker than indexing
        matrix *= scale
    model = sample._replace(sizes=sizes[kept], ranks=sample.ranks[kept], free=sample.free[kept])
    names = [name for name, keep in zip(sample.names, kept, strict=True) if keep]
    return model._replace(matrix=matrix, names=names, units=None), used, scale


def _continue_by_nuts(
    model: RegressionArrays,
    quadratic: Any,
    start: PosteriorDraws,
    settings: SamplerSettings,
    key: Array,
) -> PosteriorDraws:
    """Run NUTS from each Gibbs chain's one draw."""
    centre, shape, adaptive, random_rate = start.hyperprior
    sites = {"intercept": start.coef[..., 0], "coef": start.coef[..., 1:]}
    if start.noise_variance is not None:
        sites["noise_variance"] = start.noise_variance
    if shape is not None:
        squares = np.full((*start.coef.shape[:2], len(model.sizes) - 1), centre**2)
        squares[..., ~model.free[1:]] = start.penalty**2
        sites["penalty_squared"] = squares if adaptive else start.penalty[..., 0] ** 2
        if random_rate:
            sites["penalty_rate"] = shape / squares.mean(axis=-1)
    starts = {site: values[:, 0] for site, values in sites.items()}
    lengths = settings.warmup, settings.draws, settings.thin
    priors = start.hyperprior, start.noise_prior
    sites, divergent = nuts.sample_sites(model, quadratic, *priors, starts, key, *lengths)

    coef = np.concatenate([sites["intercept"][..., None], sites["coef"]], axis=-1)
    penalty = np.sqrt(sites.get("penalty_squared", np.full(coef.shape[:2], centre**2)))
    penalty = penalty[..., ~model.free[1:]] if adaptive else penalty[..., None]
    return PosteriorDraws(coef, penalty, sites.get("noise_variance"), *priors, divergent)
