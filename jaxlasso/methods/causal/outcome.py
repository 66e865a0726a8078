"""The outcome model: how strongly each term predicts, and what each arm would have shown."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core import GAUSSIAN, Family, Problem
from jaxlasso.core.families import FAMILIES
from jaxlasso.core.linalg import solve_within
from jaxlasso.glms import LINEAR
from jaxlasso.methods.causal.fitting import fit_given_treatment
from jaxlasso.methods.causal.study import Study
from jaxlasso.tuning import DEVIATION_RIDGE, LEAST_RESIDUAL_SHARE

# Far below any strength that could keep a term, yet its powers stay finite.
LEAST_STRENGTH = 1e-8


def strengths(study: Study, weights: Array) -> Array:
    """Give each term its unit-free strength s, such that ``√n s`` is about a z score.

    Least squares serves a binary outcome too. It gives score statistics, where a logistic fit's
    coefficients would understate a rare code with few events.
    """
    weights = study.sample.with_outcome(weights)
    rows = study.sample.size if study.sample.observed is None else weights.sum()
    given = ~study.index.flags  # the other terms determine it
    coef = _least_squares(study, weights, given)
    squares = weights @ (study.sample.outcome - study.with_treatment.predict(coef)) ** 2
    # Padding has no coefficient.
    degrees = jnp.maximum(rows - jnp.count_nonzero(coef), LEAST_RESIDUAL_SHARE * rows)
    information = degrees / jnp.maximum(squares, 1e-12 * rows)  # in one row

    def chi_square(slopes: Array, effective_rows: Array) -> Array:
        return effective_rows * information * study.terms.total(slopes**2)

    statistic, sizes = chi_square(coef[:-1], rows), study.terms.sizes
    if study.augmented:
        by_arm = coef[None, :-1] + _deviations(GAUSSIAN, study, weights, coef, given, adapt=False)
        arm_rows = study.sample.arms @ weights
        # A term left out biases an arm's mean as far as the target lies from that arm. So a small
        # arm's slope counts most, where the pooled slope counts it least.
        shares = _distance_to_target(study, arm_rows)
        biasing = chi_square(shares @ by_arm, 1 / jnp.sum(shares**2 / arm_rows))
        statistic = jnp.maximum(statistic, biasing)
    # Discount a block for its size, but not so much as to hide one strong level among many.
    discounted = jnp.maximum(statistic - (sizes - 1), statistic / sizes)
    return jnp.maximum(jnp.sqrt(discounted / rows), LEAST_STRENGTH)


def fit_outcome(study: Study, weights: Array, kept: Array) -> Array:
    """Regress the outcome on the ``kept`` terms and the treatment; NaN if that fails."""
    weights = study.sample.with_outcome(weights)
    if study.glm == LINEAR:
        return _least_squares(study, weights, kept)
    penalty = jnp.where(jnp.append(kept, True), 0, jnp.inf)
    problem = outcome_problem(study, weights)
    return fit_given_treatment(study, study.glm, problem, penalty, study.solver.outcome)


def outcome_problem(study: Study, weights: Array) -> Problem:
    """Pose that regression for any family, under its ridge."""
    ridge = jnp.zeros(study.with_treatment.width).at[1:].set(study.ridge)
    ridge = ridge.at[1:-1].add(study.glm.ridge)
    return Problem(study.with_treatment, study.sample.outcome, weights, ridge)


def arm_slopes(study: Study, weights: Array, kept: Array, coef: Array) -> Array:
    """Move the pooled ``coef`` towards each arm's own."""
    family, weights = FAMILIES[study.glm.family], study.sample.with_outcome(weights)
    deviations = _deviations(family, study, weights, coef, kept, adapt=True)
    return (coef[None, :-1] + deviations).at[1, 0].add(coef[-1])


def predict_arms(study: Study, by_arm: Array) -> Array:
    """Predict every row's outcome under control and under treatment."""
    return FAMILIES[study.glm.family].mean(study.covariates.predict(by_arm))


def _distance_to_target(study: Study, arm_rows: Array) -> Array:
    """Say how far the target population lies from each arm, as shares of the way between them."""
    of_control, of_treated = map(jnp.asarray, study.populations.target[:2])
    treated = jnp.where(of_control == of_treated, arm_rows[1] / arm_rows.sum(), of_treated)
    return jnp.stack([treated, 1 - treated])


def _deviations(
    family: Family, study: Study, weights: Array, coef: Array, kept: Array, *, adapt: bool
) -> Array:
    """Take one Newton step from the pooled fit towards each arm's own, under a ridge.

    To ``adapt`` is to take it again, with less ridge on the terms that differed most.
    """
    predictor = study.with_treatment.predict(coef)
    residual = study.sample.outcome - family.mean(predictor)
    information = weights * family.variance(predictor)
    grams = _arm_grams(study, information)[:, :-1, :-1]
    scores = study.covariates.correlate((weights * residual)[None] * study.sample.arms)

    def deviate(ridge: Array) -> Array:
        floored = jnp.maximum(ridge.at[0].set(0), study.ridge)
        shrinkage = jnp.diag(floored * information.sum() / study.sample.size)
        solve = jax.vmap(solve_within, (0, 0, None))
        return solve(grams + shrinkage[None], scores, study.terms.to_columns(kept))

    control, treated = first = deviate(jnp.full(len(coef) - 1, DEVIATION_RIDGE))
    if not adapt:
        return first
    # The ridge is a prior's precision. Widen that prior by the difference found in each term.
    noise = (weights @ residual**2) * study.sample.size / information.sum() ** 2
    found = study.terms.total((treated - control) ** 2) / study.terms.sizes / (noise + 1e-12)
    return deviate(study.terms.to_columns(1 / (1 / DEVIATION_RIDGE + found)))


def _arm_grams(study: Study, weights: Array) -> Array:
    arms = study.sample.arms, study.sample.by_arm
    return jax.lax.map(lambda arm: study.with_treatment.gram(weights * arm[0], arm[1]), arms)


def _least_squares(study: Study, weights: Array, kept: Array) -> Array:
    """Regress the outcome on the ``kept`` terms and the treatment."""
    active, regressors = jnp.append(study.terms.to_columns(kept), True), study.with_treatment
    ridge = jnp.full(len(active), study.ridge).at[0].set(0)
    # The deviations need each arm's Gram matrix anyway, and XLA computes them once.
    gram = _arm_grams(study, weights).sum(0) if study.augmented else regressors.gram(weights)
    score = regressors.correlate(weights * study.sample.outcome)
    return solve_within(gram + jnp.diag(ridge), score, active)
