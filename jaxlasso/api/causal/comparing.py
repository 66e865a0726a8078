"""Comparing the arms on every scale, from the replicates that each scale can use."""

import math
from collections.abc import Callable

import numpy as np

from jaxlasso.api.causal.scale_faults import scale_faults
from jaxlasso.api.running import failure_warnings
from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.causal.design import StudyRows
from jaxlasso.outcomes import PLACE_OF_SCALE
from jaxlasso.results.causal.scales import UNBOUNDED, ArmMeans, OnScale, Scales, compare_arms
from jaxlasso.results.causal.uncertainty import Uncertainty

# A mean worth less than this many events is the rounding error of a resample that has none.
LEAST_EVENTS = 0.01

# (which replicates to use, a place among a method's results) -> what they say of that result
Collect = Callable[[Flags, int], ArmMeans]


def arm_means(
    sample: StudyRows,
    place: int,
    centre: Floats,
    uncertainty: Uncertainty,
    degrees: Callable[[Floats], Floats],
) -> ArmMeans:
    """Add what puts a result back in the user's unit."""
    outcome, n_rows = sample.outcome, len(sample.rows)
    unit, bounds = outcome.unit, UNBOUNDED
    if place == PLACE_OF_SCALE["rmst"]:
        assert outcome.period is not None
        unit, bounds = outcome.period.horizon, (0, 1)
    elif place == 0 and outcome.event is not None:
        bounds = (0, 1)
    elif outcome.quantity == "rate":
        bounds = (0, math.inf)
    return ArmMeans(centre, uncertainty, degrees, outcome.origin, unit, bounds, n_rows)


def on_every_scale(sample: StudyRows, asked: str, draws: Floats, collect: Collect) -> Scales:
    """Compare the arms, given their (replicates, results, groups, 2) draws, if there are any."""
    return {
        scale: fault or _on_scale(sample, scale, draws, collect)
        for scale, fault in scale_faults(sample, asked).items()
    }


def _on_scale(sample: StudyRows, scale: str, draws: Floats, collect: Collect) -> OnScale | str:
    place, finite = PLACE_OF_SCALE.get(scale, 0), _exist(sample, "difference", draws[:, 0])
    usable = _exist(sample, scale, draws[:, place])
    try:
        warnings = failure_warnings(
            usable, "an arm" if (usable == finite).all() else "an arm's events"
        )
    except ValueError as error:
        return str(error)
    means, modifiers = collect(usable, place), [by for by, _ in sample.subgroups]
    if not _exist(sample, scale, means.centre):
        return f'An arm\'s mean is estimated at its bound, so `scale="{scale}"` does not apply.'
    risks = collect(usable, 0) if place else None
    return OnScale(compare_arms(means, scale, modifiers, risks), int((~usable).sum()), warnings)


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
