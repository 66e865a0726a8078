"""Each arm's cumulative incidence, weighted or doubly robust, and the marginal hazard ratio."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core.risk_sets import divide
from jaxlasso.core.weighting import Weighted, own_arm
from jaxlasso.methods.causal.outcomes.hazard_models import Censoring, EventHazard
from jaxlasso.methods.causal.outcomes.timeline import Timeline
from jaxlasso.tuning import INTERVALS

NEWTON_STEPS = 4  # from Mantel and Haenszel's ratio, which is close


class Incidence(NamedTuple):
    """Curves by (group, arm), as their steps at each event time."""

    steps: Array  # (2, groups, 2, sets): for the event of interest, and for any event
    followed: Array  # (groups, 2, sets): the weight that would be at risk, had nobody an event

    def log_hazard_ratio(self) -> Array:
        """Fit Cox's model to the events and the risk sets that the curves imply, in each group."""
        of_cause, of_any = self.steps
        surviving = jnp.maximum(1 - jnp.cumsum(of_any, axis=-1) + of_any, 0)
        events, at_risk = (jnp.moveaxis(self.followed * own, 1, 0) for own in (of_cause, surviving))

        def treated_share(log_ratio: Array) -> Array:
            relative = at_risk[1] * jnp.exp(log_ratio)[:, None]
            return divide(relative, at_risk[0] + relative)

        share = treated_share(jnp.zeros(len(self.followed)))
        log_ratio = jnp.log(jnp.vecdot(events[1], 1 - share) / jnp.vecdot(events[0], share))
        for _ in range(NEWTON_STEPS):
            share, total = treated_share(log_ratio), events.sum(axis=0)
            score = jnp.sum(events[1] - total * share, axis=-1)
            log_ratio += score / jnp.vecdot(total, share * (1 - share))
        return log_ratio


def aalen_johansen(
    timeline: Timeline, causes: tuple[Array, ...], weighted: Weighted, censoring: Censoring
) -> Incidence:
    """Weigh the rows for their arm and for censoring. With one cause this is Kaplan-Meier."""
    endings = 3 * weighted.treated + sum(code * own for code, own in enumerate(causes, 1))
    last_weights = weighted.inverse * censoring.stabilised(timeline.last_interval)

    def leaving_in(group: Array) -> Array:
        return timeline.sets.leaving_by(endings, 6, group * last_weights).reshape(2, 3, -1)

    leaving = jax.vmap(leaving_in)(weighted.groups)
    at_risk = jax.lax.cumsum(leaving.sum(axis=2), axis=2, reverse=True)
    if censoring.relative is not None:
        # Those who outlast an interval were summed with the weights of their last one.

        def outlasting(interval: Array) -> Array:
            weights = weighted.inverse * censoring.stabilised(interval)
            return jnp.inner(weights * (timeline.last_interval > interval), weighted.cells)

        right = jnp.moveaxis(jax.lax.map(outlasting, jnp.arange(INTERVALS)), 0, -1)
        at_risk += (right - at_risk[..., timeline.ends])[..., timeline.interval]
    events = jnp.stack([leaving[:, :, 1], leaving[:, :, 1:].sum(axis=2)])
    hazards = divide(events, at_risk[None])
    log_escape = jnp.log1p(-jnp.minimum(hazards[1], 1 - 1e-12))
    surviving = jnp.exp(jnp.cumsum(log_escape, axis=-1) - log_escape)
    return Incidence(surviving[None] * hazards, at_risk / surviving)


def augment(
    incidence: Incidence,
    timeline: Timeline,
    causes: tuple[Array, ...],
    weighted: Weighted,
    censoring: Censoring,
    hazards: list[EventHazard],
) -> Incidence:
    """Move each interval's rise to the doubly robust one, at the times of its events."""
    robust = _robust_rises(timeline, causes, weighted, censoring, hazards)
    plain = jnp.zeros_like(robust).at[..., timeline.interval].add(incidence.steps)
    correction = (robust - plain)[..., timeline.interval] * timeline.shares[:, None, None]
    return incidence._replace(steps=incidence.steps + correction)


def _robust_rises(
    timeline: Timeline,
    causes: tuple[Array, ...],
    weighted: Weighted,
    censoring: Censoring,
    hazards: list[EventHazard],
) -> Array:
    """Estimate the (2, groups, 2, intervals) rises by the efficient influence function.

    A row's martingale residuals, over its chance of being uncensored, correct the rise that the
    models predict for it. With no censoring that leaves just whether it had the event.
    """
    treated, last = weighted.treated, timeline.last_interval

    def advance(state: tuple[Array, Array], interval: Array) -> tuple[tuple[Array, Array], Array]:
        surviving, surprise = state  # by the models; and how far a row's own survival falls short
        by_cause = [hazard.within(interval) for hazard in hazards]
        total = sum(by_cause[1:], by_cause[0])
        of_any = 1 - jnp.exp(-total)
        exposure = jnp.where(last == interval, timeline.exposure, last > interval)
        inverse = censoring.inverse(interval)

        def residual(events: Array, chance: Array) -> Array:
            return inverse * ((last == interval) * events - exposure * own_arm(treated, chance))

        def rise(events: Array, chance: Array) -> Array:
            own = (own_arm(treated, surviving) - surprise) * own_arm(treated, chance)
            return weighted.means(own + residual(events, chance), surviving * chance)

        any_event = sum(causes[1:], causes[0])
        of_cause = of_any if len(causes) == 1 else of_any * divide(by_cause[0], total)
        rises = jnp.stack([rise(causes[0], of_cause), rise(any_event, of_any)])
        surprise = surprise * (1 - own_arm(treated, of_any)) + residual(any_event, of_any)
        return (surviving * (1 - of_any), surprise), rises

    start = jnp.ones((2, len(treated))), jnp.zeros(len(treated))
    return jnp.moveaxis(jax.lax.scan(advance, start, jnp.arange(INTERVALS))[1], 0, -1)
