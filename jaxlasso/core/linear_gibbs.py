"""Gibbs kernels for the Bayesian lasso of a linear model with unknown noise variance σ².

The lasso's prior is on ``coef / σ``, and σ² has the prior ``1 / σ²``. Each sweep draws λ and τ²
given the rest, then σ² with the coefficients integrated out, then the coefficients.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core.chains import Kernel
from jaxlasso.core.conditionals import Noise, prior_precision
from jaxlasso.core.linalg import AnyArray, colour, factorise, whiten
from jaxlasso.core.prior import Prior

# For log λ, whose posterior may be a peak, or fall away over many decades towards zero.
PROPOSAL_SDS = (8.0, 2.5, 0.6)


class Reduced(NamedTuple):
    """A linear model rotated to as few rows as its rank.

    The residual sum of squares is ``leftover + ‖response - matrix coef‖²``, from ``rows`` rows.
    Where that is nearly zero, give the least-squares fit as the ``anchor`` to expand it around.
    """

    matrix: AnyArray
    response: AnyArray
    leftover: AnyArray
    rows: AnyArray
    anchor: ArrayLike = 0.0


class LinearState(NamedTuple):
    """The coefficients, λ and σ²."""

    position: AnyArray
    penalty: AnyArray
    noise_variance: AnyArray


class _Marginal(NamedTuple):
    """The response's law given τ², once λ is multiplied and τ divided by a factor."""

    log_factor: Array
    cholesky: Array  # of its covariance over σ²
    squares: Array
    likelihood: Array


def linear_gibbs(data: Reduced, prior: Prior) -> Kernel:
    """Sample the posterior through a matrix of columns by columns."""
    prior.require_columns(data.matrix.shape[1])
    residual = data.response - data.matrix @ (data.anchor + jnp.zeros(data.matrix.shape[1]))
    gram, score = data.matrix.T @ data.matrix, residual @ data.matrix
    squares_at_anchor = data.leftover + residual @ residual

    def advance(noise: tuple[Noise, Noise], state: LinearState) -> tuple[LinearState, None]:
        penalty, variance = _update_prior(prior, noise[0], state)
        precision, prior_score = prior_precision(gram, variance), data.anchor / variance
        # The factor's last row is the whitened score, then the root of the sum of squares.
        border = jnp.append(
            score - prior_score, squares_at_anchor + jnp.sum(prior_score * data.anchor)
        )
        factor = factorise(_bordered(gram + jnp.diag(precision), border))
        noise_variance = _draw_noise_variance(factor[-1, -1] ** 2, data, noise[1], state)
        white = jnp.append(jnp.sqrt(noise_variance) * noise[1].normal, -factor[-1, -1])
        return LinearState(data.anchor + colour(factor, white)[:-1], penalty, noise_variance), None

    return _kernel(data, prior, advance, normals=len(score), uniforms=0)


def wide_linear_gibbs(data: Reduced, prior: Prior) -> Kernel:
    """Sample the posterior through a matrix of rows by rows (Bhattacharya et al. 2016).

    With many columns a row, τ² all but fixes λ, and the plain sweep crawls. So Metropolis moves
    multiply λ by a factor and divide τ by it, with the coefficients and σ² integrated out.
    """
    rank, columns = data.matrix.shape
    prior.require_columns(columns)
    transposed, moves = data.matrix.T, len(PROPOSAL_SDS)
    free = prior.terms.to_columns(prior.penalty == 0)

    def signal_of(variance: Array) -> Array:
        return (data.matrix * variance[None]) @ transposed

    free_signal = signal_of(jnp.where(free, prior.free_variance, 0))

    def integrate(signal: Array, log_factor: Array) -> _Marginal:
        signal = free_signal + jnp.exp(-2 * log_factor) * signal
        factor = factorise(signal + jnp.diag(prior_precision(signal, jnp.ones(rank))))
        white = whiten(factor, data.response)
        squares = data.leftover + white @ white
        likelihood = -jnp.log(jnp.diagonal(factor)).sum() - data.rows * jnp.log(squares) / 2
        return _Marginal(log_factor, factor, squares, likelihood)

    def rescale(noise: Noise, signal: Array, penalty: Array) -> _Marginal:
        start = integrate(signal, jnp.zeros(()))
        if prior.shape is None:
            return start
        # A move leaves the old σ² stale, so none may be taken where that must be kept.
        allowed = jnp.isfinite(noise.gamma[0])

        def move(old: _Marginal, noise: tuple[Array, Array]) -> tuple[_Marginal, None]:
            step, uniform = noise
            new = integrate(signal, old.log_factor + step)
            odds = prior.log_odds_of_scaling(penalty * jnp.exp(old.log_factor), step)
            accepted = allowed & (uniform < jnp.exp(odds + new.likelihood - old.likelihood))
            return jax.tree.map(partial(jnp.where, accepted), new, old), None

        # Each λ's own prior opposes the move, unless their rate moves with them.
        free_scales = 1 if prior.random_rate else len(penalty)
        steps = noise.normal[:moves] * np.array(PROPOSAL_SDS) / free_scales**0.5
        return jax.lax.scan(move, start, (steps, noise.uniform))[0]

    def advance(noise: tuple[Noise, Noise], state: LinearState) -> tuple[LinearState, None]:
        penalty, variance = _update_prior(prior, noise[0], state)
        marginal = rescale(noise[1], signal_of(jnp.where(free, 0, variance)), penalty)
        factor = jnp.exp(marginal.log_factor)
        penalty, variance = penalty * factor, jnp.where(free, variance, variance / factor**2)
        noise_variance = _draw_noise_variance(marginal.squares, data, noise[1], state)

        normal = jnp.sqrt(noise_variance) * noise[1].normal[moves:]
        from_prior = jnp.sqrt(variance) * normal[rank:]
        misfit = whiten(marginal.cholesky, data.response - from_prior @ transposed - normal[:rank])
        position = from_prior + variance * (colour(marginal.cholesky, misfit) @ data.matrix)
        return LinearState(position, penalty, noise_variance), None

    return _kernel(data, prior, advance, normals=moves + rank + columns, uniforms=moves)


def _kernel(data: Reduced, prior: Prior, advance: Callable[..., Any], **noise: Any) -> Kernel:
    def init(position: Array, rng_key: Array | None = None) -> LinearState:
        return LinearState(position, prior.centre, jnp.ones((), position.dtype))

    return Kernel(init, partial(prior.draw_noise, shape=data.rows / 2, **noise), advance)


def _update_prior(prior: Prior, noise: Noise, state: LinearState) -> tuple[Array, Array]:
    return prior.update(noise, state.position / jnp.sqrt(state.noise_variance), state.penalty)


def _draw_noise_variance(squares: Array, data: Reduced, noise: Noise, state: LinearState) -> Array:
    draw = squares / (data.rows * noise.gamma[0])
    return jnp.where(jnp.isnan(noise.gamma[0]), state.noise_variance, draw)


def _bordered(matrix: Array, border: Array) -> Array:
    last = jnp.arange(len(border)) == len(matrix)
    padded = jnp.pad(matrix, (0, 1))
    return jnp.where(last[:, None], border[None], jnp.where(last[None], border[:, None], padded))
