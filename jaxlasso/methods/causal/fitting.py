"""Posing a study's regressions to the one solver."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core import Problem, Solution, Terms, solve_path
from jaxlasso.core.families import FAMILIES
from jaxlasso.core.solver import MAX_STEPS
from jaxlasso.glms import LOGISTIC, Glm
from jaxlasso.methods.causal.study import SolverSettings, Study


def propensity_problem(study: Study, weights: Array, ridge: ArrayLike = 0.0) -> Problem:
    """Pose the treatment's regression on the terms."""
    of_index = study.index.ridge * study.terms.to_columns(study.index.flags)
    return Problem(study.covariates, study.sample.treated, weights, ridge + of_index)


def fit_propensity(
    study: Study, weights: Array, penalties: Array, ridge: ArrayLike = 0.0, steps: int = MAX_STEPS
) -> Solution:
    """Fit the treatment's logistic model under each row of ``penalties``."""
    problem = propensity_problem(study, weights, ridge + study.ridge)
    return _fit(LOGISTIC, problem, study.terms, penalties, study.solver, steps)


def fit_given_treatment(
    study: Study, glm: Glm, problem: Problem, penalty: Array, start: Array
) -> Array:
    """Fit a regression on the terms, then the treatment; NaN if that fails."""
    terms, solver = study.terms.extended(), study.solver._replace(start=start)
    fit = _fit(glm, problem, terms, penalty[None], solver, MAX_STEPS)
    return jnp.where(fit.converged[0], fit.coef[0], jnp.nan)


def _fit(
    glm: Glm, problem: Problem, terms: Terms, penalties: Array, solver: SolverSettings, steps: int
) -> Solution:
    mean = problem.weights @ problem.response / problem.weights.sum()
    null_model = jnp.zeros_like(solver.start).at[0].set(glm.link(mean))
    start = jnp.where(solver.start.any(), solver.start, null_model)
    limits = {"tolerance": solver.tolerance, "max_iterations": steps}
    return solve_path(FAMILIES[glm.family], problem, terms, penalties, start, **limits)
