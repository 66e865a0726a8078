"""What the causal and the regression designs share in standardising their columns."""

import numpy as np
from numpy.typing import NDArray

from jaxlasso.arrays import Floats

# A direction is redundant if the others leave less than this share of its standard deviation.
RANK_TOLERANCE = 1e-6


def varies(centre: Floats, sd: Floats) -> NDArray[np.bool_]:
    """Tell a real standard deviation from the rounding error of the mean."""
    return sd > 1e-13 * np.abs(centre)


def orthonormal(geometry: Floats, mix: Floats) -> Floats:
    """Remix the combinations of columns in ``mix`` to be uncorrelated, with unit variance."""
    _, lengths, rotation = np.linalg.svd(geometry @ mix, full_matrices=False)
    usable = lengths > RANK_TOLERANCE
    return mix @ rotation[usable].T / lengths[usable]
