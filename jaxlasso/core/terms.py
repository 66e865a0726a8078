"""Terms: blocks of columns that enter or leave a model together."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


class Terms(NamedTuple):
    """A partition of the columns into consecutive blocks."""

    of_column: Array
    sizes: Array

    @classmethod
    def of_sizes(cls, sizes: Sequence[int]) -> Self:
        """Build the partition whose term ``t`` has ``sizes[t]`` columns."""
        return cls(*jax.device_put((np.repeat(np.arange(len(sizes)), sizes), np.asarray(sizes))))

    @property
    def all_single(self) -> bool:
        """Whether every term is one column; known while tracing."""
        return self.sizes.shape == self.of_column.shape

    def total(self, per_column: Array) -> Array:
        """Sum a vector within each term."""
        if self.all_single:
            return per_column
        membership = self.of_column[:, None] == jnp.arange(len(self.sizes))[None, :]
        return per_column @ membership.astype(per_column.dtype)

    def norms(self, per_column: Array) -> Array:
        """Take the Euclidean norm within each term."""
        return jnp.abs(per_column) if self.all_single else jnp.sqrt(self.total(per_column**2))

    def spread(self, per_term: Array) -> Array:
        """Repeat each term's value over its columns."""
        return per_term if self.all_single else per_term[self.of_column]

    def directions(self, per_column: Array) -> Array:
        """Scale each term to unit norm; a zero term stays zero."""
        norms = self.norms(per_column)
        return per_column / self.spread(jnp.where(norms > 0, norms, 1))
