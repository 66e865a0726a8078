"""Repeated measurements, laid out so that all the subjects are computed at once."""

from typing import NamedTuple, Self

import jax
import numpy as np
from jax import Array

from jaxlasso.arrays import Floats, Ints
from jaxlasso.core.linalg import AnyArray

# What a block costs beyond its cells, in cells.
BLOCK_OVERHEAD = 3


class Panel(NamedTuple):
    """(width, blocks) arrays. A block holds one subject's rows; a subject may need several."""

    columns: dict[str, AnyArray]
    outcome: AnyArray
    present: AnyArray  # 0 in the padding, which repeats a real row
    owner: AnyArray  # each block's subject
    counts: AnyArray  # each subject's rows

    @classmethod
    def pack(cls, columns: dict[str, Floats], outcome: Floats, subject: Ints) -> Self:
        """Lay out rows that are sorted by ``subject``, in the width that wastes least."""
        counts = np.bincount(subject)
        widths = np.unique(np.quantile(counts, np.linspace(0, 1, 21), method="lower"))
        width = int(min(widths, key=lambda w: (w + BLOCK_OVERHEAD) * np.ceil(counts / w).sum()))
        owner = np.repeat(np.arange(len(counts)), -(-counts // width))
        ends = np.cumsum(counts)[owner]
        earlier_blocks = np.arange(len(owner)) - np.searchsorted(owner, owner)
        rows = ends - counts[owner] + width * earlier_blocks + np.arange(width)[:, None]
        cells = np.minimum(rows, ends - 1)
        packed = {name: values[cells] for name, values in columns.items()}
        return cls(packed, outcome[cells], 1.0 * (rows < ends), owner, 1.0 * counts)

    def unpack(self, cells: Floats) -> Floats:
        """List the cells in the order of the rows."""
        return cells.T[self.present.T > 0]

    def within_variance(self) -> np.float64:
        """Pool the outcome's variance about each subject's mean."""
        outcome, counts = self.unpack(self.outcome), self.counts.astype(int)
        means = np.add.reduceat(outcome, counts.cumsum() - counts) / counts
        return np.square(outcome - means.repeat(counts)).sum() / (counts - 1).sum()

    def to_blocks(self, per_subject: Array) -> Array:
        """Give each block its subject's value."""
        return per_subject if len(self.owner) == len(self.counts) else per_subject[self.owner]

    def total(self, cells: Array) -> Array:
        """Sum the cells of each subject."""
        # XLA hands a plain sum to a library, and then cannot fuse the model into it.
        sums = jax.lax.reduce(cells * self.present, 0.0, lambda x, y: x - (-y), [0])
        if len(self.owner) == len(self.counts):
            return sums
        return jax.ops.segment_sum(sums, self.owner, len(self.counts), indices_are_sorted=True)

    def products(self, left: Array, right: Array) -> Array:
        """Sum the products of two stacks of cells, to (subjects, left, right)."""
        total = jax.vmap(jax.vmap(self.total, out_axes=1), out_axes=1)
        return total(left[:, None] * right[None, :])
