"""Choosing the usable draws of the arms' means, and the rule for their intervals."""

from functools import partial

import numpy as np

from jaxlasso.api.causal.request import Request
from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.causal.design import Design
from jaxlasso.methods.causal import intervals
from jaxlasso.methods.causal.replicates import CausalFit
from jaxlasso.results.causal.scales import ArmMeans

# A mean worth less than this many events is the rounding error of a resample that has none.
LEAST_EVENTS = 0.01


def usable_draws(design: Design, fit: CausalFit, request: Request) -> Flags:
    """Flag the replicates whose every mean exists on the scale asked for."""
    means, outcome = fit.replicates.estimates, design.sample.outcome
    usable = np.isfinite(means)
    if request.scale == "ratio" and outcome.event is None:
        usable &= outcome.origin / outcome.unit + means > LEAST_EVENTS / len(outcome.values)
    return np.asarray(usable.all(axis=(1, 2)))


def collect_means(
    design: Design, fit: CausalFit, request: Request, weights: Floats, usable: Flags
) -> ArmMeans:
    """Collect all that an interval on any scale needs."""
    sample, outcome, draws = design.sample, design.sample.outcome, fit.replicates.estimates
    cells = intervals.Cells.of_rows(sample.groups, sample.treatment.values, weights)
    if outcome.event is not None:
        swap = bool(sample.treatment.values[0])  # so that relabelled arms only swap their draws
        draws = intervals.with_prior_events(draws, cells, request.seed, swap=swap)
    draws = draws[usable]
    if sample.clusters is None:
        rows = int(np.count_nonzero(sample.observed_weights))
        augmented = request.estimator == "aipw"
        factor = intervals.small_sample_factor(fit, rows, design.basis.sizes, augmented=augmented)
        # A plain resample may lose a heavy row, as a jackknife does, and so needs no t interval.
        of_groups, quantiles = [np.inf] * len(cells.totals), fit.dirichlet
    else:
        factor, quantiles = 1.0, False
        of_groups = [sample.clusters.degrees(group) for group in sample.groups]
    return ArmMeans(
        centre=draws.mean(axis=0) if fit.means is None else fit.means,
        draws=draws,
        sd_factor=factor,
        degrees=cells.satterthwaite if quantiles else partial(intervals.design_degrees, of_groups),
        quantiles=quantiles,
        origin=outcome.origin,
        unit=outcome.unit,
        binary=outcome.event is not None,
        n_rows=len(weights),
    )
