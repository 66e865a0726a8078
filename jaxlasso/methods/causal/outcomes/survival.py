"""Each arm's risk at the horizon, restricted mean and curve, and the hazard ratio."""

from dataclasses import dataclass, field
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.batching import pad
from jaxlasso.core.linalg import AnyArray
from jaxlasso.core.weighting import Weighted
from jaxlasso.glms import COX
from jaxlasso.methods.causal.observations import Observations
from jaxlasso.methods.causal.outcomes.hazard_models import Censoring, EventHazard
from jaxlasso.methods.causal.outcomes.incidence import aalen_johansen, augment
from jaxlasso.methods.causal.outcomes.kind import Regression
from jaxlasso.methods.causal.outcomes.timeline import Timeline
from jaxlasso.outcomes import PLACE_OF_SCALE, Outcome
from jaxlasso.tuning import CENSORING_RIDGE

Predicted = tuple[Censoring, list[EventHazard] | None]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Risks:
    """How each row's follow-up ended, and when."""

    timeline: Timeline
    causes: tuple[AnyArray, ...]  # indicators of the event, and of any competing one
    censored: AnyArray  # before the horizon
    models_censoring: bool = field(metadata={"static": True})
    n_estimates: ClassVar[int] = 1 + len(PLACE_OF_SCALE)
    footprint: ClassVar[int] = 3

    @classmethod
    def build(cls, outcome: Outcome, rows: int) -> Self:
        """Pad the arrays, with rows that are never at risk."""
        assert outcome.follow_up is not None
        period, time, competing, _ = outcome.follow_up
        causes = tuple(pad(own, rows) for own in (outcome.values, competing) if own is not None)
        of_any, time = np.sum(causes, axis=0), pad(time, rows, fill=-1)
        timeline = Timeline.build(period, time, causes[0], of_any)
        censored = (1 - of_any) * (time < period.horizon)
        return cls(timeline, causes, censored, period.censoring == "adjusted")

    def regressions(self, sample: Observations) -> list[Regression]:
        """Model each cause's hazard."""
        return [Regression(COX, events, COX.ridge, self.timeline.bins) for events in self.causes]

    def censoring(self, sample: Observations) -> Regression | None:
        """Model the hazard of censoring, unless that is independent."""
        if not self.models_censoring:
            return None
        return Regression(COX, self.censored, CENSORING_RIDGE, self.timeline.censoring_bins)

    def predict(
        self, sample: Observations, weights: Array, by_arm: Array | None, censoring: Array | None
    ) -> Predicted:
        """Add each arm's baseline hazards to the models."""
        lost = Censoring.fit(self.timeline, sample.treated, self.censored, weights, censoring)
        if by_arm is None:
            return lost, None
        return lost, [
            EventHazard.fit(self.timeline, sample.treated, events, weights, predictors)
            for events, predictors in zip(self.causes, by_arm, strict=True)
        ]

    def estimate(self, sample: Observations, weighted: Weighted, predicted: Predicted) -> Array:
        """Give the risks, the restricted means over the horizon, the log hazards, and the curves.

        Only the difference of the log hazards has a meaning.
        """
        timeline, (censoring, hazards) = self.timeline, predicted
        incidence = aalen_johansen(timeline, self.causes, weighted, censoring)
        if hazards is not None:
            incidence = augment(incidence, timeline, self.causes, weighted, censoring, hazards)
        steps = incidence.steps[0]
        log_hazards = jnp.outer(incidence.log_hazard_ratio(), jnp.array([-0.5, 0.5]))
        leading = jnp.stack([steps.sum(axis=-1), 1 - steps @ timeline.remaining, log_hazards])
        curves = (jnp.cumsum(steps, axis=-1) - steps)[..., timeline.shown]
        return jnp.concatenate([leading, jnp.moveaxis(curves, -1, 0)])
