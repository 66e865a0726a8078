"""What every layer needs to say about NumPy arrays."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int_]
Flags = NDArray[np.bool_]

BLOCK_ROWS = 4096
WELL_CONDITIONED = 1e-4  # the least eigenvalue of the columns' correlations


def effective_size(weights: Floats) -> float:
    """Count the equally weighted rows that would be as precise (Kish)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def join_columns(matrices: Iterable[Floats]) -> Floats:
    """Join columns as ``np.hstack`` does, but keep each contiguous: several times quicker."""
    return np.vstack([matrix.T for matrix in matrices]).T


def triangle(*columns: Floats, weights: Floats) -> Floats:
    """Find the R of the joined columns' weighted QR, a cache-sized block of rows at a time."""
    factor = np.column_stack([part[:0] for part in columns])
    step = max(BLOCK_ROWS, 8 * factor.shape[1])

    def blocks() -> Iterator[Floats]:
        for rows in (slice(first, first + step) for first in range(0, len(weights), step)):
            yield np.column_stack([part[rows] for part in columns]) * np.sqrt(weights[rows, None])

    if len(weights) > step:
        # The Gram matrix's Cholesky factor is several times quicker, but squares the condition.
        gram = np.asarray(sum(block.T @ block for block in blocks()))
        lengths = np.sqrt(gram.diagonal()) + (gram.diagonal() == 0)
        if (np.linalg.eigvalsh(gram / np.outer(lengths, lengths)) > WELL_CONDITIONED).all():
            return np.asfortranarray(np.linalg.cholesky(gram, upper=True), float)
    for block in blocks():
        factor = np.asarray(np.linalg.qr(np.vstack([factor, block]), mode="r"))
    return np.asfortranarray(factor)
