"""The Bayesian lasso as NumPyro models, to sample, predict with and extend.

Each takes the options of ``lasso_prior``. Its sites are ``intercept``, ``coef``,
``penalty_squared`` unless the penalty is fixed, ``penalty_rate`` if that is random, and in the
linear model ``noise_variance``. The columns of ``x`` are used as they are: standardise them first.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core.gibbs import Quadratic
from jaxlasso.core.prior import FREE_VARIANCE
from jaxlasso.core.terms import Terms


def linear_lasso(
    x: Array,
    y: Array | None = None,
    *,
    noise_prior: tuple[ArrayLike, ArrayLike] = (0.0, 0.0),
    **options: Any,
) -> None:
    """Model ``y ~ N(intercept + x coef, σ²)``, with a flat prior on what is free.

    ``noise_prior`` is the degrees of freedom and the scale of an inverse χ² prior on σ². With no
    degrees it is flat on ``log σ²``.
    """
    degrees, scale = noise_prior
    variance = numpyro.sample(
        "noise_variance", dist.ImproperUniform(dist.constraints.positive, (), ())
    )
    numpyro.factor(
        "noise_prior", -jnp.log(variance) - degrees * (jnp.log(variance) + scale / variance) / 2
    )
    intercept, coef = lasso_prior(x.shape[1], jnp.sqrt(variance), np.inf, **options)
    with numpyro.plate("rows", len(x)):
        numpyro.sample("y", dist.Normal(intercept + x @ coef, jnp.sqrt(variance)), obs=y)


def logistic_lasso(x: Array, y: Array | None = None, **options: Any) -> None:
    """Model ``logit P(y = 1) = intercept + x coef``; what is free is normal with SD 100."""
    intercept, coef = lasso_prior(x.shape[1], 1.0, FREE_VARIANCE, **options)
    with numpyro.plate("rows", len(x)):
        numpyro.sample("y", dist.Bernoulli(logits=intercept + x @ coef), obs=y)


def poisson_lasso(
    x: Array, y: Array | None = None, offset: ArrayLike = 0.0, **options: Any
) -> None:
    """Model ``log E y = offset + intercept + x coef``; what is free is normal with SD 100."""
    intercept, coef = lasso_prior(x.shape[1], 1.0, FREE_VARIANCE, **options)
    with numpyro.plate("rows", len(x)):
        numpyro.sample("y", dist.Poisson(jnp.exp(offset + intercept + x @ coef)), obs=y)


def quadratic_lasso(quadratic: Quadratic, **options: Any) -> None:
    """Model a log-likelihood that is quadratic in the intercept, then the coefficients."""
    intercept, coef = lasso_prior(len(quadratic.score) - 1, 1.0, FREE_VARIANCE, **options)
    numpyro.factor("likelihood", quadratic.value(jnp.append(intercept, coef)))


def lasso_prior(
    columns: int,
    scale: ArrayLike,
    free_variance: float,
    *,
    adaptive: bool = False,
    penalty: ArrayLike | None = None,
    penalty_prior: tuple[ArrayLike, ArrayLike] = (0.1, 0.1),
    random_rate: bool = False,
    terms: Terms | None = None,
    forced: ArrayLike = False,
) -> tuple[Array, Array]:
    """Sample an intercept, and coefficients with the Laplace prior of rate ``λ / scale``.

    Parameters
    ----------
    columns, scale, free_variance
        The number of coefficients, their prior's unit, and the prior variance of the intercept
        and the forced terms.
    adaptive
        Give each term its own λ.
    penalty, penalty_prior
        A fixed λ, or else the shape and the rate of the gamma prior on λ².
    random_rate
        Make that rate exponential, with the mean given.
    terms, forced
        The blocks of columns, by default one each, and which of them are not penalised.
    """
    terms = terms or Terms.of_sizes([1] * columns)
    if penalty is None:
        shape, rate = penalty_prior
        rate = numpyro.sample("penalty_rate", dist.Exponential(1 / rate)) if random_rate else rate
        hyperprior = dist.Gamma(shape, rate).expand(terms.sizes.shape if adaptive else ())
        penalty = jnp.sqrt(numpyro.sample("penalty_squared", hyperprior.to_event()))
    intercept = numpyro.sample("intercept", dist.ImproperUniform(dist.constraints.real, (), ()))
    coef = numpyro.sample("coef", dist.ImproperUniform(dist.constraints.real, (), (columns,)))
    norms, decay = terms.norms(coef), penalty / scale
    laplace = terms.sizes * jnp.log(decay) - decay * norms
    by_term = jnp.where(forced, -(norms**2) / (2 * free_variance), laplace)
    numpyro.factor("coef_prior", by_term.sum() - intercept**2 / (2 * free_variance))
    return intercept, coef
