"""What every layer needs to say about NumPy arrays."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int_]
Flags = NDArray[np.bool_]

BLOCK_ROWS = 4096


def effective_size(weights: Floats) -> float:
    """Count the equally weighted rows that would be as precise (Kish)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def triangle(matrix: Floats, weights: Floats) -> Floats:
    """Find the R of a weighted QR decomposition, a cache-sized block of rows at a time."""
    factor, step = matrix[:0], max(BLOCK_ROWS, 8 * matrix.shape[1])
    for rows in (slice(first, first + step) for first in range(0, len(matrix), step)):
        stacked = np.vstack([factor, matrix[rows] * np.sqrt(weights[rows, None])])
        factor = np.asarray(np.linalg.qr(stacked, mode="r"))
    return np.asfortranarray(factor)
