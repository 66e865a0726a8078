"""From each arm's mean to effects on the user's scale."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from jaxlasso.arrays import Floats
from jaxlasso.results.causal.uncertainty import Quantities, Uncertainty
from jaxlasso.results.estimates import Estimates

# VanderWeele and Ding's log risk ratio for a difference of one SD.
LOG_RISK_RATIO_PER_SD = 0.91
UNBOUNDED = (-math.inf, math.inf)


class ArmMeans(NamedTuple):
    """The standardised mean outcome by (group, arm), where the first group is everybody."""

    centre: Floats
    uncertainty: Uncertainty
    degrees: Callable[[Floats], Floats]  # of quantities with (quantities, groups, 2) gradients
    origin: float  # a mean m is ``origin + unit * m`` in the user's unit
    unit: float
    bounds: tuple[float, float]  # of a standardised mean
    n_rows: int


class Comparisons(NamedTuple):
    """Everything that is estimated from the arms' means."""

    effect: Estimates
    difference: Estimates  # in the standardised outcome
    risk_ratio: Estimates  # for the E-value
    means: Estimates
    subgroups: Estimates
    contrasts: Estimates


class OnScale(NamedTuple):
    """The estimates on one scale, from the replicates that have them."""

    estimates: Comparisons
    failed: int
    warnings: list[str]


# Each scale's estimates, or the reason that it has none.
Scales = dict[str, OnScale | str]


class Link(NamedTuple):
    """A transformation of the standardised means, and its derivative."""

    apply: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    logarithmic: bool


def compare_arms(
    means: ArmMeans, scale: str, modifiers: list[str], risks: ArmMeans | None = None
) -> Comparisons:
    """Estimate the effect, the arms' means, and the subgroups' effects and contrasts.

    ``modifiers`` has each subgroup's. The ``risks`` go with another summary of a time to event.
    """

    def combine(link: Link, coefficients: Floats) -> Estimates:
        """Take (quantities, groups, 2) linear combinations of the transformed means."""

        def of(values: Floats) -> Floats:
            return np.tensordot(link.apply(values), coefficients, ((-2, -1), (1, 2)))

        centre, gradients = of(means.centre), coefficients * link.slope(means.centre)
        std_error, draws, law, quantiles = means.uncertainty.spread(
            Quantities(of, centre, gradients)
        )
        degrees = means.degrees(gradients)
        return Estimates(centre, std_error, draws, degrees, quantiles, law, link.logarithmic)

    cells = np.eye(means.centre.size).reshape(-1, *means.centre.shape)
    effects = cells[1::2] - cells[::2]
    first, second = np.array(pairs(modifiers), int).reshape(-1, 2).T
    of_means, of_effects = _links(means, scale)
    arm_means = combine(of_means, cells)
    arm_means = arm_means._replace(limits=tuple(of_means.apply(np.array(means.bounds))))
    found = Comparisons(
        effect=combine(of_effects, effects[:1]),
        difference=combine(Link(np.array, np.ones_like, False), effects[:1]),
        risk_ratio=combine(_risk_link(means), effects[:1]),
        means=arm_means,
        subgroups=combine(of_effects, effects[1:]),
        contrasts=combine(of_effects, effects[1 + second] - effects[1 + first]),
    )
    if risks is None:
        return found
    of_risks = compare_arms(risks, "difference", modifiers)
    found = found._replace(difference=of_risks.difference, risk_ratio=of_risks.risk_ratio)
    # A hazard ratio compares no two numbers, so the arms show their risks.
    return found._replace(means=of_risks.means) if scale == "hazard_ratio" else found


def pairs(modifiers: list[str]) -> list[tuple[int, int]]:
    """List the subgroups that are contrasted: every two of one modifier."""
    every = combinations(range(len(modifiers)), 2)
    return [(first, second) for first, second in every if modifiers[first] == modifiers[second]]


def _links(means: ArmMeans, scale: str) -> tuple[Link, Link]:
    """Choose the scale of the arms' means, and that on which they are compared."""
    origin, unit = means.origin, means.unit
    of_logarithms = scale in ("geometric_ratio", "hazard_ratio")
    natural = Link(lambda m: origin + unit * m, lambda m: unit + 0 * m, of_logarithms)
    difference, offset = natural._replace(apply=lambda m: unit * m), origin / unit
    return natural, {
        "difference": difference,
        "rmst": difference,
        "geometric_ratio": difference,
        "hazard_ratio": difference,
        "ratio": Link(lambda m: np.log(offset + m), lambda m: 1 / (offset + m), True),
        "odds_ratio": Link(lambda m: np.log(m / (1 - m)), lambda m: 1 / (m * (1 - m)), True),
    }[scale]


def _risk_link(means: ArmMeans) -> Link:
    """Choose the scale whose differences are the log risk ratio that an E-value needs."""
    if means.bounds == UNBOUNDED:
        return Link(lambda m: LOG_RISK_RATIO_PER_SD * m, np.ones_like, True)
    least = 0.5 / means.n_rows  # half an event
    return Link(lambda m: np.log(np.maximum(m, least)), lambda m: 1 / np.maximum(m, least), True)
