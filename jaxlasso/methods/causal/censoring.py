"""The model of who is lost: one with the treatment in it, or one in each arm."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.methods.causal.fitting import fit_given_treatment
from jaxlasso.methods.causal.outcomes.kind import Regression
from jaxlasso.methods.causal.study import Start, Study


def fit_censoring(study: Study, regression: Regression, weights: Array, penalty: Array) -> Array:
    """Fit each model; NaN if that fails."""
    pooled = len(study.solver.censoring.coef) == 1
    penalty = jnp.append(penalty, 0 if pooled else jnp.inf)

    def fit(model: tuple[Array, Start]) -> Array:
        rows, start = model
        return fit_given_treatment(study, regression, rows * weights, penalty, start)

    return jax.lax.map(fit, (rows_of_models(study), study.solver.censoring))


def predict_censoring(study: Study, censoring: Array | None) -> Array | None:
    """Give each row the linear predictor of its own model, if there is one."""
    if censoring is None:
        return None
    return jnp.sum(rows_of_models(study) * study.with_treatment.predict(censoring), axis=0)


def rows_of_models(study: Study) -> Array:
    """Give the indicators of each model's rows."""
    by_arm = len(study.solver.censoring.coef) == 2
    return study.sample.arms if by_arm else jnp.ones((1, study.rows))
