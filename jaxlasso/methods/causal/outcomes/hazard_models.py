"""What Cox models of the events and of censoring predict, with a baseline for each arm."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core import RiskSets
from jaxlasso.core.families import bounded_exp
from jaxlasso.core.risk_sets import divide
from jaxlasso.core.weighting import own_arm
from jaxlasso.methods.causal.outcomes.timeline import Timeline
from jaxlasso.tuning import BINS_PER_INTERVAL, INTERVALS


class EventHazard(NamedTuple):
    """One cause's hazard under either arm."""

    relative: Array  # (2, rows)
    baseline: Array  # (2, intervals)

    @classmethod
    def fit(
        cls, timeline: Timeline, treated: Array, events: Array, weights: Array, by_arm: Array
    ) -> Self:
        """Find the baselines that go with the (2, rows) predictors."""
        relative = bounded_exp(by_arm)
        baseline = _baseline(timeline.bins, treated, events, weights, own_arm(treated, relative))
        return cls(relative, baseline.reshape(2, INTERVALS, BINS_PER_INTERVAL).sum(axis=-1))

    def within(self, interval: Array) -> Array:
        """Give every row's hazard over an interval, under either arm."""
        return self.baseline[:, interval, None] * self.relative


class Censoring(NamedTuple):
    """The cumulative hazard of censoring, at the average event of each interval."""

    treated: Array
    marginal: Array  # (2, intervals), for each arm as a whole
    baseline: Array
    relative: Array | None  # (rows,); None if censoring is independent
    most: Array  # (2,): bounds how far a row's exceeds its arm's

    @classmethod
    def fit(
        cls,
        timeline: Timeline,
        treated: Array,
        censored: Array,
        weights: Array,
        predictor: Array | None,
    ) -> Self:
        """Find the baselines, given each row's predictor if there is a model."""

        def cumulative(relative: Array) -> Array:
            baseline = _baseline(timeline.censoring_bins, treated, censored, weights, relative)
            before = (jnp.cumsum(baseline, axis=1) - baseline).reshape(2, INTERVALS, -1)
            return jnp.sum(before * timeline.bin_shares[None], axis=-1)

        marginal = cumulative(jnp.ones_like(weights))
        relative = None if predictor is None else bounded_exp(predictor)
        baseline = marginal if relative is None else cumulative(relative)
        # Ionides' cap, as on the treatment's weights.
        most = jnp.log(jnp.inner(weights, jnp.stack([1 - treated, treated]))) / 2
        return cls(treated, marginal, baseline, relative, most)

    def stabilised(self, interval: Array) -> Array | float:
        """Divide the arm's chance of being uncensored in an interval by each row's own."""
        if self.relative is None:
            return 1.0
        own = self.relative * own_arm(self.treated, self.baseline[:, interval])
        excess = own - own_arm(self.treated, self.marginal[:, interval])
        return jnp.exp(jnp.minimum(excess, own_arm(self.treated, self.most)))

    def inverse(self, interval: Array) -> Array:
        """Invert each row's chance of being uncensored in an interval."""
        of_arms = bounded_exp(self.marginal[:, interval])
        return self.stabilised(interval) * own_arm(self.treated, of_arms)


def _baseline(
    bins: RiskSets, treated: Array, events: Array, weights: Array, relative: Array
) -> Array:
    """Give Breslow's (2, bins) hazard, raised at ties so that no slopes would give Kaplan-Meier."""
    leaving = bins.leaving_by(2 * treated + events, 4, weights).reshape(2, 2, -1)
    at_risk, in_model = (
        jax.lax.cumsum(own, axis=1, reverse=True)
        for own in (leaving.sum(axis=1), bins.leaving_by(treated, 2, weights * relative))
    )
    share = jnp.clip(divide(leaving[:, 1], at_risk), 1e-9, 0.99)
    return divide(leaving[:, 1], in_model) * -jnp.log1p(-share) / share
