"""Each arm's results with no adjustment, under the sampling weights alone."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core.programs import Program
from jaxlasso.core.resampling import Published
from jaxlasso.core.weighting import Weighted
from jaxlasso.methods.causal.observations import Observations
from jaxlasso.methods.causal.outcomes.kind import OutcomeKind


@Program
def crude_estimates(sample: Observations, outcome: OutcomeKind) -> tuple[Array, Array]:
    """Give the (estimates, 1, 2) results, and what their variance is found from.

    That is their values under the published replicates, or else each row's influence on them.
    """
    everybody = jnp.ones(len(sample.treated))

    def estimate(resampled: Array) -> Array:
        weights = sample.weigh(resampled)
        weighted = Weighted(sample.treated, weights, weights, everybody[None])
        predicted = outcome.predict(sample, weights, None, None)
        return outcome.estimate(sample, weighted, predicted)[: outcome.n_estimates]

    if isinstance(sample.survey, Published):
        replicated = jax.lax.map(estimate, sample.survey.factors)
        return replicated[0], replicated
    return estimate(everybody), jax.jacrev(estimate)(everybody)
