"""The mean of a continuous or binary outcome, which some rows may lack."""

from dataclasses import dataclass, field
from typing import ClassVar, Self

import jax
from jax import Array

from jaxlasso.core.families import FAMILIES
from jaxlasso.core.weighting import Weighted
from jaxlasso.glms import LOGISTIC, Glm
from jaxlasso.methods.causal.observations import Observations
from jaxlasso.methods.causal.outcomes.kind import Regression
from jaxlasso.outcomes import Outcome

Predicted = tuple[Array | None, Array | float]  # either arm's outcome; weights for the missing


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Means:
    """An outcome that is the sample's own response."""

    glm: Glm = field(metadata={"static": True})
    n_estimates: ClassVar[int] = 1
    footprint: ClassVar[int] = 1

    @classmethod
    def build(cls, outcome: Outcome, rows: int) -> Self:
        """Keep the outcome's model."""
        return cls(outcome.glm)

    def regressions(self, sample: Observations) -> list[Regression]:
        """Model the outcome."""
        return [Regression(self.glm, sample.responses[0], self.glm.ridge)]

    def censoring(self, sample: Observations) -> Regression | None:
        """Model its being observed."""
        return None if sample.observed is None else Regression(LOGISTIC, sample.observed, 0.0)

    def predict(
        self, sample: Observations, weights: Array, by_arm: Array | None, censoring: Array | None
    ) -> Predicted:
        """Predict the outcome under either arm, and weigh the rows that have one."""
        fitted = None if by_arm is None else FAMILIES[self.glm.family].mean(by_arm[0])
        return fitted, sample.for_the_missing(censoring)

    def estimate(self, sample: Observations, weighted: Weighted, predicted: Predicted) -> Array:
        """Estimate the means."""
        fitted, for_the_missing = predicted
        return weighted.times(for_the_missing).means(sample.responses[0], fitted)[None]
