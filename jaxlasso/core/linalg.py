"""Linear algebra that stays fast, and cannot deadlock, under vmap."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce, wraps
from itertools import pairwise
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_batching import sequential_vmap
from jax.scipy.linalg import solve_triangular
from jax.typing import ArrayLike
from numpy.typing import NDArray

# A record's field that holds a NumPy array on the host, and a JAX array under jit.
AnyArray = Any

COPY_BUDGET_BYTES = 2**27
PRODUCTS_BUDGET_BYTES = 2**24
SMALL_MATRIX = 25  # up to this side, a linear model's sweep is a quarter quicker without LAPACK
BLOCK_ROWS, LEAST_BAND_COLUMNS, MAX_BANDS = 128, 16, 6  # what a weighted copy holds at once


def with_full_products[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Keep a GPU from rounding single-precision products to TF32, which spoils KKT conditions."""

    @wraps(function)
    def precisely(*arguments: P.args, **options: P.kwargs) -> R:
        # A CPU never rounds so, and the setting makes its small products four times slower.
        on_cpu = jax.default_backend() == "cpu"
        with jax.default_matmul_precision("default" if on_cpu else "highest"):
            return function(*arguments, **options)

    return precisely


def _unbatched_on_cpu(function: Callable[..., Array]) -> Callable[..., Array]:
    """Make vmap loop over ``function`` on the CPU.

    A batched LAPACK call blocks a pool thread while it waits for the same pool, so in JAX 0.10
    two at once hang for ever on two cores. A call on one matrix never uses the pool. Delete this
    once the test of two batched solves, and ``python -m benchmarks soak``, pass without it.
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
    return jax.scipy.linalg.cho_solve((_cholesky(matrix), True), vector)


@_unbatched_on_cpu
def solve_and_colour(matrix: Array, vector: Array, noise: Array) -> Array:
    """Stack ``matrix⁻¹ vector`` and white ``noise`` recoloured to covariance ``matrix⁻¹``."""
    factor = _cholesky(matrix)
    whitened = solve_triangular(factor, vector, lower=True)
    return solve_triangular(factor, jnp.stack([whitened, noise]).T, lower=True, trans="T").T


@_unbatched_on_cpu
def factorise(matrix: Array) -> Array:
    """Find the lower Cholesky factor of a positive definite matrix."""
    on_cpu = _cholesky_by_rows if len(matrix) <= SMALL_MATRIX else _cholesky
    return jax.lax.platform_dependent(matrix, cpu=on_cpu, default=_cholesky)


def _cholesky_by_rows(matrix: Array) -> Array:
    def add_row(row: Array, upper: Array) -> Array:
        left = matrix[row] - upper[:, row] @ upper
        values = jnp.where(jnp.arange(len(matrix)) >= row, left * jax.lax.rsqrt(left[row]), 0)
        return jax.lax.dynamic_update_index_in_dim(upper, values, row, axis=0)

    return jax.lax.fori_loop(0, len(matrix), add_row, jnp.zeros_like(matrix)).T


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


def invert(matrix: Array) -> Array:
    """Invert one tiny positive definite matrix."""
    root = inverse_root(matrix)
    return times(root.T[None], root.T)


def times(matrices: Array, vectors: Array) -> Array:
    """Multiply tiny matrices by vectors, in a form that fuses with what surrounds it."""
    return reduce(
        jnp.add, (matrices[..., k] * vectors[..., k, None] for k in range(vectors.shape[-1]))
    )


class Support(NamedTuple):
    """Some of a design's rows: the first ``count`` of those listed in ``rows``."""

    rows: AnyArray
    count: AnyArray


_product = with_full_products(jnp.matmul)


def _blocked_gram(matrix: Array, weights: Array, support: Support) -> Array:
    """Sum the lower triangle, in bands of columns, over blocks of rows that stay in cache."""
    matrix, weights, listed = map(jnp.asarray, (matrix, weights, support.rows))
    length, width = matrix.shape
    band = max(LEAST_BAND_COLUMNS, -(-width // MAX_BANDS))
    bands = list(pairwise([*range(0, width, band), width]))

    def add(index: Array, sums: list[Array]) -> list[Array]:
        places = index * BLOCK_ROWS + jnp.arange(BLOCK_ROWS)
        rows = listed[jnp.minimum(places, length - 1)]
        block, own = matrix[rows], jnp.where(places < support.count, weights[rows], 0)
        weighted = block.T * own.astype(jnp.result_type(block, float))[None]
        return [
            total + _product(weighted[first:last], block[:, :last])
            for total, (first, last) in zip(sums, bands, strict=True)
        ]

    dtype = jnp.result_type(matrix, weights)
    zeros = [jnp.zeros((last - first, last), dtype) for first, last in bands]
    sums = jax.lax.fori_loop(0, -(-support.count // BLOCK_ROWS), add, zeros)
    lower = jnp.concatenate([jnp.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in sums])
    return jnp.where(jnp.tri(width, dtype=bool), lower, lower.T)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Regressors:
    """A design matrix, ready for many weighted Gram matrices. Build one by ``Regressors.prepare``.

    Attributes
    ----------
    matrix : (rows, columns)
        The design.
    transposed : (columns, rows), optional
        A copy that makes predictions quicker.
    products : (pairs of columns, rows), optional
        With these, the Gram matrices of a whole batch of weight vectors are one matrix product.
        A large design does without them, and without the copy.
    omitted
        The number of last columns to ignore, so that nested models can share the arrays.
    rounds
        Whether a vector is rounded to single precision for its product. See ``rounded``.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> regressors = core.Regressors.prepare(jnp.array([[1.0, 0.0], [1.0, 2.0]]))
    >>> regressors.gram(jnp.array([3.0, 1.0])).tolist()
    [[4.0, 2.0], [2.0, 4.0]]
    """

    matrix: Array
    transposed: Array | None = None  # a copy, since XLA would repack the matrix for each prediction
    products: Array | None = None  # (pairs, rows): XLA repacks only a product's second factor
    omitted: int = field(default=0, metadata={"static": True})
    rounds: bool = field(default=False, metadata={"static": True})

    @classmethod
    def prepare(cls, matrix: Array | NDArray[np.floating]) -> Self:
        """Wrap a (rows, columns) matrix. A NumPy one is prepared with nothing to compile."""
        rows, columns = matrix.shape
        if rows > columns and matrix.nbytes > COPY_BUDGET_BYTES:
            return cls(jax.device_put(matrix))
        transposed, products = matrix.T.copy(), None
        if matrix.nbytes * (columns + 1) / 2 <= PRODUCTS_BUDGET_BYTES:
            triangle = [transposed[: j + 1] * transposed[j : j + 1] for j in range(columns)]
            products = matrix.__array_namespace__().concat(triangle)
        return cls(*jax.device_put((matrix, transposed, products)))

    @property
    def width(self) -> int:
        """The number of columns used."""
        return self.matrix.shape[1] - self.omitted

    def take(self, columns: Array) -> Array:
        """Return these columns, each as a row."""
        return (self.matrix.T if self.transposed is None else self.transposed)[columns]

    def select(self, columns: Array) -> Regressors:
        """Keep these columns."""
        # XLA would transpose any simpler selection, and that takes three times as long.
        places = jnp.broadcast_to(columns, (len(self.matrix), len(columns)))
        matrix = jnp.take_along_axis(self.matrix, places, axis=1, mode="promise_in_bounds")
        return Regressors(matrix, self.take(columns), rounds=self.rounds)

    def rounded(self) -> Regressors:
        """Multiply by the matrix in single precision, which is up to three times as quick."""
        copies = self.matrix, self.transposed
        matrix, transposed = jax.tree.map(lambda values: values.astype(np.float32), copies)
        return replace(self, matrix=matrix, transposed=transposed, rounds=True)

    def cast(self, values: ArrayLike) -> Array:
        """Put values in the matrix's precision."""
        return jnp.asarray(values, self.matrix.dtype)

    def predict(self, coef: Array) -> Array:
        """Return ``X coef``."""
        coef = jnp.pad(coef, [(0, 0)] * (coef.ndim - 1) + [(0, self.omitted)])
        # In this order vmap leaves the batch axis first; the other costs a transposition.
        return self._times(coef, self.matrix.T if self.transposed is None else self.transposed)

    def correlate(self, values: Array) -> Array:
        """Return ``Xᵀ values``."""
        return self._times(values, self.matrix)[..., : self.width]

    def _times(self, values: Array, matrix: Array) -> Array:
        if not self.rounds:
            return values @ matrix
        return _product(self.cast(values), matrix).astype(values.dtype)

    def gram(self, weights: Array, support: Support | None = None) -> Array:
        """Return ``Xᵀ diag(weights) X``. It is quicker given the rows that have a weight."""
        if self.products is not None:
            later, earlier = np.sort(np.indices(2 * [self.width]), axis=0)[::-1]
            triangle = jnp.inner(self.products, weights).astype(weights.dtype)
            return triangle[later * (later + 1) // 2 + earlier]
        support = support or Support(jnp.arange(len(weights)), len(weights))
        return _blocked_gram(self.matrix, weights, support)[: self.width, : self.width]
