"""Drawing the arms' results until they are precise enough, and comparing them on every scale."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from jaxlasso.api.causal.comparing import Collect, arm_means, on_every_scale
from jaxlasso.api.causal.curves import estimate_curves, with_curves_following
from jaxlasso.api.causal.request import Estimation
from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.causal.design import Design, StudyRows
from jaxlasso.methods.causal import intervals
from jaxlasso.methods.causal.replicates import CausalFit, Cumulants, Drawn
from jaxlasso.results.causal.curves import Curves
from jaxlasso.results.causal.scales import ArmMeans, OnScale, Scales
from jaxlasso.results.causal.uncertainty import PublishedReplicates, RandomDraws
from jaxlasso.results.monte_carlo import Controls, moments
from jaxlasso.tuning import FEWEST_DRAWS, PLAIN_DRAWS

DRAWS_STEP = 64  # the precision is judged at multiples of this


class Resampled(NamedTuple):
    """What the draws give."""

    scales: Scales
    curves: Curves | None
    inclusion: Floats  # the share of them that kept each term
    controlled: bool = False  # whether they had control variates


def resample(design: Design, fit: CausalFit, estimation: Estimation, weights: Floats) -> Resampled:
    """Make the draws asked for, or as few as are worth ``PLAIN_DRAWS``, given the final weights.

    Every scale counts, so the draws do not depend on which was asked for.
    """
    sample = design.sample
    if sample.replicates is not None:
        drawn = fit.draw(1 + len(sample.replicates.factors))
        collect = collect_replicates(sample, drawn.means)
        scales = _compare(sample, estimation, drawn.means[1:], collect)
        curves = estimate_curves(sample, drawn.means[1:], drawn.means[0], collect)
        return Resampled(scales, curves, _inclusion(design, drawn))
    cells = intervals.Cells.of_rows(sample.groups, sample.treatment.values, weights)
    cumulants = fit.cumulants
    count = estimation.most_draws if cumulants is None else FEWEST_DRAWS
    while True:
        drawn = fit.draw(count)
        if sample.outcome.event is not None:
            swap = bool(sample.treatment.values[0])  # so that relabelled arms only swap their draws
            risks = intervals.with_prior_events(
                drawn.means[:, 0], cells, estimation.seed, swap=swap
            )
            drawn = drawn._replace(means=with_curves_following(drawn.means, risks))
        collect = partial(_collect, design, fit, estimation, cells, drawn, cumulants)
        scales = _compare(sample, estimation, drawn.means, collect)
        worth = _least_worth(scales)
        if cumulants is None or worth >= PLAIN_DRAWS:
            curves = estimate_curves(sample, drawn.means, fit.means, collect)
            return Resampled(scales, curves, _inclusion(design, drawn), cumulants is not None)
        # A few draws may overstate the need, so at most double them.
        needed = min(count * PLAIN_DRAWS / worth, 2 * count) if worth else PLAIN_DRAWS
        count = DRAWS_STEP * math.ceil(needed / DRAWS_STEP)
        if count >= PLAIN_DRAWS:
            count, cumulants = PLAIN_DRAWS, None


def collect_replicates(sample: StudyRows, means: Floats) -> Collect:
    """Take the arms' results in the sample, and then in each published replicate."""
    published = sample.replicates
    assert published is not None
    degrees = partial(intervals.design_degrees, [*map(published.degrees, sample.groups)])

    def collect(usable: Flags, place: int) -> ArmMeans:
        coefficients = published.coefficients[usable]
        coefficients *= published.coefficients.sum() / coefficients.sum()  # to stand for the failed
        uncertainty = PublishedReplicates(means[1:, place][usable], coefficients, published.mse)
        return arm_means(sample, place, means[0, place], uncertainty, degrees)

    return collect


def _compare(sample: StudyRows, estimation: Estimation, draws: Floats, collect: Collect) -> Scales:
    scales = on_every_scale(sample, estimation.scale, draws, collect)
    if isinstance(fault := scales[estimation.scale], str):
        raise ValueError(fault)
    return scales


def _inclusion(design: Design, drawn: Drawn) -> Floats:
    finite = np.isfinite(drawn.means[:, 0]).all(axis=(1, 2))
    return np.asarray(drawn.kept[finite, : len(design.basis.sizes)].mean(axis=0))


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
    cumulants: list[Cumulants] | None,
    usable: Flags,
    place: int,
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
    draws, controls = drawn.means[usable, place], None
    if cumulants is not None:
        controls = partial(_controls, drawn.controls[usable, place], cumulants[place])
    if fit.means is not None:
        centre = fit.means[place]
    else:
        each = None if controls is None else controls(np.eye(draws[0].size))
        law = moments(draws.reshape(len(draws), -1), each, quantiles=quantiles)
        centre = law.mean.reshape(draws.shape[1:])
    uncertainty = RandomDraws(draws, controls, factor, quantiles, fit.means is not None)
    degrees = cells.satterthwaite if quantiles else partial(intervals.design_degrees, of_groups)
    return arm_means(sample, place, centre, uncertainty, degrees)


def _controls(of_means: Floats, cumulants: Cumulants, gradients: Floats) -> Controls:
    """Combine the means' control variates as the quantities combine the means."""
    flat = gradients.reshape(len(gradients), len(cumulants.second))
    return Controls(
        values=of_means.reshape(len(of_means), -1) @ flat.T,
        variance=np.einsum("qi,qi->q", flat @ cumulants.second, flat),
        third=np.einsum("qjk,qj,qk->q", np.tensordot(flat, cumulants.third, 1), flat, flat),
    )
