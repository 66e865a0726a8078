"""The Gibbs samplers' conditional draws, in forms that hold at extreme scales.

A draw is a pure function of standard noise, so a runner can generate a whole chain's noise at
once. The noise is made in single precision: that is several times cheaper, and, unlike JAX's
64-bit Philox stream, the same from version to version.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.linalg import solve_and_colour


class Noise(NamedTuple):
    """Standard normals, uniforms, and gamma draws of mean 1 that are NaN where they failed."""

    normal: Array
    uniform: Array
    gamma: Array


def draw_noise(key: Array, count: int, normals: int, uniforms: int, shapes: Array) -> Noise:
    """Make the noise of ``count`` sweeps, with one gamma draw for each of the ``shapes``."""
    edges = np.cumsum([normals, uniforms, len(shapes)])
    parts = jnp.split(uniform_noise(key, (count, edges[-1] + len(shapes))), edges, axis=1)
    draw, drawn = gamma(as_normal(parts[2]), parts[3].astype(float), shapes[None])
    unit_mean = jnp.where(drawn, draw / shapes[None], jnp.nan)
    return Noise(as_normal(parts[0]), parts[1].astype(float), unit_mean)


def uniform_noise(key: Array, shape: tuple[int, ...]) -> Array:
    """Draw single-precision uniforms, strictly between 0 and 1."""
    return jax.random.uniform(key, shape, jnp.float32) + np.float32(2**-24)


def as_normal(uniform: Array) -> Array:
    """Turn uniform noise into standard normal noise."""
    return (2**0.5 * jax.lax.erf_inv(2 * uniform - 1)).astype(float)


@jax.jit
def normal(noise: Array, information: Array, score: Array, variance: Array) -> tuple[Array, Array]:
    """Draw from ``N(A⁻¹ score, A⁻¹)``, where ``A = information + diag(1 / variance)``.

    Parameters
    ----------
    noise : (columns,)
        Standard normal.
    information, score : (columns, columns) and (columns,)
        The quadratic log-likelihood.
    variance : (columns,)
        The prior's.

    Returns
    -------
    mean, deviation : (columns,)
        Their sum is the draw.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> ones = jnp.ones(1)
    >>> mean, deviation = core.conditionals.normal(ones, 3 * jnp.eye(1), 8 * ones, ones)
    >>> mean.tolist(), deviation.tolist()
    ([2.0], [0.5])
    """
    precision = information + jnp.diag(prior_precision(information, variance))
    mean, deviation = solve_and_colour(precision, score, noise)
    return mean, deviation


def prior_precision(information: Array, variance: Array) -> Array:
    """Invert a prior's variances, for adding to the diagonal of the ``information``."""
    # Prior precision below the rounding error of the information could not make up for its
    # singularity, as with duplicated columns.
    floor = 4 * len(variance) * np.finfo(information.dtype).eps * jnp.diagonal(information)
    return jnp.maximum(1 / variance, floor)


@jax.jit
def reciprocal_inverse_gaussian(
    noise: Array, uniform: Array, magnitude: Array, penalty: Array
) -> Array:
    """Draw τ², where ``1 / τ²`` is inverse Gaussian of mean ``λ / magnitude`` and shape ``λ²``.

    This is the method of Michael, Schucany and Haas, arranged to have no subtraction.

    Parameters
    ----------
    noise, uniform : (terms,)
        Standard normal, and uniform.
    magnitude, penalty : (terms,)
        The norm of each term's coefficients, which may be zero, and its λ.

    Examples
    --------
    >>> from jaxlasso import core
    >>> float(core.conditionals.reciprocal_inverse_gaussian(3.0, 0.5, magnitude=0.0, penalty=2.0))
    2.25
    """
    centre = penalty * magnitude
    half_square = noise**2 / 2
    upper = centre + half_square + jnp.sqrt(half_square * (half_square + 2 * centre))
    root = jnp.where(uniform * (upper + centre) <= upper, upper, centre * (centre / upper))
    return jnp.maximum(root / penalty**2, np.finfo(root.dtype).tiny)


@jax.jit
def gamma(noise: Array, uniform: Array, shape: Array) -> tuple[Array, Array]:
    """Make one of Marsaglia and Tsang's attempts at a unit-rate gamma draw; say if it succeeded.

    Successes, at least 95% of attempts, have the exact law. A Gibbs sampler that keeps its old
    value after a failure is still exact, and needs no rejection loop.
    """
    boosted = shape < 1
    offset = jnp.where(boosted, shape + 1, shape) - 1 / 3
    shift = noise / jnp.sqrt(9 * offset)
    bound = noise**2 / 2 + offset * (3 * (jnp.log1p(shift) - shift) - (3 + shift) * shift**2)
    # Given success, the slack is a fresh log-uniform: the one that shapes below 1 need.
    slack = jnp.log(uniform) - bound
    return offset * (1 + shift) ** 3 * jnp.exp(jnp.where(boosted, slack / shape, 0)), slack <= 0


@jax.jit
def modified_half_normal(
    noise: Array, uniform: Array, current: Array, shape: Array, linear: Array, quadratic: Array
) -> Array:
    """Take a Metropolis step on the density ``x^(shape - 1) exp(-linear x - quadratic x²)``.

    The proposal is the gamma of that shape whose logarithm has the same mode. It does not depend on
    ``current``, and at least two in three are accepted. ``noise`` is gamma of mean 1.
    """
    mode = 2 * shape / (linear + jnp.sqrt(linear**2 + 8 * quadratic * shape))
    proposal = mode * noise
    odds = jnp.exp(quadratic * ((current - mode) ** 2 - (proposal - mode) ** 2))
    return jnp.where(uniform < odds, proposal, current)


@partial(jax.jit, static_argnames="size")
def dirichlet(key: Array, size: int) -> Array:
    """Draw from the flat Dirichlet law, by normalising exponentials."""
    draws = -jnp.log(uniform_noise(key, (size,))).astype(float)
    return draws / draws.sum()
