"""What every layer needs to say about NumPy arrays."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int_]
Flags = NDArray[np.bool_]


def effective_size(weights: Floats) -> float:
    """Count the equally weighted rows that would be as precise (Kish)."""
    return float(weights.sum() ** 2 / (weights @ weights))
