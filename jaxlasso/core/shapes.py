"""Checking an argument's shape, where broadcasting would otherwise hide a mistake."""

from typing import Any

import numpy as np


def require_shape(name: str, array: Any, *shape: int) -> None:
    """Raise ValueError unless the array has this shape. Under jit it runs once, while tracing."""
    if np.shape(array) != shape:
        raise ValueError(f"`{name}` has shape {np.shape(array)}, and must have {shape}.")
