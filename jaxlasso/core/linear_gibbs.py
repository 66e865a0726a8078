"""Gibbs kernels for the Bayesian lasso of a linear model with unknown noise variance σ².

The lasso's prior is on ``coef / σ``, and σ² has the prior ``1 / σ²``. Each sweep draws λ and τ²
given the rest, then σ² with the coefficients integrated out, then the coefficients.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core import conditionals
from jaxlasso.core.chains import Kernel
from jaxlasso.core.linalg import colour, factorise, whiten
from jaxlasso.core.prior import Prior

# For log λ, whose posterior may be a peak, or fall away over many decades towards zero.
STRIDES = (8.0, 2.5, 0.6)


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


class _Marginal(NamedTuple):
    """The response's law given τ², once λ is multiplied and τ divided by a factor."""

    log_factor: Array
    cholesky: Array  # of its covariance over σ²
    squares: Array
    likelihood: Array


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

    With many columns a row, τ² all but fixes λ, and the plain sweep crawls. So Metropolis moves
    multiply λ by a factor and divide τ by it, with the coefficients and σ² integrated out.
    """
    rank, columns = data.matrix.shape
    transposed, own_noise = data.matrix.T, 2 * len(STRIDES) + rank + columns

    def integrate(signal: Array, log_factor: Array) -> _Marginal:
        signal = jnp.exp(-2 * log_factor) * signal
        floor = 4 * rank * np.finfo(signal.dtype).eps * jnp.diagonal(signal)
        factor = factorise(signal + jnp.diag(jnp.maximum(floor, 1)))
        white = whiten(factor, data.response)
        squares = data.leftover + white @ white
        likelihood = -jnp.log(jnp.diagonal(factor)).sum() - data.rows * jnp.log(squares) / 2
        return _Marginal(log_factor, factor, squares, likelihood)

    def rescale(noise: Array, signal: Array, penalty: Array, allowed: Array) -> _Marginal:
        start = integrate(signal, jnp.zeros(()))
        if prior.shape is None:
            return start

        def move(old: _Marginal, noise: tuple[Array, Array]) -> tuple[_Marginal, None]:
            step, uniform = noise
            new = integrate(signal, old.log_factor + step)
            odds = prior.log_odds_of_scaling(penalty * jnp.exp(old.log_factor), step)
            accepted = allowed & (uniform < jnp.exp(odds + new.likelihood - old.likelihood))
            return jax.tree.map(partial(jnp.where, accepted), new, old), None

        normal, uniform = noise.reshape(2, -1)
        steps = conditionals.as_normal(normal) * np.array(STRIDES) / len(penalty) ** 0.5
        return jax.lax.scan(move, start, (steps, uniform))[0]

    def advance(noise: Array, state: LinearState) -> tuple[LinearState, None]:
        penalty, variance = _update_prior(prior, noise, state)
        draw, drawn = _chi_square(noise, data.rows)
        signal = (data.matrix * variance[None]) @ transposed
        # A move leaves the old σ² stale, so none may be taken where that must be kept.
        marginal = rescale(noise[-own_noise : -(rank + columns)], signal, penalty, allowed=drawn)
        factor = jnp.exp(marginal.log_factor)
        penalty, variance = penalty * factor, variance / factor**2
        noise_variance = jnp.where(drawn, marginal.squares / draw, state.noise_variance)

        normal = jnp.sqrt(noise_variance) * conditionals.as_normal(noise[-(rank + columns) :])
        from_prior = jnp.sqrt(variance) * normal[rank:]
        misfit = whiten(marginal.cholesky, data.response - from_prior @ transposed - normal[:rank])
        position = from_prior + variance * (colour(marginal.cholesky, misfit) @ data.matrix)
        return LinearState(position, penalty, noise_variance), None

    return _kernel(prior, advance, own_noise)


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
