"""Posing a study's regressions to the one solver."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core import Problem, Solution, Terms, solve_path
from jaxlasso.core.losses import LOSSES
from jaxlasso.glms import LOGISTIC, Glm
from jaxlasso.methods.causal.outcomes.kind import Regression
from jaxlasso.methods.causal.study import Start, Study


def propensity_problem(study: Study, weights: Array, ridge: ArrayLike = 0.0) -> Problem:
    """Pose the treatment's regression on the terms."""
    of_index = study.index.ridge * study.terms.to_columns(study.index.flags)
    return Problem(study.covariates, study.sample.treated, weights, ridge + of_index)


def fit_propensity(
    study: Study, weights: Array, penalties: Array, ridge: ArrayLike = 0.0
) -> Solution:
    """Fit the treatment's logistic model under each row of ``penalties``."""
    problem = propensity_problem(study, weights, ridge + study.ridge)
    return _fit(study, LOGISTIC, problem, study.terms, penalties, study.solver.propensity)


def pose(study: Study, regression: Regression, weights: Array) -> Problem:
    """Pose a regression on the terms, then the treatment."""
    ridge = jnp.full(study.with_treatment.width, study.ridge).at[1:-1].add(regression.ridge)
    return Problem(study.with_treatment, regression.response, weights, ridge, regression.offset)


def fit_given_treatment(
    study: Study, regression: Regression, weights: Array, penalty: Array, start: Start
) -> Array:
    """Fit that regression; NaN if that fails."""
    problem, terms = pose(study, regression, weights), study.terms.extended()
    fit = _fit(study, regression.glm, problem, terms, penalty[None], start)
    return jnp.where(fit.converged[0], fit.coef[0], jnp.nan)


def _fit(
    study: Study, glm: Glm, problem: Problem, terms: Terms, penalties: Array, start: Start
) -> Solution:
    mean = problem.weights @ problem.response / problem.weights.sum()
    null_model = jnp.zeros_like(start.coef).at[0].set(glm.link(mean))
    coef = jnp.where(start.coef.any(), start.coef, null_model)
    sd = jnp.sqrt(jnp.maximum(glm.variance(mean), 1 / study.sample.size))
    # The solver works in the design's precision, and cannot get below its rounding.
    cast = problem.regressors.cast
    tolerance = jnp.maximum(study.solver.tolerance, 16 * np.finfo(cast(coef).dtype).eps)
    settings = {"tolerance": sd * tolerance, "curvature": start.curvature}
    regressors, response, weights, ridge, offset = problem
    offset = cast(offset) if isinstance(offset, Array) else offset
    problem = Problem(regressors, cast(response), cast(weights), cast(ridge), offset)
    fit = solve_path(LOSSES[glm.family], problem, terms, cast(penalties), cast(coef), **settings)
    return fit._replace(coef=fit.coef.astype(coef.dtype))
