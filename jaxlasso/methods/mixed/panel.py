"""Repeated measurements, laid out so that all the subjects are computed at once."""

from typing import NamedTuple, Self

import jax
import numpy as np
from jax import Array

from jaxlasso.arrays import Floats, Ints
from jaxlasso.core.batching import pad, padded_rows
from jaxlasso.core.linalg import AnyArray

# What a block costs beyond its cells, in cells.
BLOCK_OVERHEAD = 3
PADDING_STEP = 4  # of subjects and of blocks. A spare one costs as much as a real one.


class Panel(NamedTuple):
    """(width, blocks) arrays. A block holds one subject's rows; a subject may need several.

    Spare subjects and blocks come last, so that near sizes share their programs.
    """

    columns: dict[str, AnyArray]
    outcome: AnyArray
    present: AnyArray  # 0 in the padding, which repeats a real row
    owner: AnyArray  # each block's subject
    counts: AnyArray  # each subject's rows; 0 for a spare one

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
        return cls(packed, outcome[cells], 1.0 * (rows < ends), owner, 1.0 * counts)._padded()

    def _padded(self) -> Self:
        """Add empty blocks to the last subject, then spare subjects that copy the first block.

        With no rows at all, a subject's chains could wander to where the model is undefined.
        """
        subjects, blocks = len(self.counts), len(self.owner)
        spare = np.arange(subjects, padded_rows(subjects, PADDING_STEP))
        filled = subjects + padded_rows(blocks - subjects, PADDING_STEP)
        origin = pad(pad(np.arange(blocks), filled, fill=blocks - 1), filled + len(spare))
        columns, outcome, present = jax.tree.map(lambda cells: cells.take(origin, 1), self[:3])
        present[:, blocks:filled] = 0
        owner = np.append(self.owner[origin[:filled]], spare)
        return type(self)(columns, outcome, present, owner, pad(self.counts, subjects + len(spare)))

    @property
    def real(self) -> AnyArray:
        """Which subjects are not spare."""
        return self.counts > 0

    def unpack(self, cells: Floats) -> Floats:
        """List the cells in the order of the rows."""
        return cells.T[(self.present * self.real[self.owner]).T > 0]

    def within_variance(self) -> np.float64:
        """Pool the outcome's variance about each subject's mean."""
        outcome, counts = self.unpack(self.outcome), self.counts[self.real].astype(int)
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
