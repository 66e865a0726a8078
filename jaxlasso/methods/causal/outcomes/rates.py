"""Each arm's mean count of events, over its mean time at risk."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.batching import pad
from jaxlasso.core.families import bounded_exp
from jaxlasso.core.linalg import AnyArray
from jaxlasso.core.weighting import Weighted
from jaxlasso.glms import POISSON
from jaxlasso.methods.causal.observations import Observations
from jaxlasso.methods.causal.outcomes.kind import Regression
from jaxlasso.outcomes import Outcome


class Rates(NamedTuple):
    """Each row's events and time, scaled so that the mean time is 1."""

    events: AnyArray
    time: AnyArray
    log_time: AnyArray

    @classmethod
    def build(cls, outcome: Outcome, rows: int) -> Self:
        """Scale and pad the arrays."""
        assert outcome.time is not None
        mean_time = outcome.time.mean()
        events, time = outcome.values / (outcome.unit * mean_time), outcome.time / mean_time
        return cls(pad(events, rows), pad(time, rows), pad(np.log(np.maximum(time, 1e-30)), rows))

    @property
    def n_estimates(self) -> int:
        """The rate alone."""
        return 1

    @property
    def footprint(self) -> int:
        """It has two models."""
        return 2

    def regressions(self, sample: Observations) -> list[Regression]:
        """Model the rate, and the time at risk too, since the treatment may change both."""
        of_rate = Regression(POISSON, self.events, POISSON.ridge, self.log_time)
        return [of_rate, Regression(POISSON, self.time, POISSON.ridge)]

    def censoring(self, sample: Observations) -> None:
        """Model no loss: the rate is that of the time observed."""

    def predict(
        self, sample: Observations, weights: Array, by_arm: Array | None, censoring: Array | None
    ) -> Array | None:
        """Predict the events, and the time, under either arm."""
        return None if by_arm is None else bounded_exp(jnp.stack([by_arm.sum(axis=0), by_arm[1]]))

    def estimate(self, sample: Observations, weighted: Weighted, predicted: Array | None) -> Array:
        """Estimate the rates."""
        events, time = (None, None) if predicted is None else predicted
        return (weighted.means(self.events, events) / weighted.means(self.time, time))[None]
