"""Terms: blocks of columns that enter or leave a model together."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.arrays import Ints
from jaxlasso.core.linalg import AnyArray

# Up to here, summing by a matrix product beats summing by segment.
DENSE_TERMS = 128


class Terms(NamedTuple):
    """A partition of the columns into consecutive blocks. Build one by ``Terms.of_sizes``.

    Attributes
    ----------
    of_column : (columns,)
        Each column's term.
    sizes : (terms,)
        Each term's number of columns.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> core.Terms.of_sizes([1, 2]).norms(jnp.array([-1.0, 3.0, 4.0])).tolist()
    [1.0, 5.0]
    """

    of_column: AnyArray
    sizes: AnyArray

    @classmethod
    def of_sizes(cls, sizes: Sequence[int] | Ints) -> Self:
        """Build the partition whose term ``t`` has ``sizes[t]`` columns."""
        return cls(*jax.device_put((np.repeat(np.arange(len(sizes)), sizes), np.asarray(sizes))))

    @classmethod
    def padded(cls, sizes: Sequence[int] | Ints, columns: int, *, general: bool = False) -> Self:
        """Add single terms, on the host, up to so many ``columns``; those decide every shape.

        ``general`` gives single terms the shapes of blocks, so that both share their programs.
        """
        filled = np.append(sizes, np.ones(columns - np.sum(sizes), int))
        # Spare terms have no column. As many terms as columns would mean `all_single`.
        spare = np.ones(columns + 1 - len(filled) if general or filled.max() > 1 else 0, int)
        of_column = np.repeat(np.arange(len(filled)), filled)
        return cls(of_column, np.append(filled, spare))

    @property
    def all_single(self) -> bool:
        """Whether every term is one column; known while tracing."""
        return self.sizes.shape == self.of_column.shape

    def total(self, per_column: Array) -> Array:
        """Sum a vector within each term."""
        if self.all_single:
            return per_column
        if len(self.sizes) > DENSE_TERMS:
            return jax.ops.segment_sum(per_column, self.of_column, len(self.sizes))
        membership = self.of_column[:, None] == jnp.arange(len(self.sizes))[None, :]
        return per_column @ membership.astype(per_column.dtype)

    def norms(self, per_column: Array) -> Array:
        """Take the Euclidean norm within each term."""
        return jnp.abs(per_column) if self.all_single else _root(self.total(per_column**2))

    def to_columns(self, per_term: Array) -> Array:
        """Repeat each term's value over its columns."""
        return per_term if self.all_single else per_term[self.of_column]

    def directions(self, per_column: Array) -> Array:
        """Scale each term to unit norm; a zero term stays zero."""
        if self.all_single:
            return jnp.sign(per_column)
        norms = self.norms(per_column)
        return per_column / self.to_columns(jnp.where(norms > 0, norms, 1))

    def extended(self) -> Terms:
        """Add a last term, of one column."""
        return Terms(jnp.append(self.of_column, len(self.sizes)), jnp.append(self.sizes, 1))

    def select(self, columns: Array) -> tuple[Terms, Array, Array]:
        """Partition some of the columns, listed term by term.

        Returns the partition, and for each of its terms the original and whether it is whole.
        """
        if self.all_single:
            sizes = jnp.ones_like(columns)
            return Terms(jnp.arange(len(columns)), sizes), columns, sizes > 0
        owners = self.of_column[columns]
        of_column = jnp.cumsum(jnp.diff(owners, prepend=owners[0]) != 0)
        # Spare, empty terms keep the shapes fixed, and unlike those of single columns.
        spare = jnp.zeros(len(columns) + 1, owners.dtype)
        origin, sizes = spare.at[of_column].set(owners), spare.at[of_column].add(1)
        return Terms(of_column, jnp.maximum(sizes, 1)), origin, sizes == self.sizes[origin]


@jax.custom_jvp
def _root(squares: Array) -> Array:
    return jnp.sqrt(squares)


# At a term of zeros, 0 is a subgradient of the norm. The root's own derivative would give NaN.
_root.defjvps(lambda tangent, root, _: tangent / jnp.where(root == 0, jnp.inf, 2 * root))
