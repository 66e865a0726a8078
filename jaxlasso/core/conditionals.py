"""The Gibbs samplers' conditional draws, in forms that hold at extreme scales.

Where the law changes from sweep to sweep, a draw is a pure function of standard noise, so a
runner can generate a whole chain's noise at once. That noise has 32 random bits per value: it is
several times cheaper than with 64, and the same in every JAX version.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.linalg import solve_and_colour


def standard_noise(key: Array, shape: tuple[int, ...], normals: int) -> tuple[Array, Array]:
    """Draw an array whose first ``normals`` columns are normal and the rest uniform; split it."""
    # One call to the generator, since each takes a tenth of a second to compile. The half step
    # keeps the values inside (0, 1).
    uniform = jax.random.uniform(key, shape, jnp.float32) + np.float32(2**-24)
    gaussian = np.float32(2**0.5) * jax.lax.erf_inv(2 * uniform[..., :normals] - 1)
    return gaussian.astype(float), uniform[..., normals:].astype(float)


@jax.jit
def normal(noise: Array, information: Array, score: Array, variance: Array) -> tuple[Array, Array]:
    """Return the mean of ``N(A⁻¹ score, A⁻¹)`` and a centred draw from it.

    ``A = information + diag(1 / variance)``, and ``noise`` is standard normal.
    """
    # Prior precision below the rounding error of the information could not make up for its
    # singularity, as with duplicated columns.
    floor = 4 * len(score) * jnp.finfo(score.dtype).eps * jnp.diagonal(information)
    precision = information + jnp.diag(jnp.maximum(1 / variance, floor))
    mean, deviation = solve_and_colour(precision, score, noise)
    return mean, deviation


@jax.jit
def reciprocal_inverse_gaussian(
    noise: Array, uniform: Array, magnitude: Array, penalty: Array
) -> Array:
    """Draw τ², where ``1 / τ²`` is inverse Gaussian of mean ``λ / magnitude`` and shape ``λ²``.

    ``penalty`` is λ, and ``noise`` is standard normal. This is the method of Michael, Schucany
    and Haas, arranged to have no subtraction, so ``magnitude`` may be zero.
    """
    centre = penalty * magnitude
    half_square = noise**2 / 2
    upper = centre + half_square + jnp.sqrt(half_square * (half_square + 2 * centre))
    root = jnp.where(uniform * (upper + centre) <= upper, upper, centre * (centre / upper))
    return jnp.maximum(root / penalty**2, jnp.finfo(root.dtype).tiny)


@jax.jit
def gamma(key: Array, shape: Array) -> Array:
    """Draw one unit-rate gamma variable per element of ``shape``, by Marsaglia and Tsang's method.

    Every element shares one rejection loop, which is several times faster than
    ``jax.random.gamma``.
    """
    boosted = shape < 1
    offset = jnp.where(boosted, shape + 1, shape) - 1 / 3

    def attempt(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        count, draws = carry
        pair = standard_noise(jax.random.fold_in(key, count), (2 * shape.size,), shape.size)
        noise, uniform = (half.reshape(shape.shape).astype(offset.dtype) for half in pair)
        shift = noise / jnp.sqrt(9 * offset)
        bound = noise**2 / 2 + offset * (3 * (jnp.log1p(shift) - shift) - (3 + shift) * shift**2)
        # Given acceptance, the slack is a fresh log-uniform: the one that shapes below 1 need.
        slack = jnp.log(uniform) - bound
        value = offset * (1 + shift) ** 3 * jnp.exp(jnp.where(boosted, slack / shape, 0))
        return count + 1, jnp.where((draws < 0) & (slack <= 0), value, draws)

    pending = jnp.where((shape > 0) & jnp.isfinite(shape), -jnp.ones_like(offset), jnp.nan)
    return jax.lax.while_loop(lambda carry: (carry[1] < 0).any(), attempt, (0, pending))[1]


@partial(jax.jit, static_argnames="size")
def dirichlet(key: Array, size: int) -> Array:
    """Draw from the flat Dirichlet law, by normalising exponentials."""
    draws = jax.random.exponential(key, (size,), jnp.float32).astype(float)
    return draws / draws.sum()
