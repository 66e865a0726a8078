"""Drawing the arms' means until they are precise enough, and comparing them on every scale."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from jaxlasso.api.causal.request import Estimation
from jaxlasso.api.causal.scale_faults import scale_faults
from jaxlasso.api.running import failure_warnings
from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.causal.design import Design, StudyRows
from jaxlasso.methods.causal import intervals
from jaxlasso.methods.causal.replicates import CausalFit, Cumulants, Drawn
from jaxlasso.results.causal.scales import ArmMeans, OnScale, Scales, compare_arms
from jaxlasso.results.causal.uncertainty import PublishedReplicates, RandomDraws, Uncertainty
from jaxlasso.results.monte_carlo import Controls, moments
from jaxlasso.tuning import FEWEST_DRAWS, PLAIN_DRAWS

# A mean worth less than this many events is the rounding error of a resample that has none.
LEAST_EVENTS = 0.01
DRAWS_STEP = 64  # the precision is judged at multiples of this

# Which replicates to use -> the means that they give
Collect = Callable[[Flags], ArmMeans]


class Resampled(NamedTuple):
    """What the draws give."""

    scales: Scales
    inclusion: Floats  # the share of them that kept each term
    controlled: bool = False  # whether they had control variates


def resample(design: Design, fit: CausalFit, estimation: Estimation, weights: Floats) -> Resampled:
    """Make the draws asked for, or as few as are worth ``PLAIN_DRAWS``, given the final weights.

    Every scale counts, so the draws do not depend on which was asked for.
    """
    sample = design.sample
    if sample.replicates is not None:
        drawn = fit.draw(1 + len(sample.replicates.factors))
        scales = compare_replicates(sample, estimation.scale, drawn.means)
        return _resampled(design, estimation, scales, drawn)
    cells = intervals.Cells.of_rows(sample.groups, sample.treatment.values, weights)
    cumulants = fit.cumulants
    count = estimation.most_draws if cumulants is None else FEWEST_DRAWS
    while True:
        drawn = fit.draw(count)
        if sample.outcome.event is not None:
            swap = bool(sample.treatment.values[0])  # so that relabelled arms only swap their draws
            risks = intervals.with_prior_events(drawn.means, cells, estimation.seed, swap=swap)
            drawn = drawn._replace(means=risks)
        collect = partial(_collect, design, fit, estimation, cells, drawn, cumulants)
        scales = _on_every_scale(sample, estimation.scale, drawn.means, collect)
        resampled, worth = _resampled(design, estimation, scales, drawn), _least_worth(scales)
        if cumulants is None or worth >= PLAIN_DRAWS:
            return resampled._replace(controlled=cumulants is not None)
        # A few draws may overstate the need, so at most double them.
        needed = min(count * PLAIN_DRAWS / worth, 2 * count) if worth else PLAIN_DRAWS
        count = DRAWS_STEP * math.ceil(needed / DRAWS_STEP)
        if count >= PLAIN_DRAWS:
            count, cumulants = PLAIN_DRAWS, None


def compare_replicates(sample: StudyRows, asked: str, means: Floats) -> Scales:
    """Compare the arms, given their means in the sample and then in each published replicate."""
    published = sample.replicates
    assert published is not None
    centre, draws = means[0], means[1:]
    degrees = partial(intervals.design_degrees, [*map(published.degrees, sample.groups)])

    def collect(usable: Flags) -> ArmMeans:
        coefficients = published.coefficients[usable]
        coefficients *= published.coefficients.sum() / coefficients.sum()  # to stand for the failed
        uncertainty = PublishedReplicates(draws[usable], coefficients, published.mse)
        return arm_means(sample, centre, uncertainty, degrees)

    return _on_every_scale(sample, asked, draws, collect)


def arm_means(
    sample: StudyRows, centre: Floats, uncertainty: Uncertainty, degrees: Callable[[Floats], Floats]
) -> ArmMeans:
    """Add what puts the means back in the outcome's unit."""
    outcome, n_rows = sample.outcome, len(sample.rows)
    binary = outcome.event is not None
    return ArmMeans(centre, uncertainty, degrees, outcome.origin, outcome.unit, binary, n_rows)


def _resampled(design: Design, estimation: Estimation, scales: Scales, drawn: Drawn) -> Resampled:
    if isinstance(fault := scales[estimation.scale], str):
        raise ValueError(fault)
    finite = np.isfinite(drawn.means).all(axis=(1, 2))
    return Resampled(scales, drawn.kept[finite, : len(design.basis.sizes)].mean(axis=0))


def _on_every_scale(sample: StudyRows, asked: str, draws: Floats, collect: Collect) -> Scales:
    return {
        scale: fault or _on_scale(sample, scale, draws, collect)
        for scale, fault in scale_faults(sample, asked).items()
    }


def _on_scale(sample: StudyRows, scale: str, draws: Floats, collect: Collect) -> OnScale | str:
    usable = _exist(sample, scale, draws)
    lost = "an arm" if (usable == _exist(sample, "difference", draws)).all() else "an arm's events"
    try:
        warnings = failure_warnings(usable, lost)
    except ValueError as error:
        return str(error)
    means = collect(usable)
    if not _exist(sample, scale, means.centre):
        return f'An arm\'s mean is estimated at its bound, so `scale="{scale}"` does not apply.'
    estimates = compare_arms(means, scale, [by for by, _ in sample.subgroups])
    return OnScale(estimates, int((~usable).sum()), warnings)


def _exist(sample: StudyRows, scale: str, means: Floats) -> Flags:
    """Flag the (..., groups, 2) means that can all be put on a scale."""
    outcome, exist = sample.outcome, np.isfinite(means)
    # A risk's random draws have prior events, and so are never at a bound.
    has_prior = outcome.event is not None and sample.replicates is None
    least = 0 if has_prior else LEAST_EVENTS / len(sample.rows)
    if scale in ("ratio", "odds_ratio"):
        exist &= outcome.origin / outcome.unit + means > least
    if scale == "odds_ratio":
        exist &= 1 - means > least
    return np.asarray(exist.all(axis=(-2, -1)))


def _least_worth(scales: Scales) -> float:
    found = [own for own in scales.values() if isinstance(own, OnScale)]
    if any(own.failed for own in found):
        return 0  # the draws that succeed are a biased sample of the control variates
    return min(part.moments.worth.min(initial=np.inf) for own in found for part in own.estimates)


def _collect(
    design: Design,
    fit: CausalFit,
    estimation: Estimation,
    cells: intervals.Cells,
    drawn: Drawn,
    cumulants: Cumulants | None,
    usable: Flags,
) -> ArmMeans:
    """Collect all that an interval from random draws needs."""
    sample, sizes = design.sample, design.basis.sizes
    if sample.clusters is None:
        rows, kept = int(np.count_nonzero(sample.observed_weights)), drawn.kept[:, : len(sizes)]
        augmented = estimation.estimator == "aipw"
        factor = intervals.small_sample_factor(fit, kept, rows, sizes, augmented=augmented)
        # A plain resample may lose a heavy row, as a jackknife does, and so needs no t interval.
        of_groups, quantiles = [np.inf] * len(cells.totals), fit.dirichlet
    else:
        factor, quantiles = sample.clusters.sd_factor, False
        of_groups = [*map(sample.clusters.degrees, sample.groups)]
    draws, centre = drawn.means[usable], fit.means
    controls = None if cumulants is None else partial(_controls, drawn.controls[usable], cumulants)
    if centre is None:
        each = None if controls is None else controls(np.eye(draws[0].size))
        law = moments(draws.reshape(len(draws), -1), each, quantiles=quantiles)
        centre = law.mean.reshape(draws.shape[1:])
    uncertainty = RandomDraws(draws, controls, factor, quantiles, fit.means is not None)
    degrees = cells.satterthwaite if quantiles else partial(intervals.design_degrees, of_groups)
    return arm_means(sample, centre, uncertainty, degrees)


def _controls(of_means: Floats, cumulants: Cumulants, gradients: Floats) -> Controls:
    """Combine the means' control variates as the quantities combine the means."""
    flat = gradients.reshape(len(gradients), len(cumulants.second))
    return Controls(
        values=of_means.reshape(len(of_means), -1) @ flat.T,
        variance=np.einsum("qi,qi->q", flat @ cumulants.second, flat),
        third=np.einsum("qjk,qj,qk->q", np.tensordot(flat, cumulants.third, 1), flat, flat),
    )
