"""From draws of each arm's mean to effects on the user's scale."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxlasso.api.causal.request import Request, Scale
from jaxlasso.arrays import Floats
from jaxlasso.data.causal.design import Design, StudyRows
from jaxlasso.methods.causal.replicates import CausalFit
from jaxlasso.results.estimates import Estimates
from jaxlasso.tuning import PRIOR_EVENTS

# VanderWeele and Ding's log risk ratio for a difference of one SD.
LOG_RISK_RATIO_PER_SD = 0.91
# A mean worth less than this many events is the rounding error of a resample that has none.
LEAST_EVENTS = 0.01


class Link(NamedTuple):
    """A transformation of the standardised means, and its derivative."""

    apply: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    logarithmic: bool


def with_prior_events(sample: StudyRows, fit: CausalFit, weights: Floats, seed: int) -> CausalFit:
    """Add Jeffreys' prior to each draw of a risk, as half a row with the event and half without.

    Resampling alone cannot imagine an event among heavy rows that had none. These two rows get
    Dirichlet weights too, and count as one of an arm's effective rows does.
    """
    if sample.outcome.event is None:
        return fit
    totals, squares = _sums_of_powers(sample, weights, 1, 2)
    sizes, risks = totals**2 / squares, np.clip(fit.replicates.estimates, 0, 1)
    prior = np.random.default_rng(seed).gamma(PRIOR_EVENTS, size=(*risks.shape, 2))
    if sample.treatment.values[0]:  # so that swapping the arms' labels only swaps their draws
        prior = prior[:, :, ::-1]
    risks = (sizes * risks + prior[..., 0]) / (sizes + prior.sum(axis=-1))
    return fit._replace(replicates=fit.replicates._replace(estimates=risks))


def usable_draws(sample: StudyRows, fit: CausalFit, scale: Scale) -> NDArray[np.bool_]:
    """Flag the replicates whose every mean exists on this scale."""
    means = fit.replicates.estimates
    usable = np.isfinite(means)
    if scale == "ratio" and sample.outcome.event is None:
        least = LEAST_EVENTS / len(sample.rows)
        usable &= sample.outcome.origin / sample.outcome.unit + means > least
    return np.asarray(usable.all(axis=(1, 2)))


def estimate(
    design: Design, fit: CausalFit, weights: Floats, request: Request, usable: NDArray[np.bool_]
) -> dict[str, Estimates]:
    """Estimate the effect, the arms' means, the subgroups' effects and their contrasts."""
    sample = design.sample
    draws = fit.replicates.estimates[usable]
    means = draws.mean(axis=0) if fit.means is None else fit.means
    quantiles = sample.clusters is None and fit.dirichlet
    correction = _small_sample_factor(design, fit, augmented=request.estimator == "aipw")
    degrees = _degrees(sample, weights, fit.dirichlet)

    def combine(link: Link, labels: list[str], coefficients: Floats) -> Estimates:
        """Take (quantities, groups, 2) linear combinations of the transformed means."""
        drawn = np.tensordot(link.apply(draws), coefficients, ((1, 2), (1, 2)))
        std_error = correction * drawn.std(axis=0, ddof=1)
        gradients = coefficients * link.slope(means)
        centre = np.tensordot(coefficients, link.apply(means), 2)
        return Estimates(
            labels, centre, std_error, drawn, degrees(gradients), quantiles, link.logarithmic
        )

    arms = np.eye(means.size).reshape(-1, *means.shape)
    effects, levels = arms[1::2] - arms[::2], list(sample.subgroups)
    first, second = np.array([*combinations(range(len(levels)), 2)], int).reshape(-1, 2).T
    pairs = [f"{levels[j]} against {levels[i]}" for i, j in zip(first, second, strict=True)]
    of_means, of_effects = _links(sample, request.scale)
    arm_means = combine(of_means, [*sample.treatment.labels] * len(means), arms)
    if sample.outcome.event is not None:
        arm_means = arm_means._replace(limits=tuple(of_means.apply(np.array([0.0, 1.0]))))
    return {
        "effect": combine(of_effects, ["effect"], effects[:1]),
        "difference": combine(Link(np.array, np.ones_like, False), ["difference"], effects[:1]),
        "risk_ratio": combine(_risk_link(sample), ["risk ratio"], effects[:1]),
        "means": arm_means,
        "subgroups": combine(of_effects, levels, effects[1:]),
        "contrasts": combine(of_effects, pairs, effects[1 + second] - effects[1 + first]),
    }


def _links(sample: StudyRows, scale: Scale) -> tuple[Link, Link]:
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


def _risk_link(sample: StudyRows) -> Link:
    """Choose the scale whose differences are the log risk ratio that an E-value needs."""
    if sample.outcome.event is None:
        return Link(lambda m: LOG_RISK_RATIO_PER_SD * m, np.ones_like, True)
    least = 0.5 / len(sample.rows)  # half an event
    return Link(lambda m: np.log(np.maximum(m, least)), lambda m: 1 / np.maximum(m, least), True)


def _degrees(sample: StudyRows, weights: Floats, dirichlet: bool) -> Callable[[Floats], Floats]:
    """Count the degrees of freedom of quantities with (quantities, groups, 2) gradients.

    Those of a survey are its design's. Otherwise they are Satterthwaite's for a weighted sum of
    rows of equal variance: the number of rows if the weights are equal, and few if some dominate.
    """
    if sample.clusters is not None:
        own = [sample.clusters.degrees(rows) for rows in _groups(sample)]
        return lambda gradients: np.where(gradients.any(axis=2), own, np.inf).min(axis=1)
    if not dirichlet:  # a resample may lose a heavy row, as a jackknife does, and so allows for it
        return lambda gradients: np.full(len(gradients), np.inf)
    totals, squares, fourths = _sums_of_powers(sample, weights, 1, 2, 4)

    def satterthwaite(gradients: Floats) -> Floats:
        shares = gradients / totals
        return np.tensordot(shares**2, squares, 2) ** 2 / np.tensordot(shares**4, fourths, 2)

    return satterthwaite


def _groups(sample: StudyRows) -> NDArray[np.bool_]:
    return np.array([np.ones(len(sample.rows), bool), *sample.subgroups.values()])


def _sums_of_powers(sample: StudyRows, weights: Floats, *powers: int) -> list[Floats]:
    """Sum each power of the weights by group and arm."""
    by_arm = weights * (sample.treatment.values == np.arange(2)[:, None])
    return [_groups(sample) @ by_arm.T**power for power in powers]


def _small_sample_factor(design: Design, fit: CausalFit, *, augmented: bool) -> float:
    """Correct the draws' SD for the number of coefficients fitted."""
    if design.sample.clusters is not None:
        return 1.0
    rows, sizes = (
        np.count_nonzero(design.sample.observed_weights),
        [1, *design.basis.terms.values()],
    )
    if fit.dirichlet:
        # A fit absorbs part of the residuals, which weights that drop no row cannot see.
        return float(np.sqrt(rows / (rows - 1 - np.dot(fit.model.kept, sizes))))
    # A resample repeats rows, so each of its models overfits more than the sample's own does.
    models = 3 if augmented else 1  # the propensity's, and each arm's outcome's
    return float(np.sqrt(rows / (rows + models * fit.replicates.details.mean(axis=0) @ sizes)))
