"""The outcome model: how strongly each term predicts, and what each arm would have shown."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core.families import GAUSSIAN
from jaxlasso.core.linalg import solve_within
from jaxlasso.core.solver import Problem, gradient, hessian
from jaxlasso.methods.study import Study

# Rare outcomes separate often. This is a normal prior with SD 3.2 on a standardised coefficient.
LOGISTIC_RIDGE = 0.1
# An arm's own slopes are shrunk towards the pooled ones with the weight of this many rows.
DEVIATION_RIDGE = 20.0
# Far below any strength that could keep a term, yet its powers stay finite.
LEAST_STRENGTH = 1e-8


def strengths(study: Study, weights: Array) -> Array:
    """Give each term its unit-free strength s, such that ``√n s`` is about a z score."""
    weights = study.with_outcome(weights)
    rows = study.size if study.observed is None else weights.sum()
    coef = _regress(study, weights, jnp.ones_like(study.free))
    predictor = study.with_treatment.predict(coef)
    if study.family == GAUSSIAN:
        squares = weights @ (study.outcome - predictor) ** 2
        degrees = jnp.maximum(rows - len(coef), rows / 4)  # uneven weights can leave few
        information = degrees / jnp.maximum(squares, 1e-12 * rows)
    else:
        information = weights @ study.family.variance(predictor) / rows
    chi_square = rows * information * study.terms.total(coef[:-1] ** 2)
    # Discount a block for its size, but not so much as to hide one strong level among many.
    sizes = study.terms.sizes
    discounted = jnp.maximum(chi_square - (sizes - 1), chi_square / sizes)
    return jnp.maximum(jnp.sqrt(discounted / rows), LEAST_STRENGTH)


def predict_arms(study: Study, weights: Array, kept: Array) -> Array:
    """Predict every row's outcome under control and under treatment, from the ``kept`` terms."""
    weights = study.with_outcome(weights)
    coef = _regress(study, weights, kept)
    pooled = study.covariates.predict(coef[:-1])
    observed = pooled + coef[-1] * study.treated
    residual = weights * (study.outcome - study.family.mean(observed))
    information = weights * study.family.variance(observed)
    ridge = jnp.full(len(coef) - 1, DEVIATION_RIDGE).at[0].set(study.ridge)
    shrinkage = jnp.diag(ridge * information.sum() / study.size)

    def predict(arm: Array) -> Array:
        # One Newton step from the pooled fit; for a continuous outcome, that is the whole fit.
        rows = study.treated == arm
        system = study.covariates.gram(information * rows) + shrinkage
        score = (residual * rows) @ study.covariates.matrix
        deviation = solve_within(system, score, study.terms.spread(kept))
        return study.family.mean(pooled + coef[-1] * arm + study.covariates.predict(deviation))

    return jax.vmap(predict)(jnp.arange(2))


def _regress(study: Study, weights: Array, kept: Array) -> Array:
    """Regress the outcome on the ``kept`` terms and the treatment; NaN if that fails."""
    active = jnp.append(study.terms.spread(kept), True)
    zeros = jnp.zeros(len(active))
    ridge = (zeros + study.ridge).at[0].set(0)
    if study.family == GAUSSIAN:
        problem = Problem(study.with_treatment, study.outcome, weights, ridge)
        slope = gradient(GAUSSIAN, problem, zeros)
        return solve_within(hessian(GAUSSIAN, problem, zeros), -slope, active)
    penalty, ridge = jnp.where(kept, 0, jnp.inf), ridge.at[1:-1].add(LOGISTIC_RIDGE)
    return study.fit_given_treatment(study.outcome, weights, penalty, ridge, zeros)
