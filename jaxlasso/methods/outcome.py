"""The outcome model: how strongly each term predicts, and what each arm would have shown."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core.families import GAUSSIAN
from jaxlasso.core.linalg import solve_within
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
        # A screen's padding has no coefficient, and uneven weights can leave few rows.
        degrees = jnp.maximum(rows - jnp.count_nonzero(coef), rows / 4)
        information = degrees / jnp.maximum(squares, 1e-12 * rows)
    else:
        information = weights @ study.family.variance(predictor) / rows
    chi_square, sizes = rows * information * study.terms.total(coef[:-1] ** 2), study.terms.sizes
    if study.augmented:
        # A term that acts in a small arm alone has a weak pooled slope, and yet confounds.
        control, treated = _deviations(study, weights, coef, jnp.ones_like(study.free))
        share = weights @ study.treated / rows
        modifies = rows * information * share * (1 - share) * (treated - control) ** 2
        chi_square += jnp.maximum(study.terms.total(modifies) - sizes * jnp.log(rows), 0)
    # Discount a block for its size, but not so much as to hide one strong level among many.
    discounted = jnp.maximum(chi_square - (sizes - 1), chi_square / sizes)
    return jnp.maximum(jnp.sqrt(discounted / rows), LEAST_STRENGTH)


def predict_arms(study: Study, weights: Array, kept: Array) -> Array:
    """Predict every row's outcome under control and under treatment, from the ``kept`` terms."""
    weights = study.with_outcome(weights)
    coef = _regress(study, weights, kept)
    by_arm = coef[None, :-1] + _deviations(study, weights, coef, kept)
    return study.family.mean(study.covariates.predict(by_arm.at[1, 0].add(coef[-1])))


def _deviations(study: Study, weights: Array, coef: Array, kept: Array) -> Array:
    """Take one Newton step from the pooled fit towards each arm's own, under a ridge."""
    predictor = study.with_treatment.predict(coef)
    residual = weights * (study.outcome - study.family.mean(predictor))
    information = weights * study.family.variance(predictor)
    ridge = jnp.full(len(coef) - 1, DEVIATION_RIDGE).at[0].set(study.ridge)
    shrinkage = jnp.diag(ridge * information.sum() / study.size)

    def deviate(gram: Array, rows: Array) -> Array:
        score = study.covariates.correlate(residual * rows)
        return solve_within(gram[:-1, :-1] + shrinkage, score, study.terms.spread(kept))

    return jax.vmap(deviate)(_arm_grams(study, information), _arms(study))


def _arms(study: Study) -> Array:
    return jnp.stack([1 - study.treated, study.treated])


def _arm_grams(study: Study, weights: Array) -> Array:
    return jax.vmap(study.with_treatment.gram)(weights[None] * _arms(study))


def _regress(study: Study, weights: Array, kept: Array) -> Array:
    """Regress the outcome on the ``kept`` terms and the treatment; NaN if that fails."""
    active = jnp.append(study.terms.spread(kept), True)
    zeros = jnp.zeros(len(active))
    ridge = (zeros + study.ridge).at[0].set(0)
    if study.family == GAUSSIAN:
        # The deviations need each arm's Gram matrix anyway, and XLA computes them once.
        regressors = study.with_treatment
        gram = _arm_grams(study, weights).sum(0) if study.augmented else regressors.gram(weights)
        score = regressors.correlate(weights * study.outcome)
        return solve_within(gram + jnp.diag(ridge), score, active)
    penalty, ridge = jnp.where(kept, 0, jnp.inf), ridge.at[1:-1].add(LOGISTIC_RIDGE)
    return study.fit_given_treatment(study.outcome, weights, penalty, ridge, zeros)
