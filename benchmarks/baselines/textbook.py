"""Weighting as the textbooks do it, with influence-function standard errors: the comparators."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

# Keeps a logistic fit finite where it separates.
RIDGE = 1e-3


class Estimate(NamedTuple):
    """A difference of means or of their logarithms, and its SE with the models taken as known."""

    value: float
    std_error: float


def logistic(x: Any, response: Any) -> Any:
    """Fit the coefficients by Newton's method."""
    coef = np.zeros(x.shape[1])
    for _ in range(30):
        fitted = expit(x @ coef)
        information = (x.T * fitted * (1 - fitted)) @ x + RIDGE * np.eye(len(coef))
        step = np.linalg.solve(information, (response - fitted) @ x - RIDGE * coef)
        coef += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-6:
            break
    return coef


def predictions(x: Any, treated: Any, outcome: Any) -> Any:
    """Regress the outcome on the covariates and the treatment, and predict it under either arm."""
    columns, binary = np.c_[x, treated], np.isin(outcome, (0, 1)).all()
    coef = logistic(columns, outcome) if binary else np.linalg.lstsq(columns, outcome)[0]
    predictor = x @ coef[:-1] + coef[-1] * np.arange(2)[:, None]
    return expit(predictor) if binary else predictor


def weighted(
    treated: Any,
    outcome: Any,
    propensity: Any,
    fitted: Any = None,
    *,
    cap: bool = False,
    ratio: bool = False,
) -> Estimate:
    """Compute IPTW or, given (2, rows) predictions, AIPW. ``cap`` bounds weights as we do."""
    arms, rows = np.stack([1 - treated, treated]), len(outcome)
    fitted = np.zeros((2, rows)) if fitted is None else fitted
    weights = arms / np.maximum([1 - propensity, propensity], 1e-12)
    if cap:
        weights = np.minimum(weights, rows / np.sqrt(arms.sum(axis=1, keepdims=True)))
    weights /= weights.sum(axis=1, keepdims=True)
    correction = (weights * (outcome - fitted)).sum(axis=1, keepdims=True)
    predicted = fitted.mean(axis=1, keepdims=True)
    influence = weights * (outcome - fitted - correction) + (fitted - predicted) / rows
    means = predicted + correction
    if ratio:
        means, influence = np.log(np.maximum(means, 1e-6)), influence / means
    control, treatment = means.ravel()
    return Estimate(treatment - control, np.linalg.norm(influence[1] - influence[0]))
