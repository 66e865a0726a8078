"""The censoring model, and its inverse probability weights."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core import Problem, inverse_probability
from jaxlasso.glms import LOGISTIC
from jaxlasso.methods.causal.fitting import fit_given_treatment
from jaxlasso.methods.causal.study import Study


def fit_censoring(study: Study, weights: Array, penalty: Array) -> Array:
    """Fit one logistic model with the treatment in it, or one in each arm; NaN if that fails."""
    assert study.sample.observed is not None
    observed, pooled = study.sample.observed, len(study.solver.censoring_start) == 1
    penalty = jnp.append(penalty, 0 if pooled else jnp.inf)

    def fit(model: tuple[Array, Array]) -> Array:
        rows, start = model
        problem = Problem(study.with_treatment, observed, rows * weights, study.ridge)
        return fit_given_treatment(study, LOGISTIC, problem, penalty, start)

    return jax.lax.map(fit, (_rows_of_models(study), study.solver.censoring_start))


def follow_up_weights(study: Study, censoring: Array | None) -> Array | float:
    """Give each row with an outcome the inverse of its chance of having one, and the others 0."""
    if (observed := study.sample.observed) is None or censoring is None:
        return 1.0
    logit = jnp.sum(_rows_of_models(study) * study.with_treatment.predict(censoring), axis=0)
    return inverse_probability(observed, observed, logit)


def _rows_of_models(study: Study) -> Array:
    by_arm = len(study.solver.censoring_start) == 2
    return study.sample.arms if by_arm else jnp.ones((1, study.rows))
