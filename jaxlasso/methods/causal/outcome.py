"""The outcome model: how strongly each term predicts, and what each arm would have shown."""

from functools import reduce

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core import GAUSSIAN, Problem
from jaxlasso.core.linalg import solve_within
from jaxlasso.core.losses import LOSSES, Loss
from jaxlasso.glms import LINEAR
from jaxlasso.methods.causal.fitting import fit_given_treatment, pose
from jaxlasso.methods.causal.study import Start, Study
from jaxlasso.tuning import DEVIATION_RIDGE, LEAST_RESIDUAL_SHARE

# Far below any strength that could keep a term, yet its powers stay finite.
LEAST_STRENGTH = 1e-8


def strengths(study: Study, weights: Array) -> Array:
    """Give each term its unit-free strength s, such that ``√n s`` is about a z score.

    Least squares serves a binary outcome too. It gives score statistics, where a logistic fit's
    coefficients would understate a rare code with few events. Of several responses, the one that
    a term predicts best counts.
    """
    weights = study.sample.with_outcome(weights)
    problems = [Problem(study.with_treatment, own, weights) for own in study.sample.responses]
    return reduce(jnp.maximum, [_strengths(study, problem) for problem in problems])


def _strengths(study: Study, problem: Problem) -> Array:
    weights = problem.weights
    rows = study.sample.size if study.sample.observed is None else weights.sum()
    given = ~study.index.flags  # the other terms determine it
    coef = _least_squares(study, problem, given)
    squares = weights @ (problem.response - problem.predict(coef)) ** 2
    # Padding has no coefficient.
    degrees = jnp.maximum(rows - jnp.count_nonzero(coef), LEAST_RESIDUAL_SHARE * rows)
    information = degrees / jnp.maximum(squares, 1e-12 * rows)  # in one row

    def chi_square(slopes: Array, effective_rows: Array) -> Array:
        return effective_rows * information * study.terms.total(slopes**2)

    statistic, sizes = chi_square(coef[:-1], rows), study.terms.sizes
    if study.augmented:
        by_arm = coef[None, :-1] + _deviations(GAUSSIAN, study, problem, coef, given, adapt=False)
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
    """Fit each of the outcome's models on the ``kept`` terms and the treatment; NaN on failure."""
    weights, fits = study.sample.with_outcome(weights), []
    penalty = jnp.where(jnp.append(kept, True), 0, jnp.inf)
    for place, regression in enumerate(study.outcome.regressions(study.sample)):
        if regression.glm == LINEAR:
            fits.append(_least_squares(study, pose(study, regression, weights), kept))
        else:
            start = Start(*(part[place] for part in study.solver.outcome))
            fits.append(fit_given_treatment(study, regression, weights, penalty, start))
    return jnp.stack(fits)


def arm_slopes(study: Study, weights: Array, kept: Array, coefs: Array) -> Array:
    """Move each model's pooled coefficients towards each arm's own: (models, 2, columns)."""
    weights, by_arm = study.sample.with_outcome(weights), []
    for regression, coef in zip(study.outcome.regressions(study.sample), coefs, strict=True):
        loss, problem = LOSSES[regression.glm.family], pose(study, regression, weights)
        deviations = _deviations(loss, study, problem, coef, kept, adapt=True)
        by_arm.append((coef[None, :-1] + deviations).at[1, 0].add(coef[-1]))
    return jnp.stack(by_arm)


def _distance_to_target(study: Study, arm_rows: Array) -> Array:
    """Say how far the target population lies from each arm, as shares of the way between them."""
    of_control, of_treated = map(jnp.asarray, study.populations.target[:2])
    treated = jnp.where(of_control == of_treated, arm_rows[1] / arm_rows.sum(), of_treated)
    return jnp.stack([treated, 1 - treated])


def _deviations(
    loss: Loss, study: Study, problem: Problem, coef: Array, kept: Array, *, adapt: bool
) -> Array:
    """Take one Newton step from the pooled fit towards each arm's own, under a ridge.

    To ``adapt`` is to take it again, with less ridge on the terms that differed most.
    """
    mean, variance = loss.fitted(problem, coef)
    weights, residual = problem.weights, problem.response - mean
    information = weights * variance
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


def _least_squares(study: Study, problem: Problem, kept: Array) -> Array:
    """Regress the outcome on the ``kept`` terms and the treatment."""
    active, regressors = jnp.append(study.terms.to_columns(kept), True), study.with_treatment
    ridge, weights = jnp.full(len(active), study.ridge).at[0].set(0), problem.weights
    # The deviations need each arm's Gram matrix anyway, and XLA computes them once.
    gram = _arm_grams(study, weights).sum(0) if study.augmented else regressors.gram(weights)
    score = regressors.correlate(weights * problem.response)
    return solve_within(gram + jnp.diag(ridge), score, active)
