"""Linear algebra that stays fast, and cannot deadlock, under vmap."""

from collections.abc import Callable
from functools import reduce, wraps
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_batching import sequential_vmap
from jax.scipy.linalg import solve_triangular
from numpy.typing import NDArray

# A field that jit may be given in NumPy, and moves to the device itself.
AnyArray = Any

PRODUCTS_BUDGET_BYTES = 2**27
PRODUCTS_MAX_COLUMNS = 128


def _unbatched_on_cpu(function: Callable[..., Array]) -> Callable[..., Array]:
    """Make vmap loop over ``function`` on the CPU.

    A batched LAPACK call blocks a pool thread while it waits for the same pool, so in JAX 0.10
    two at once hang for ever on two cores. A call on one matrix never uses the pool.
    """

    @wraps(function)
    def dispatch(*arrays: Array) -> Array:
        return jax.lax.platform_dependent(*arrays, cpu=sequential_vmap(function), default=function)

    return dispatch


def _cholesky(matrix: Array) -> Array:
    # The transpose of a symmetric matrix is the same matrix, in LAPACK's memory order.
    return jax.lax.linalg.cholesky(matrix.T, symmetrize_input=False)


@_unbatched_on_cpu
def solve_positive(matrix: Array, vector: Array) -> Array:
    """Solve a positive definite system; an indefinite one gives NaN."""
    factor = _cholesky(matrix)
    return jax.scipy.linalg.cho_solve((factor, True), vector)


@_unbatched_on_cpu
def solve_and_colour(matrix: Array, vector: Array, noise: Array) -> Array:
    """Stack ``matrix⁻¹ vector`` and white ``noise`` recoloured to covariance ``matrix⁻¹``."""
    factor = _cholesky(matrix)
    whitened = solve_triangular(factor, vector, lower=True)
    return solve_triangular(factor, jnp.stack([whitened, noise]).T, lower=True, trans="T").T


factorise = _unbatched_on_cpu(_cholesky)


@_unbatched_on_cpu
def whiten(factor: Array, vector: Array) -> Array:
    """Apply the inverse of a lower Cholesky factor."""
    return solve_triangular(factor, vector, lower=True)


@_unbatched_on_cpu
def colour(factor: Array, vector: Array) -> Array:
    """Apply the inverse of a lower Cholesky factor's transpose."""
    return solve_triangular(factor, vector, lower=True, trans="T")


def solve_within(matrix: Array, vector: Array, active: Array) -> Array:
    """Solve a positive definite system for the ``active`` unknowns, with the others at zero."""
    identity = jnp.eye(len(vector), dtype=matrix.dtype)
    restricted = jnp.where(active[:, None] & active[None, :], matrix, identity)
    return solve_positive(restricted, jnp.where(active, vector, 0))


def inverse_root(matrices: Array) -> Array:
    """Invert the lower Cholesky factors of many tiny matrices, eliminating in all at once."""
    size = matrices.shape[-1]
    identity = jnp.broadcast_to(jnp.eye(size), matrices.shape)
    remaining, rows = jnp.concatenate([matrices, identity], axis=-1), []
    for pivot in range(size):
        row = remaining[..., :1, :] * jax.lax.rsqrt(remaining[..., :1, pivot, None])
        remaining = remaining[..., 1:, :] - row[..., pivot + 1 : size].mT * row
        rows.append(row[..., size:])
    return jnp.concatenate(rows, axis=-2)


def times(matrices: Array, vectors: Array) -> Array:
    """Multiply tiny matrices by vectors, in a form that fuses with what surrounds it."""
    return reduce(
        jnp.add, (matrices[..., k] * vectors[..., k, None] for k in range(vectors.shape[-1]))
    )


@_unbatched_on_cpu
def _direct_gram(matrix: Array, weights: Array) -> Array:
    return matrix.T @ (weights[:, None] * matrix)


class Regressors(NamedTuple):
    """A design matrix, prepared for many weighted Gram matrices.

    With the columns' pairwise products at hand, the Gram matrices of a whole batch of weight
    vectors are one matrix product. The products are left out of large designs.
    """

    matrix: Array
    transposed: Array  # a copy, since XLA would repack the matrix for every prediction
    products: Array | None

    @classmethod
    def prepare(cls, matrix: Array | NDArray[np.floating]) -> Self:
        """Wrap a (rows, columns) matrix. A NumPy one is prepared with nothing to compile."""
        left, right = np.triu_indices(matrix.shape[1])
        size = len(matrix) * len(left) * matrix.dtype.itemsize
        affordable = size <= PRODUCTS_BUDGET_BYTES and matrix.shape[1] <= PRODUCTS_MAX_COLUMNS
        products = matrix[:, left] * matrix[:, right] if affordable else None
        return cls(*jax.device_put((matrix, matrix.T.copy(), products)))

    def predict(self, coef: Array) -> Array:
        """Return ``X coef``."""
        # In this order vmap leaves the batch axis first; the other costs a transposition.
        return coef @ self.transposed

    def gram(self, weights: Array) -> Array:
        """Return ``Xᵀ diag(weights) X``."""
        if self.products is None:
            return _direct_gram(self.matrix, weights)
        columns = self.matrix.shape[1]
        left, right = np.triu_indices(columns)
        position = np.empty((columns, columns), np.int32)
        position[left, right] = position[right, left] = np.arange(len(left))
        return (weights @ self.products)[position]
