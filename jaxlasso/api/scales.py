"""From draws of each arm's mean to effects on the user's scale."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxlasso.api.request import Scale
from jaxlasso.core.resampling import smoothed_std_error
from jaxlasso.data.basis import Floats
from jaxlasso.data.design import Sample
from jaxlasso.methods.draws import Fit
from jaxlasso.results.estimates import Estimates

# VanderWeele and Ding's log risk ratio for a difference of one SD.
LOG_RISK_RATIO_PER_SD = 0.91
# A mean worth less than this many events is the rounding error of a resample that has none.
LEAST_EVENTS = 0.01


class Link(NamedTuple):
    """A transformation of the standardised means, and its derivative."""

    apply: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    logarithmic: bool


def usable_draws(sample: Sample, fit: Fit, scale: Scale) -> NDArray[np.bool_]:
    """Flag the replicates whose every mean exists on this scale."""
    means, least = _draws(sample, fit, scale), LEAST_EVENTS / len(sample.rows)
    usable = np.isfinite(means)
    if scale in ("ratio", "odds_ratio"):
        usable &= sample.outcome.origin / sample.outcome.unit + means > least
    if scale == "odds_ratio":
        usable &= means < 1 - least
    return np.asarray(usable.all(axis=(1, 2)))


def estimate(
    sample: Sample, fit: Fit, scale: Scale, usable: NDArray[np.bool_]
) -> dict[str, Estimates]:
    """Estimate the effect, the arms' means, the subgroups' effects and their contrasts."""
    draws = _draws(sample, fit, scale)[usable]
    means = draws.mean(axis=0) if fit.means is None else fit.means
    degrees = _degrees(sample)
    quantiles = sample.clusters is None and not fit.smoothed

    def combine(link: Link, labels: list[str], coefficients: Floats) -> Estimates:
        """Take (quantities, groups, 2) linear combinations of the transformed means."""
        drawn = np.tensordot(link.apply(draws), coefficients, ((1, 2), (1, 2)))
        std_error = drawn.std(axis=0, ddof=1)
        if fit.smoothed:
            std_error *= [_smoothing(fit, row * link.slope(means)) for row in coefficients]
        fewest = np.where(coefficients.any(axis=2), degrees, np.inf).min(axis=1)
        centre = np.tensordot(coefficients, link.apply(means), 2)
        return Estimates(
            labels, centre, std_error, drawn, None if quantiles else fewest, link.logarithmic
        )

    arms = np.eye(means.size).reshape(-1, *means.shape)
    effects, levels = arms[1::2] - arms[::2], list(sample.subgroups)
    first, second = np.array([*combinations(range(len(levels)), 2)], int).reshape(-1, 2).T
    pairs = [f"{levels[j]} against {levels[i]}" for i, j in zip(first, second, strict=True)]
    of_means, of_effects = _links(sample, scale)
    arm_means = combine(of_means, [*sample.treatment.labels] * len(means), arms)
    if sample.outcome.event is not None:
        arm_means = arm_means._replace(limits=tuple(of_means.apply(np.array([0.0, 1.0]))))
    return {
        "effect": combine(of_effects, ["effect"], effects[:1]),
        "risk_ratio": combine(_risk_link(sample), ["risk ratio"], effects[:1]),
        "means": arm_means,
        "subgroups": combine(of_effects, levels, effects[1:]),
        "contrasts": combine(of_effects, pairs, effects[1 + second] - effects[1 + first]),
    }


def _draws(sample: Sample, fit: Fit, scale: Scale) -> Floats:
    """Give a subgroup's arm at least half an event, so that one sparse cell fails no replicate."""
    draws = fit.replicates.estimates.copy()
    if sample.outcome.event is not None and scale != "difference":
        for group, rows in enumerate(sample.subgroups.values(), 1):
            half = 0.5 / np.bincount(sample.treatment.values[rows].astype(int))
            draws[:, group] = np.clip(draws[:, group], half, 1 - half)
    return draws


def _links(sample: Sample, scale: Scale) -> tuple[Link, Link]:
    """Choose the scale of the arms' means, and that on which they are compared."""
    origin, unit = sample.outcome.origin, sample.outcome.unit
    natural = Link(lambda m: origin + unit * m, lambda m: unit + 0 * m, scale == "geometric_ratio")
    if scale == "ratio":
        return natural, Link(
            lambda m: np.log(origin / unit + m), lambda m: 1 / (origin / unit + m), True
        )
    if scale == "odds_ratio":
        return natural, Link(lambda m: np.log(m / (1 - m)), lambda m: 1 / (m * (1 - m)), True)
    return natural, natural._replace(apply=lambda m: unit * m)


def _risk_link(sample: Sample) -> Link:
    """Choose the scale whose differences are the log risk ratio that an E-value needs."""
    if sample.outcome.event is None:
        return Link(lambda m: LOG_RISK_RATIO_PER_SD * m, np.ones_like, True)
    least = 0.5 / len(sample.rows)  # half an event
    return Link(lambda m: np.log(np.maximum(m, least)), lambda m: 1 / np.maximum(m, least), True)


def _degrees(sample: Sample) -> Floats:
    """Count each group's degrees of freedom."""
    groups = [np.ones(len(sample.rows), bool), *sample.subgroups.values()]
    clusters = sample.clusters
    return np.array([np.inf if clusters is None else clusters.degrees(rows) for rows in groups])


def _smoothing(fit: Fit, gradient: Floats) -> float:
    """Find by how much smoothing shrinks the SD of a quantity with this gradient in the means."""
    linear = fit.replicates.combined(gradient)
    plain = np.nanstd(linear.estimates, ddof=1)
    return smoothed_std_error(linear) / plain if plain > 0 else 1.0
