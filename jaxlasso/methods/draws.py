"""What every method that resamples is asked for."""

from typing import NamedTuple

from jax import Array

from jaxlasso.core.devices import Progress

# The KKT violation per row, which leaves a replicate's coefficients about 1e-5 from their optimum.
REPLICATE_TOLERANCE = 1e-6


class Draws(NamedTuple):
    """A request for ``size`` replicates."""

    key: Array
    size: int
    progress: Progress | None = None
    controlled: bool = False  # whether control variates may let fewer do
