"""What a causal study knows of each row, but for its covariates."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.arrays import Floats, effective_size
from jaxlasso.core import inverse_probability
from jaxlasso.core.batching import pad, padded_rows
from jaxlasso.core.linalg import Support
from jaxlasso.core.resampling import Published, Survey


class Observations(NamedTuple):
    """A binary treatment and an outcome. Weightless rows pad the arrays."""

    treated: Array
    responses: tuple[Array, ...]  # the outcome, or what stands for it in least squares
    observed: Array | None  # 1 where the outcome is observed; None without censoring
    weights: Array  # the sampling weights
    by_arm: Support  # stacks the controls' rows, and the treated's
    survey: Survey | None  # its own way to resample, if it has one
    n_rows: Array  # before the padding
    size: Array  # the effective number of rows, and the sum of every replicate's weights

    @classmethod
    def build(
        cls, treated: Floats, responses: list[Floats], weights: Floats, survey: Survey | None
    ) -> Self:
        """Move the rows to the device. A response is NaN where it is missing."""
        observed, rows = ~np.isnan(responses[0]), padded_rows(len(treated))
        size = np.float64(effective_size(weights))
        filled = tuple(np.nan_to_num(response) for response in responses)
        columns = treated, filled, None if observed.all() else 1.0 * observed
        scaled = weights * (size / weights.sum())
        padded = jax.tree.map(lambda values: pad(values, rows), (*columns, scaled))
        members = [np.flatnonzero(treated == arm) for arm in (0, 1)]
        by_arm = Support(
            np.stack([pad(own, rows) for own in members]), np.array([*map(len, members)])
        )
        return cls(*jax.device_put((*padded, by_arm, survey, np.array(len(treated)), size)))

    @property
    def arms(self) -> Array:
        """Indicators of the controls, and of the treated."""
        return jnp.stack([1 - self.treated, self.treated])

    @property
    def has_published_replicates(self) -> bool:
        """Whether the replicates are listed. These may differ so little that no error is small."""
        return isinstance(self.survey, Published)

    def weigh(self, resampled: Array) -> Array:
        """Combine a replicate's weights with the sampling weights."""
        return resampled * self.weights * (self.size / (resampled @ self.weights))

    def with_outcome(self, weights: Array) -> Array:
        """Take the weight from the rows whose outcome is missing."""
        return weights if self.observed is None else weights * self.observed

    def for_the_missing(self, logit: Array | None) -> Array | float:
        """Give each row with an outcome the inverse of its chance of having one, and the others 0.

        With no ``logit`` of that chance, they stand for themselves alone.
        """
        if (observed := self.observed) is None:
            return 1.0
        return observed if logit is None else inverse_probability(observed, observed, logit)
