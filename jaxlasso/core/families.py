"""Exponential families with their canonical links."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array


class Family(NamedTuple):
    """An exponential family with its canonical link, such as ``GAUSSIAN`` or ``BINOMIAL``.

    A row's loss is ``cumulant(predictor) - response * predictor``.

    Attributes
    ----------
    cumulant, mean, variance : (rows,) -> (rows,)
        A function of the linear predictor, and its first two derivatives.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> poisson = core.Family(jnp.exp, jnp.exp, jnp.exp)
    >>> float(poisson.mean(0.0)), float(core.BINOMIAL.mean(0.0))
    (1.0, 0.5)
    """

    cumulant: Callable[[Array], Array]
    mean: Callable[[Array], Array]
    variance: Callable[[Array], Array]


@jax.custom_jvp
def _softplus(logit: Array) -> Array:
    # XLA does not vectorise float64 logarithms on the CPU, so sum a series instead:
    # log(1 + x) = 2 atanh(x / (2 + x)), whose first 16 terms are exact to rounding for x <= 1.
    odds = jnp.exp(-jnp.abs(logit))
    ratio = odds / (2 + odds)
    series = reduce(lambda tail, k: 2 / k + tail * ratio**2, range(31, 0, -2), 0 * ratio)
    return jnp.maximum(logit, 0) + ratio * series


# Differentiating the series through its kinks would give 0 at a logit of 0.
_softplus.defjvps(lambda tangent, _, logit: tangent * jax.nn.sigmoid(logit))


def _bernoulli_variance(logit: Array) -> Array:
    odds = jnp.exp(-jnp.abs(logit))
    return odds / (1 + odds) ** 2


GAUSSIAN = Family(lambda predictor: predictor**2 / 2, lambda predictor: predictor, jnp.ones_like)
BINOMIAL = Family(_softplus, jax.nn.sigmoid, _bernoulli_variance)
FAMILIES = {"gaussian": GAUSSIAN, "binomial": BINOMIAL}
