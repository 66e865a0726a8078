"""The censoring model, and its inverse probability weights."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core import Problem, inverse_probability
from jaxlasso.glms import LOGISTIC
from jaxlasso.methods.causal.fitting import fit_given_treatment
from jaxlasso.methods.causal.study import Start, Study


def censoring_problem(study: Study, weights: Array) -> Problem:
    """Pose the regression of an outcome's being observed on the terms and the treatment."""
    return Problem(study.with_treatment, study.sample.observed, weights, study.ridge)


def fit_censoring(study: Study, weights: Array, penalty: Array) -> Array:
    """Fit one logistic model with the treatment in it, or one in each arm; NaN if that fails."""
    pooled = len(study.solver.censoring.coef) == 1
    penalty = jnp.append(penalty, 0 if pooled else jnp.inf)

    def fit(model: tuple[Array, Start]) -> Array:
        rows, start = model
        problem = censoring_problem(study, rows * weights)
        return fit_given_treatment(study, LOGISTIC, problem, penalty, start)

    return jax.lax.map(fit, (rows_of_models(study), study.solver.censoring))


def follow_up_weights(study: Study, censoring: Array | None) -> Array | float:
    """Give each row with an outcome the inverse of its chance of having one, and the others 0."""
    if (observed := study.sample.observed) is None or censoring is None:
        return 1.0
    logit = jnp.sum(rows_of_models(study) * study.with_treatment.predict(censoring), axis=0)
    return inverse_probability(observed, observed, logit)


def rows_of_models(study: Study) -> Array:
    """Give the indicators of each model's rows."""
    by_arm = len(study.solver.censoring.coef) == 2
    return study.sample.arms if by_arm else jnp.ones((1, study.rows))
