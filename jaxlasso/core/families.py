"""Exponential families with their canonical links."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core.problem import Problem

# Far above any fitted value. It keeps a weightless row finite, even in single precision.
MAX_EXPONENT = 60.0


class Family(NamedTuple):
    """An exponential family with its canonical link, such as ``BINOMIAL`` or ``POISSON``.

    A row's loss is ``cumulant(predictor) - response * predictor``.

    Attributes
    ----------
    cumulant, mean, variance : (rows,) -> (rows,)
        A function of the linear predictor, and its first two derivatives.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> counts = core.Family(jnp.exp, jnp.exp, jnp.exp)
    >>> float(counts.mean(0.0)), float(core.BINOMIAL.mean(0.0))
    (1.0, 0.5)
    """

    cumulant: Callable[[Array], Array]
    mean: Callable[[Array], Array]
    variance: Callable[[Array], Array]

    def loss(self, problem: Problem, coef: Array) -> Array:
        """Sum the rows' weighted losses."""
        predictor = _with_offset(problem, coef)
        return (self.cumulant(predictor) - problem.response * predictor) @ problem.weights

    def fitted(self, problem: Problem, coef: Array) -> tuple[Array, Array]:
        """Give each row's mean, and its variance."""
        predictor = _with_offset(problem, coef)
        return self.mean(predictor), self.variance(predictor)

    def slopes(self, problem: Problem, coef: Array) -> Array:
        """Differentiate the loss with respect to each row's predictor."""
        return problem.weights * (self.fitted(problem, coef)[0] - problem.response)

    def hessian(self, problem: Problem, coef: Array) -> Array:
        """Differentiate the loss twice with respect to the coefficients."""
        return problem.regressors.gram(problem.weights * self.fitted(problem, coef)[1])


def _with_offset(problem: Problem, coef: Array) -> Array:
    predictor = problem.predict(coef)
    return predictor if problem.offset is None else predictor + jnp.asarray(problem.offset)


def bounded_exp(predictor: Array) -> Array:
    """Exponentiate, without overflow."""
    return jnp.exp(jnp.minimum(predictor, MAX_EXPONENT))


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
POISSON = Family(bounded_exp, bounded_exp, bounded_exp)
FAMILIES = {"gaussian": GAUSSIAN, "binomial": BINOMIAL, "poisson": POISSON}
