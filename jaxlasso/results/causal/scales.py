"""From draws of each arm's mean to effects on the user's scale."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from jaxlasso.arrays import Floats
from jaxlasso.results.estimates import Estimates
from jaxlasso.results.monte_carlo import Controls, moments

# VanderWeele and Ding's log risk ratio for a difference of one SD.
LOG_RISK_RATIO_PER_SD = 0.91


class ArmMeans(NamedTuple):
    """The standardised mean outcome by (group, arm), where the first group is everybody."""

    centre: Floats
    exact_centre: bool  # whether it is the whole sample's, and not the draws' mean
    draws: Floats  # (draws, groups, 2)
    controls: Callable[[Floats], Controls] | None  # for quantities with these gradients
    sd_factor: float  # turns the draws' SD into a standard error
    degrees: Callable[[Floats], Floats]  # of quantities with (quantities, groups, 2) gradients
    quantiles: bool  # whether an interval has the draws' shape
    origin: float  # a mean m is ``origin + unit * m`` in the user's unit
    unit: float
    binary: bool
    n_rows: int


class Comparisons(NamedTuple):
    """Everything that is estimated from the arms' means."""

    effect: Estimates
    difference: Estimates  # in the standardised outcome
    risk_ratio: Estimates  # for the E-value
    means: Estimates
    subgroups: Estimates
    contrasts: Estimates


class Link(NamedTuple):
    """A transformation of the standardised means, and its derivative."""

    apply: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    logarithmic: bool


def compare_arms(
    means: ArmMeans, scale: str, arms: tuple[str, str], levels: list[str]
) -> Comparisons:
    """Estimate the effect, the arms' means, and the subgroups' effects and contrasts."""

    def combine(link: Link, labels: list[str], coefficients: Floats) -> Estimates:
        """Take (quantities, groups, 2) linear combinations of the transformed means."""
        draws = np.tensordot(link.apply(means.draws), coefficients, ((1, 2), (1, 2)))
        centre = np.tensordot(coefficients, link.apply(means.centre), 2)
        gradients = coefficients * link.slope(means.centre)
        controls = None if means.controls is None else means.controls(gradients)
        law = moments(draws, controls, quantiles=means.quantiles)
        law.errors[0] *= not means.exact_centre
        interval = means.sd_factor * law.sd, draws, means.degrees(gradients), means.quantiles
        return Estimates(labels, centre, *interval, law, link.logarithmic)

    cells = np.eye(means.centre.size).reshape(-1, *means.centre.shape)
    effects = cells[1::2] - cells[::2]
    first, second = np.array([*combinations(range(len(levels)), 2)], int).reshape(-1, 2).T
    pairs = [f"{levels[j]} against {levels[i]}" for i, j in zip(first, second, strict=True)]
    of_means, of_effects = _links(means, scale)
    arm_means = combine(of_means, [*arms] * len(effects), cells)
    if means.binary:
        arm_means = arm_means._replace(limits=tuple(of_means.apply(np.array([0.0, 1.0]))))
    return Comparisons(
        effect=combine(of_effects, ["effect"], effects[:1]),
        difference=combine(Link(np.array, np.ones_like, False), ["difference"], effects[:1]),
        risk_ratio=combine(_risk_link(means), ["risk ratio"], effects[:1]),
        means=arm_means,
        subgroups=combine(of_effects, levels, effects[1:]),
        contrasts=combine(of_effects, pairs, effects[1 + second] - effects[1 + first]),
    )


def _links(means: ArmMeans, scale: str) -> tuple[Link, Link]:
    """Choose the scale of the arms' means, and that on which they are compared."""
    origin, unit = means.origin, means.unit
    natural = Link(lambda m: origin + unit * m, lambda m: unit + 0 * m, scale == "geometric_ratio")
    difference, offset = natural._replace(apply=lambda m: unit * m), origin / unit
    return natural, {
        "difference": difference,
        "geometric_ratio": difference,  # of logarithms
        "ratio": Link(lambda m: np.log(offset + m), lambda m: 1 / (offset + m), True),
        "odds_ratio": Link(lambda m: np.log(m / (1 - m)), lambda m: 1 / (m * (1 - m)), True),
    }[scale]


def _risk_link(means: ArmMeans) -> Link:
    """Choose the scale whose differences are the log risk ratio that an E-value needs."""
    if not means.binary:
        return Link(lambda m: LOG_RISK_RATIO_PER_SD * m, np.ones_like, True)
    least = 0.5 / means.n_rows  # half an event
    return Link(lambda m: np.log(np.maximum(m, least)), lambda m: 1 / np.maximum(m, least), True)
