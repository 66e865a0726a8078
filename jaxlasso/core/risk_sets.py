"""Who is still at risk at each time when events happen."""

from dataclasses import dataclass, field
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.arrays import Floats
from jaxlasso.core.linalg import AnyArray

LEAST_COUNT = 256


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RiskSets:
    """The nested sets of rows at risk at each event time. Build them by ``RiskSets.of_times``.

    Attributes
    ----------
    reached : (rows,)
        How many of the sets each row is in. If it has an event, that is in the last of them.
    count
        The number of sets, of which the last ones may be empty.

    Examples
    --------
    >>> import numpy as np
    >>> from jaxlasso import core
    >>> time, event = np.array([1.0, 2.0, 2.0, 3.0]), np.array([1.0, 1.0, 0.0, 1.0])
    >>> core.RiskSets.of_times(time, event).at_risk(np.ones(4))[:3].tolist()
    [4.0, 3.0, 1.0]
    """

    reached: AnyArray
    count: int = field(metadata={"static": True})

    @classmethod
    def of_times(cls, time: Floats, event: Floats) -> Self:
        """Make a set for each time with an event, in NumPy. A row censored then is still in it."""
        times = np.unique(time[event > 0])
        # A power of two, so that near tables share their programs.
        count = max(1 << len(times).bit_length(), LEAST_COUNT)
        return cls(np.searchsorted(times, time, side="right").astype(np.int32), count)

    def leaving(self, values: Array) -> Array:
        """Sum (rows, ...) values over the rows for which each set is the last."""
        # In single precision, a long sum would drift by more than the solver's tolerance.
        return jax.ops.segment_sum(values.astype(float), self.reached, self.count + 1)[1:]

    def leaving_by(self, labels: Array, n_labels: int, values: Array) -> Array:
        """Sum (rows,) values as ``leaving`` does, apart for each of the rows' integer labels."""
        places, length = self.reached + (self.count + 1) * labels.astype(np.int32), self.count + 1
        sums = jax.ops.segment_sum(values.astype(float), places, n_labels * length)
        return sums.reshape(n_labels, length)[:, 1:]

    def at_risk(self, values: Array) -> Array:
        """Sum (rows, ...) values over each set."""
        return jax.lax.cumsum(self.leaving(values), reverse=True)

    def hazards(self, events: Array, relative: Array) -> Array:
        """Give Breslow's baseline hazard in each set, from weighted events and relative hazards."""
        return divide(self.leaving(events), self.at_risk(relative))

    def accumulate(self, per_set: Array) -> Array:
        """Sum values over the sets that each row is in."""
        return jnp.append(0, jnp.cumsum(per_set))[self.reached]


def divide(numerator: Array, at_risk: Array) -> Array:
    """Divide by the weight at risk, or give 0 where there is none."""
    return jnp.where(at_risk > 0, numerator / jnp.where(at_risk > 0, at_risk, 1), 0)
