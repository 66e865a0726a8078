"""Inverse-probability weighting. ``treated`` is 0 or 1, and ``logit`` is the propensity's."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array


def inverse_probability(weights: Array, treated: Array, logit: Array) -> Array:
    """Divide each row's weight by the probability of the treatment that it received."""
    # A model fitted without a row may give it probability zero.
    return jnp.where(weights > 0, weights * (1 + jnp.exp((1 - 2 * treated) * logit)), 0)


@partial(jax.jit, static_argnames="normalise")
def arm_means(
    weights: Array,
    treated: Array,
    logit: Array,
    outcome: Array,
    fitted: Array | None = None,
    *,
    normalise: bool = True,
) -> Array:
    """Estimate the mean outcome had nobody, and had everybody, been treated.

    With ``fitted``, an outcome model's (2, rows) predictions under either arm, this is the
    augmented estimator: the mean prediction plus the arm's weighted mean residual.
    ``normalise=False`` gives the Horvitz-Thompson form, which depends on the outcome's origin.
    """
    arms = jnp.stack([1 - treated, treated], axis=1)
    inverse = inverse_probability(weights, treated, logit)
    totals = inverse @ arms if normalise else weights.sum()
    if fitted is None:
        return inverse @ (arms * outcome[:, None]) / totals
    residual = outcome - jnp.where(treated > 0, fitted[1], fitted[0])
    return fitted @ weights / weights.sum() + (inverse * residual) @ arms / totals


@jax.jit
def mean_differences(weights: Array, treated: Array, logit: Array, columns: Array) -> Array:
    """Compare the weighted means of ``columns``: the treated arm's minus the control arm's."""
    by_arm = [columns * arm[:, None] for arm in (1 - treated, treated)]
    stacked = jnp.column_stack([1 - treated, by_arm[0], treated, by_arm[1]])
    sums = (inverse_probability(weights, treated, logit) @ stacked).reshape(2, -1)
    means = sums[:, 1:] / sums[:, :1]
    return means[1] - means[0]
