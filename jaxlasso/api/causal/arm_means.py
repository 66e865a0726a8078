"""Drawing the arms' means until they are precise enough, and the rule for their intervals."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from jaxlasso.api.causal.request import Request
from jaxlasso.api.running import failure_warnings
from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.causal.design import Design
from jaxlasso.methods.causal import intervals
from jaxlasso.methods.causal.replicates import CausalFit, Cumulants, Drawn
from jaxlasso.results.causal.scales import ArmMeans, Comparisons, compare_arms
from jaxlasso.results.monte_carlo import Controls, moments
from jaxlasso.tuning import FEWEST_DRAWS, PLAIN_DRAWS

# A mean worth less than this many events is the rounding error of a resample that has none.
LEAST_EVENTS = 0.01
DRAWS_STEP = 64  # the precision is judged at multiples of this


class Resampled(NamedTuple):
    """What the draws give."""

    estimates: Comparisons
    inclusion: Floats  # the share of them that kept each term
    failed: int
    warnings: list[str]


def resample(design: Design, fit: CausalFit, request: Request, weights: Floats) -> Resampled:
    """Make the draws asked for, or as few as are worth ``PLAIN_DRAWS``, given the final weights."""
    sample = design.sample
    cells = intervals.Cells.of_rows(sample.groups, sample.treatment.values, weights)
    cumulants = fit.cumulants
    count = request.most_draws if cumulants is None else FEWEST_DRAWS
    needs_events = request.scale == "ratio" and sample.outcome.event is None
    while True:
        drawn = fit.draw(count)
        drawn = drawn._replace(kept=drawn.kept[:, : len(design.basis.sizes)])
        usable = _usable(design, drawn.means, needs_events)
        warnings = failure_warnings(usable, "an arm or its events" if needs_events else "an arm")
        means = _collect(design, fit, request, cells, drawn, usable, cumulants)
        estimates = compare_arms(means, request.scale, sample.treatment.labels, [*sample.subgroups])
        # The draws that succeed are a biased sample of the control variates.
        worth = _least_worth(estimates) if usable.all() else 1
        if cumulants is None or worth >= PLAIN_DRAWS:
            inclusion = drawn.kept[usable].mean(axis=0)
            return Resampled(estimates, inclusion, int((~usable).sum()), warnings)
        # A few draws may overstate the need, so at most double them.
        needed = count * PLAIN_DRAWS / worth
        count = DRAWS_STEP * math.ceil(min(needed, 2 * count) / DRAWS_STEP)
        if count >= PLAIN_DRAWS or not usable.all():
            count, cumulants = PLAIN_DRAWS, None


def _least_worth(estimates: Comparisons) -> float:
    return min(part.moments.worth.min(initial=np.inf) for part in estimates)


def _usable(design: Design, means: Floats, needs_events: bool) -> Flags:
    """Flag the replicates whose every mean exists on the scale asked for."""
    usable, outcome = np.isfinite(means), design.sample.outcome
    if needs_events:
        usable &= outcome.origin / outcome.unit + means > LEAST_EVENTS / len(outcome.values)
    return np.asarray(usable.all(axis=(1, 2)))


def _collect(
    design: Design,
    fit: CausalFit,
    request: Request,
    cells: intervals.Cells,
    drawn: Drawn,
    usable: Flags,
    cumulants: Cumulants | None,
) -> ArmMeans:
    """Collect all that an interval on any scale needs."""
    sample, outcome, draws = design.sample, design.sample.outcome, drawn.means
    if outcome.event is not None:
        swap = bool(sample.treatment.values[0])  # so that relabelled arms only swap their draws
        draws = intervals.with_prior_events(draws, cells, request.seed, swap=swap)
    if sample.clusters is None:
        rows, sizes = int(np.count_nonzero(sample.observed_weights)), design.basis.sizes
        augmented = request.estimator == "aipw"
        factor = intervals.small_sample_factor(fit, drawn.kept, rows, sizes, augmented=augmented)
        # A plain resample may lose a heavy row, as a jackknife does, and so needs no t interval.
        of_groups, quantiles = [np.inf] * len(cells.totals), fit.dirichlet
    else:
        factor, quantiles = 1.0, False
        of_groups = [sample.clusters.degrees(group) for group in sample.groups]
    draws, centre = draws[usable], fit.means
    controls = None if cumulants is None else partial(_controls, drawn.controls[usable], cumulants)
    if centre is None:
        each = None if controls is None else controls(np.eye(draws[0].size))
        law = moments(draws.reshape(len(draws), -1), each, quantiles=quantiles)
        centre = law.mean.reshape(draws.shape[1:])
    return ArmMeans(
        centre=centre,
        exact_centre=fit.means is not None,
        draws=draws,
        controls=controls,
        sd_factor=factor,
        degrees=cells.satterthwaite if quantiles else partial(intervals.design_degrees, of_groups),
        quantiles=quantiles,
        origin=outcome.origin,
        unit=outcome.unit,
        binary=outcome.event is not None,
        n_rows=len(sample.rows),
    )


def _controls(of_means: Floats, cumulants: Cumulants, gradients: Floats) -> Controls:
    """Combine the means' control variates as the quantities combine the means."""
    flat = gradients.reshape(len(gradients), len(cumulants.second))
    return Controls(
        values=of_means.reshape(len(of_means), -1) @ flat.T,
        variance=np.einsum("ij,qi,qj->q", cumulants.second, flat, flat),
        third=np.einsum("ijk,qi,qj,qk->q", cumulants.third, flat, flat, flat),
    )
