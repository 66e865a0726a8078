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
    """A linear model whose residual sum of squares is ``leftover + ‖response - matrix coef‖²``.

    Any design and response will do, with no leftover. Rotated to their rank, they cost less.

    Attributes
    ----------
    matrix : (rank, columns)
        The design, or the R of its QR decomposition.
    response : (rank,)
        The response, rotated alike.
    leftover, rows : scalar
        The sum of squares that the rotation leaves out, and the number of rows before it.
    anchor : (columns,), optional
        The least-squares fit. Give it if the residuals are nearly zero, to keep their precision.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> x, y = jnp.vander(jnp.arange(5.0), 2), jnp.array([1.0, 2.0, 2.0, 4.0, 6.0])
    >>> q, r = jnp.linalg.qr(x)
    >>> data = core.Reduced(r, y @ q, leftover=y @ y - jnp.sum((y @ q) ** 2), rows=5.0)
    >>> round(float(data.leftover), 1)
    1.6
    """

    matrix: AnyArray
    response: AnyArray
    leftover: AnyArray
    rows: AnyArray
    anchor: ArrayLike = 0.0


class LinearState(NamedTuple):
    """The state of a linear model's kernel.

    Attributes
    ----------
    position : (columns,)
        The coefficients.
    penalty : (terms,), or (1,) if shared
        Each λ.
    noise_variance : scalar
        σ².

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> data = core.Reduced(10 * jnp.eye(2), jnp.array([20.0, 0.0]), leftover=98.0, rows=100.0)
    >>> prior = core.Prior(core.Terms.of_sizes([1, 1]), penalty=jnp.ones(2))
    >>> kernel = core.tall_linear_gibbs(data, prior)
    >>> float(kernel.init(jnp.zeros(2)).noise_variance)
    1.0
    """

    position: AnyArray
    penalty: AnyArray
    noise_variance: AnyArray


class LinearInfo(NamedTuple):
    """What a sweep of a linear model's kernel reports.

    Attributes
    ----------
    sum_of_squares : scalar
        The least penalised sum of squares given τ². σ² is this over a χ² on the rows.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> data = core.Reduced(10 * jnp.eye(2), jnp.array([20.0, 0.0]), leftover=98.0, rows=100.0)
    >>> prior = core.Prior(core.Terms.of_sizes([1, 1]), penalty=jnp.ones(2))
    >>> kernel = core.tall_linear_gibbs(data, prior)
    >>> state, info = kernel.step(jax.random.key(0), kernel.init(jnp.ones(2)))
    >>> bool(info.sum_of_squares > data.leftover)
    True
    """

    sum_of_squares: Array


class _Marginal(NamedTuple):
    """The response's law given τ², once λ is multiplied and τ divided by a factor."""

    log_factor: Array
    cholesky: Array  # of its covariance over σ²
    squares: Array
    likelihood: Array


def linear_gibbs(data: Reduced, prior: Prior) -> Kernel:
    """Sample a linear model's posterior, through a matrix of columns by columns.

    Parameters
    ----------
    data, prior
        The model, and the prior on its coefficients over σ.

    Returns
    -------
    Kernel
        Its state is a ``LinearState``, and its info a ``LinearInfo``.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> data = core.Reduced(10 * jnp.eye(2), jnp.array([20.0, 0.0]), leftover=98.0, rows=100.0)
    >>> prior = core.Prior(core.Terms.of_sizes([1, 1]), penalty=jnp.ones(2))
    >>> kernel = core.tall_linear_gibbs(data, prior)
    >>> starts = jnp.ones((4, 2))
    >>> states, info = core.run_chains(kernel, jax.random.key(0), starts, warmup=50, sweeps=500)
    >>> round(float(states.position[..., 0].mean()), 1)
    2.0
    """
    prior.require_columns(data.matrix.shape[1])
    residual = data.response - data.matrix @ (data.anchor + jnp.zeros(data.matrix.shape[1]))
    gram, score = data.matrix.T @ data.matrix, residual @ data.matrix
    squares_at_anchor = data.leftover + residual @ residual

    def advance(noise: tuple[Noise, Noise], state: LinearState) -> tuple[LinearState, LinearInfo]:
        penalty, variance = _update_prior(prior, noise[0], state)
        precision, prior_score = prior_precision(gram, variance), data.anchor / variance
        # The factor's last row is the whitened score, then the root of the sum of squares.
        corner = squares_at_anchor + jnp.sum(prior_score * data.anchor)
        border = jnp.append(score - prior_score, corner)
        factor = factorise(_bordered(gram + jnp.diag(precision), border))
        squares = factor[-1, -1] ** 2
        noise_variance = _draw_noise_variance(squares, data, noise[1], state)
        white = jnp.append(jnp.sqrt(noise_variance) * noise[1].normal, -factor[-1, -1])
        position = data.anchor + colour(factor, white)[:-1]
        return LinearState(position, penalty, noise_variance), LinearInfo(squares)

    return _kernel(data, prior, advance, normals=len(score), uniforms=0)


def wide_linear_gibbs(data: Reduced, prior: Prior) -> Kernel:
    """Sample a linear model's posterior, through a matrix of rows by rows (Bhattacharya et al.).

    With many columns a row, τ² all but fixes λ, and the plain sweep mixes slowly. So Metropolis
    moves multiply λ by a factor and divide τ by it, with the coefficients and σ² integrated out.

    Parameters
    ----------
    data, prior
        The model, and the prior on its coefficients over σ.

    Returns
    -------
    Kernel
        Its state is a ``LinearState``, and its info a ``LinearInfo``.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> x = jax.random.normal(jax.random.key(1), (20, 50))
    >>> data = core.Reduced(x, 3 * x[:, 0], leftover=0.0, rows=20.0)
    >>> prior = core.Prior(core.Terms.of_sizes([1] * 50), penalty=jnp.ones(50))
    >>> kernel, starts = core.wide_linear_gibbs(data, prior), jnp.ones((4, 50))
    >>> states, info = core.run_chains(kernel, jax.random.key(0), starts, warmup=50, sweeps=500)
    >>> int(states.position.mean(axis=(0, 1)).argmax())
    0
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
        n_penalties = 1 if prior.random_rate else len(penalty)
        steps = noise.normal[:moves] * np.array(PROPOSAL_SDS) / n_penalties**0.5
        return jax.lax.scan(move, start, (steps, noise.uniform))[0]

    def advance(noise: tuple[Noise, Noise], state: LinearState) -> tuple[LinearState, LinearInfo]:
        penalty, variance = _update_prior(prior, noise[0], state)
        marginal = rescale(noise[1], signal_of(jnp.where(free, 0, variance)), penalty)
        factor = jnp.exp(marginal.log_factor)
        penalty, variance = penalty * factor, jnp.where(free, variance, variance / factor**2)
        noise_variance = _draw_noise_variance(marginal.squares, data, noise[1], state)

        normal = jnp.sqrt(noise_variance) * noise[1].normal[moves:]
        from_prior = jnp.sqrt(variance) * normal[rank:]
        misfit = whiten(marginal.cholesky, data.response - from_prior @ transposed - normal[:rank])
        position = from_prior + variance * (colour(marginal.cholesky, misfit) @ data.matrix)
        return LinearState(position, penalty, noise_variance), LinearInfo(marginal.squares)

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
