"""Running a method's replicate: once on the whole sample, then under random row weights."""

from typing import NamedTuple

import numpy as np
from jax import Array

from jaxlasso.core.batching import chunk_size
from jaxlasso.core.resampling import Progress, Replicates, Resampler, bayesian_bootstrap
from jaxlasso.methods.effect import Model, Rows, contrast, fit_rows
from jaxlasso.methods.study import Floats, Study


class Fit(NamedTuple):
    """A method's findings, in the study's standardised units."""

    coef: Array | Floats  # the propensity model of the whole sample
    logit: Floats
    kept: Array  # per term
    replicates: Replicates  # their details say which terms each kept
    estimate: float | None = None  # if not the mean of the replicates
    std_error: float | None = None  # if the interval is normal, not the replicates' quantiles
    chains: Floats | None = None  # (chain, sweep, column)


class Draws(NamedTuple):
    """A request for ``size`` draws of the effect."""

    key: Array
    size: int
    progress: Progress | None = None

    def refitted(self, resampler: Resampler, study: Study) -> Replicates:
        """Redo the whole method in each draw."""
        replicates = resampler.run(study, *self)
        return replicates._replace(details=replicates.details.kept)

    def reweighted(self, study: Study, logit: Floats, kept: Array) -> Replicates:
        """Hold the whole sample's models fixed, and draw by the Bayesian bootstrap."""
        rows = fit_rows(study, np.ones(study.rows), logit, kept)
        resampler = Resampler(_reweight, bayesian_bootstrap, study.rows, chunk_size(study.rows, 1))
        replicates = resampler.run(rows, *self)
        return replicates._replace(details=np.broadcast_to(kept, (self.size, len(kept))))


def whole_sample(resampler: Resampler, study: Study, key: Array) -> tuple[float, Model]:
    """Fit the sample itself, and refuse to go on if that fails."""
    estimate, model = resampler.original(study, key)
    if not np.isfinite(estimate):
        raise ValueError(
            "The models did not converge on this sample. Remove covariates that nearly repeat "
            "others, or that nearly determine the treatment."
        )
    return estimate, model


def _reweight(rows: Rows, weights: Array, key: Array) -> tuple[Array, None]:
    return contrast(rows, weights), None
