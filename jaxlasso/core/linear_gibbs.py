"""Gibbs kernels for the Bayesian lasso of a linear model with unknown noise variance σ².

The lasso's prior is on ``coef / σ``, and σ² has the prior ``1 / σ²``. Each sweep draws λ and τ²
given the rest, then σ² with the coefficients integrated out, then the coefficients.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core import conditionals
from jaxlasso.core.chains import Kernel
from jaxlasso.core.linalg import colour, factorise, whiten
from jaxlasso.core.prior import Prior


class Reduced(NamedTuple):
    """A linear model rotated to as few rows as its rank, which keeps residual sums accurate.

    The residual sum of squares is ``leftover + ‖response - matrix coef‖²``, from ``rows`` rows.
    """

    matrix: Array
    response: Array
    leftover: Array
    rows: Array


class LinearState(NamedTuple):
    """The coefficients, λ and σ²."""

    position: Array
    penalty: Array
    noise_variance: Array


def linear_gibbs(data: Reduced, prior: Prior) -> Kernel:
    """Sample the posterior through a matrix of columns by columns."""
    columns = data.matrix.shape[1]
    gram, score = data.matrix.T @ data.matrix, data.response @ data.matrix

    def advance(noise: Array, state: LinearState) -> tuple[LinearState, None]:
        penalty, variance = _update_prior(prior, noise, state)
        normal = conditionals.as_normal(noise[-columns:])
        mean, deviation = conditionals.normal(normal, gram, score, variance)
        residual = data.response - data.matrix @ mean
        squares = data.leftover + residual @ residual + mean @ (mean / variance)
        draw, drawn = _chi_square(noise, data.rows)
        noise_variance = jnp.where(drawn, squares / draw, state.noise_variance)
        position = mean + jnp.sqrt(noise_variance) * deviation
        return LinearState(position, penalty, noise_variance), None

    return _kernel(prior, advance, columns)


def wide_linear_gibbs(data: Reduced, prior: Prior) -> Kernel:
    """Sample the posterior through a matrix of rows by rows (Bhattacharya et al. 2016).

    With many columns a row, τ² all but fixes λ, and the plain sweep crawls. So a Metropolis move
    multiplies λ by a factor and divides τ by it, with the coefficients and σ² integrated out.
    """
    rank, columns = data.matrix.shape
    transposed = data.matrix.T

    def integrate(signal: Array) -> tuple[Array, Array, Array]:
        """Factorise the response's covariance over σ²; give its squared norm and log-likelihood."""
        floor = 4 * rank * np.finfo(signal.dtype).eps * jnp.diagonal(signal)
        factor = factorise(signal + jnp.diag(jnp.maximum(floor, 1)))
        white = whiten(factor, data.response)
        squares = data.leftover + white @ white
        return (
            factor,
            squares,
            -jnp.log(jnp.diagonal(factor)).sum() - data.rows * jnp.log(squares) / 2,
        )

    def advance(noise: Array, state: LinearState) -> tuple[LinearState, None]:
        penalty, variance = _update_prior(prior, noise, state)
        own = noise[-(3 + rank + columns) :]
        normal = conditionals.as_normal(own[2:])
        draw, drawn = _chi_square(noise, data.rows)
        signal = (data.matrix * variance[None]) @ transposed
        factor, squares, likelihood = integrate(signal)
        if prior.shape is not None:
            # Strides from 0.1 to 3 suit both a peaked posterior and a flat one.
            stride = 0.1 * 30 ** own[0].astype(float) / len(penalty) ** 0.5
            log_factor = stride * normal[0]
            shrink = jnp.exp(-2 * log_factor)
            *moved, new_likelihood = integrate(shrink * signal)
            odds = new_likelihood - likelihood + prior.log_odds_of_scaling(penalty, log_factor)
            # The move leaves the old σ² stale, so it may not be taken where that must be kept.
            factor, squares, penalty, variance = jax.tree.map(
                lambda new, old: jnp.where(drawn & (own[1] < jnp.exp(odds)), new, old),
                (*moved, penalty * jnp.exp(log_factor), shrink * variance),
                (factor, squares, penalty, variance),
            )
        noise_variance = jnp.where(drawn, squares / draw, state.noise_variance)
        spread = jnp.sqrt(noise_variance)
        from_prior = spread * jnp.sqrt(variance) * normal[1 + rank :]
        misfit = data.response - from_prior @ transposed - spread * normal[1 : 1 + rank]
        position = from_prior + variance * (colour(factor, whiten(factor, misfit)) @ data.matrix)
        return LinearState(position, penalty, noise_variance), None

    return _kernel(prior, advance, 3 + rank + columns)


def _kernel(
    prior: Prior, advance: Callable[[Array, LinearState], tuple[LinearState, None]], own_noise: int
) -> Kernel:
    def init(position: Array, rng_key: Array | None = None) -> LinearState:
        return LinearState(position, prior.centre, jnp.ones((), position.dtype))

    def draw_noise(key: Array, count: int) -> Array:
        # Two uniforms for σ², then the prior's, then the kernel's own.
        return conditionals.uniform_noise(key, (count, 2 + prior.noise_size + own_noise))

    return Kernel(init, draw_noise, advance)


def _update_prior(prior: Prior, noise: Array, state: LinearState) -> tuple[Array, Array]:
    scaled = state.position * jax.lax.rsqrt(state.noise_variance)
    return prior.update(noise[2 : 2 + prior.noise_size], scaled, state.penalty)


def _chi_square(noise: Array, freedom: Array) -> tuple[Array, Array]:
    normal, uniform = conditionals.as_normal(noise[0]), noise[1].astype(float)
    draw, drawn = conditionals.gamma(normal, uniform, freedom / 2)
    return 2 * draw, drawn
