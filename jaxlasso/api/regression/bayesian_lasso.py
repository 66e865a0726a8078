"""The Bayesian lasso and the Bayesian adaptive lasso."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd

from jaxlasso import options
from jaxlasso.api.regression.shared import FamilyName, as_sample, check_model, describe
from jaxlasso.api.running import request_draws, warn
from jaxlasso.api.scope import computing
from jaxlasso.data.rates import Rate
from jaxlasso.data.regression.design import RegressionDesign, build_regression
from jaxlasso.data.survival import Survival
from jaxlasso.glms import LINEAR, LOGISTIC, POISSON
from jaxlasso.inputs import Data, Level, Names, Variable
from jaxlasso.methods.regression.bayes.chains import Hyperprior
from jaxlasso.methods.regression.bayes.fit import PosteriorDraws, SamplerSettings, fit
from jaxlasso.methods.regression.sample import RegressionArrays
from jaxlasso.methods.regression.unpenalised import fit_unpenalised
from jaxlasso.results.regression.bayesian_lasso import Posterior

MAX_MATRIX_SIDE = 2000
CLEAR_DISPERSION = 1.5  # intervals are then a fifth too narrow


def bayesian_lasso(
    data: Data,
    outcome: Variable | Rate,
    *,
    covariates: Names = None,
    family: FamilyName = "gaussian",
    event: Level | None = None,
    adaptive: bool = False,
    penalty: float | Literal["empirical"] | None = None,
    penalty_prior: tuple[float, float] | None = None,
    force: Names = None,
    standardize: bool = True,
    likelihood: Literal["exact", "quadratic"] = "exact",
    sampler: Literal["gibbs", "nuts"] = "gibbs",
    chains: int = 4,
    warmup: int = 500,
    draws: int = 1000,
    thin: int = 1,
    seed: int = 0,
) -> Posterior:
    """Sample the posterior of a linear, logistic or Poisson regression under the lasso's prior.

    Each coefficient has the Laplace prior ``λ / 2σ exp(-λ |β| / σ)``. In the linear model σ² is
    the noise variance; in the others σ is 1.

    Parameters
    ----------
    data, outcome, covariates, family, event, force, standardize
        As in :func:`lasso`. With ``standardize``, the prior is on the coefficients of columns
        scaled to unit variance, so λ is √n times that of Park and Casella's unit-length columns.
    adaptive
        Give each term its own λ.
    penalty
        By default λ² has a gamma prior. A number fixes λ. ``"empirical"`` maximises the marginal
        likelihood: over λ, or if ``adaptive`` over the gamma prior's rate.
    penalty_prior
        The shape and the rate of the gamma prior on λ²; the thesis has ``(0.1, 0.1)``. The default
        follows the columns, and stays proper where they can fit the outcome exactly.
    likelihood
        Outside the linear model, ``"quadratic"`` expands the likelihood around its maximum.
    sampler
        ``"nuts"`` runs BlackJAX's No-U-Turn sampler on the same posterior, far more slowly.
    chains, warmup, draws, thin
        Each chain discards at least ``warmup`` sweeps, then keeps ``draws``, one in every ``thin``.
    seed
        The same seed gives the same draws.

    References
    ----------
    Park and Casella (2008) and Leng, Tran and Nott (2014), as sections 3.4 to 4.1 of Gaye's thesis
    present them.

    Examples
    --------
    >>> import jaxlasso as jl
    >>> post = jl.bayesian_lasso(jl.datasets.scenario(1).data, "y")
    >>> post.draws["coef"].shape
    (4, 1000, 21)
    """
    check_model(outcome, family, adaptive, standardize)
    options.require_choice("likelihood", likelihood, "exact", "quadratic")
    options.require_choice("sampler", sampler, "gibbs", "nuts")
    options.require_count("chains", chains, 1, 1024)
    options.require_count("warmup", warmup, 20 if sampler == "nuts" else 0, options.MAX_DRAWS)
    options.require_count("draws", draws, 10, options.MAX_DRAWS)
    options.require_count("thin", thin, 1, 10 * options.MAX_DRAWS // draws)
    if isinstance(outcome, Survival):
        raise ValueError("`bayesian_lasso` has no Cox model. Use `lasso`, or give a `jl.Rate`.")
    if likelihood == "quadratic" and family == "gaussian" and not isinstance(outcome, Rate):
        raise ValueError(
            '`likelihood="quadratic"` is for `family="binomial"`, or counts. Leave it out.'
        )
    hyperprior, empirical = _read_prior(penalty, penalty_prior, adaptive)
    flags = adaptive, empirical, likelihood == "quadratic", sampler == "nuts"
    settings = SamplerSettings(hyperprior, *flags, int(chains), int(warmup), int(draws), int(thin))
    with computing():
        key = request_draws(draws, seed, progress=False).key
        design = build_regression(
            data,
            {"outcome": outcome},
            covariates,
            force,
            family=family,
            standardize=standardize,
            event=event,
        )
        sample = as_sample(design, standardize)
        _check_size(sample, settings)
        found = fit(sample, settings, key, np.random.default_rng(seed))
        result = _label(design, sample, settings, found)
        warnings = [*_sampling_warnings(sample, settings, found), *result._mixing_warnings()]
    warn([*design.warnings, *warnings])
    result.notes.extend(warnings)
    return result


def _read_prior(penalty: Any, penalty_prior: Any, adaptive: bool) -> tuple[Hyperprior | None, bool]:
    empirical = isinstance(penalty, str)
    if empirical:
        options.require_choice("penalty", penalty, "empirical")
    if penalty is None or (empirical and adaptive):
        if penalty_prior is None:
            return None, empirical
        if np.shape(penalty_prior) != (2,):
            raise ValueError(f"`penalty_prior` is {penalty_prior!r}. Give a shape and a rate.")
        shape, rate = (options.require_number("penalty_prior", value) for value in penalty_prior)
        return Hyperprior((shape / rate) ** 0.5, shape, adaptive), empirical
    if adaptive:
        raise ValueError("With `adaptive=True` each λ is random, so `penalty` cannot fix it.")
    if penalty_prior is not None:
        raise ValueError("`penalty` fixes λ, so it has no `penalty_prior`. Give one of the two.")
    centre = 1.0 if empirical else options.require_number("penalty", penalty)
    return Hyperprior(centre, None, False), empirical


def _check_size(sample: RegressionArrays, settings: SamplerSettings) -> None:
    rows, columns = sample.matrix.shape
    if not sample.penalised.any():
        raise ValueError("`force` names every term, which leaves none for the lasso's prior.")
    if columns - 1 > MAX_MATRIX_SIDE and (sample.glm != LINEAR or rows > MAX_MATRIX_SIDE):
        raise ValueError(
            f"The covariates make {columns - 1:,} columns for {rows:,} rows. The limit is "
            f"{MAX_MATRIX_SIDE:,} columns, or in the linear model as many rows. Screen them first."
        )
    steps = settings.draws * (settings.thin if settings.nuts else 1)
    options.require_chains_fit(settings.chains, steps, columns, "Lower `chains` or `draws`.")


def _label(
    design: RegressionDesign,
    sample: RegressionArrays,
    settings: SamplerSettings,
    found: PosteriorDraws,
) -> Posterior:
    intercept, coef = design.to_data_units(found.coef)
    centre, shape, adaptive, random_rate = found.hyperprior
    draws = {"coef": coef, "intercept": intercept}
    if found.noise_variance is not None:
        draws["noise_variance"] = found.noise_variance * design.outcome.unit**2
    prior = found.noise_prior
    noise_prior = prior and (prior.degrees, prior.scale * design.outcome.unit**2)
    draws["penalty"] = found.penalty if adaptive else found.penalty[..., 0]
    terms = np.array(list(design.encoded.terms), object)[sample.penalised[1:]]
    sampler = "NUTS" if settings.nuts else "Gibbs"
    return Posterior(
        **describe(design),
        method="Bayesian adaptive lasso" if adaptive else "Bayesian lasso",
        coef=pd.Series(coef.mean(axis=(0, 1)), design.encoded.names, name="coef"),
        intercept=float(intercept.mean()),
        draws=draws,
        penalised=terms.tolist(),
        penalty=centre if shape is None else None,
        penalty_prior=None if shape is None else (shape, shape / centre**2),
        random_rate=random_rate,
        noise_prior=noise_prior,
        empirical=settings.empirical,
        sampler=f"{sampler}, quadratic likelihood" if settings.quadratic else sampler,
        notes=[*design.warnings, *design.notes],
    )


def _sampling_warnings(
    sample: RegressionArrays, settings: SamplerSettings, found: PosteriorDraws
) -> Iterator[str]:
    if found.divergent:
        yield (
            f"NUTS diverged in {found.divergent} transitions, so it may have missed part of the "
            'posterior. Use `sampler="gibbs"`.'
        )
    if found.noiseless:
        yield (
            "The covariates determine the outcome exactly, so the intervals mean nothing. Remove "
            "any computed from the outcome, and repeated rows if columns outnumber rows."
        )
    if (dispersion := _dispersion(sample, found)) > CLEAR_DISPERSION:
        yield (
            f"The counts vary {dispersion:.1f} times as much as Poisson's law allows, so the "
            "intervals are too narrow. `lasso` with `draws=` allows for that."
        )
    # A hyperprior of small shape, or a fit of λ to few columns, lets λ fall towards zero.
    shape = found.hyperprior.shape
    unbounded = shape < 1 if shape else settings.empirical and not sample.wide
    if sample.glm.has_dispersion or not unbounded:
        return
    separates = sample.glm == LOGISTIC and _separates(sample, found)
    fault = "The covariates separate the outcome's classes." if separates else ""
    if found.hyperprior.adaptive and not (fault or sample.wide):
        # With its own λ, one rare level is enough.
        unpenalised = fit_unpenalised(sample, sample.ranks > 0)
        fault = unpenalised.fault if unpenalised.separated else ""
    if fault:
        yield (
            f"{fault} Little then limits the coefficients' size, and their means are unstable. "
            "Leave `penalty` and `penalty_prior` at their defaults."
        )


def _dispersion(sample: RegressionArrays, found: PosteriorDraws) -> float:
    if sample.glm != POISSON:
        return 1.0
    fitted = sample.fitted(sample.matrix @ found.coef.mean(axis=(0, 1)))
    dispersion = sample.overdispersion(fitted, freedom=1)
    # Few rows may seem overdispersed by chance.
    return dispersion if dispersion > 1 + 3 * np.sqrt(2 / len(fitted)) else 1.0


def _separates(sample: RegressionArrays, found: PosteriorDraws) -> bool:
    """Whether the chains reach coefficients that classify every row."""
    spaced = found.coef[:, :: max(found.coef.shape[1] // 25, 1)].reshape(-1, found.coef.shape[2])
    return bool(((spaced @ sample.matrix.T > 0) == sample.response).all(axis=1).any())
