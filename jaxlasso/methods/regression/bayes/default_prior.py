"""The Bayesian lasso's default prior, which follows the number and the scale of the columns."""

from functools import partial
from typing import NamedTuple

import numpy as np

from jaxlasso.core import LinearState, Reduced
from jaxlasso.methods.regression.bayes.chains import Hyperprior
from jaxlasso.methods.regression.bayes.posteriors import PosteriorSetup
from jaxlasso.methods.regression.sample import RegressionArrays
from jaxlasso.methods.stepwise import entry_thresholds, orthonormal_basis, select_forward

# `python -m benchmarks priors` measures the coverage that these give.
NOISE_TO_SIGNAL = 2.0  # its prior mean; the share of noise is then near uniform
# Each family's latent noise variance, and the shape of the prior on λ². Where classes separate, a
# coefficient's tail is the prior's, and chains would stick in a heavier one.
NOISE_AND_SHAPE = {
    "gaussian": (1.0, 1.0),
    "binomial": (np.pi**2 / 3, 4.0),
    "poisson": (np.pi**2 / 6, 4.0),  # that of the log of the wait for an event
}
R_SQUARED_POWER = 8  # the power of the clear terms' R² that weighs their estimate of the noise
MAX_SCALE_FACTOR = 2.0
LEAST_VARIANCE = 1e-10  # as a share of the outcome's


class NoisePrior(NamedTuple):
    """σ² is ``degrees * scale`` over a χ² with so many degrees of freedom."""

    degrees: float
    scale: float


def default_hyperprior(
    sample: RegressionArrays, *, adaptive: bool, random_rate: bool
) -> Hyperprior:
    """Centre λ where all the terms together have about the variance of the noise."""
    # A coefficient in a term of k columns has the prior variance (k + 1) σ² / λ².
    signal = (sample.sizes + 1) * sample.total(sample.mean_squares)
    noise, shape = NOISE_AND_SHAPE[sample.glm.family]
    centre = np.sqrt(NOISE_TO_SIGNAL * signal[~sample.free].sum() / noise)
    return Hyperprior(float(centre), shape, adaptive, random_rate)


def with_noise_prior(setup: PosteriorSetup, sample: RegressionArrays) -> PosteriorSetup:
    """Set a wide linear model's prior on σ² from a refit of its forward-selected terms.

    Laplace tails that reach a few large coefficients are too wide for all the others, which then
    absorb the noise. So warm-up raises the prior's scale until σ² is no lower than the refit's.
    """
    refit = _refit(sample)
    return setup._replace(
        data=_add(setup.data, refit),
        tune=partial(_raise_scale, setup.data, refit),
        noiseless=setup.noiseless or refit.scale == LEAST_VARIANCE,
    )


def noise_prior_in(data: Reduced, plain: Reduced) -> NoisePrior | None:
    """Find the prior that was added to the ``plain`` data, if one was."""
    degrees, squares = float(data.rows) - plain.rows, float(data.leftover) - plain.leftover
    return NoisePrior(float(degrees), float(squares / degrees)) if degrees else None


def _refit(sample: RegressionArrays) -> NoisePrior:
    owners, rows = np.repeat(np.arange(len(sample.sizes)), sample.sizes), len(sample.response)
    thresholds = entry_thresholds(owners, sample.free)
    clear = select_forward(sample.matrix, owners, sample.response[None], thresholds, rows)

    def noise(columns: np.ndarray) -> NoisePrior:
        basis = orthonormal_basis(sample.matrix[:, columns])
        residual, degrees = sample.response - basis @ (sample.response @ basis), rows - len(basis.T)
        return NoisePrior(degrees, max(residual @ residual / degrees, LEAST_VARIANCE))

    left, whole = noise(np.isin(owners, clear)), noise(sample.free[owners])
    # Where they explain little, many small effects may hide in what they leave.
    explained = max(1 - left.scale / whole.scale, 0)
    return NoisePrior(left.degrees / 2 * explained**R_SQUARED_POWER, left.scale)


def _add(plain: Reduced, prior: NoisePrior) -> Reduced:
    """Treat the prior as so many more rows of pure noise."""
    leftover, rows = plain.leftover + prior.degrees * prior.scale, plain.rows + prior.degrees
    return plain._replace(leftover=np.array(leftover), rows=np.array(rows))


def _raise_scale(
    plain: Reduced, refit: NoisePrior, data: Reduced, states: LinearState, _: object
) -> Reduced:
    now = noise_prior_in(data, plain) or refit
    wanted = now.scale * refit.scale / np.median(states.noise_variance)
    scale = np.clip(wanted, refit.scale, MAX_SCALE_FACTOR * refit.scale)
    return _add(plain, refit._replace(scale=scale))
