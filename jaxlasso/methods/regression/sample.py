"""The arrays that every regression method starts from."""

from typing import NamedTuple

import numpy as np

from jaxlasso.arrays import Flags, Floats, Ints
from jaxlasso.core import Family
from jaxlasso.core.families import FAMILIES
from jaxlasso.glms import Glm


class RegressionArrays(NamedTuple):
    """A standardised regression, on the host. The first column, and term, is the intercept."""

    matrix: Floats
    response: Floats
    weights: Floats  # with mean 1
    glm: Glm
    response_unit: float
    names: list[str]  # this and the rest are per term
    sizes: Ints
    ranks: Ints  # 0 for a term that is left out
    free: Flags
    units: Floats | None  # what turns a slope into the one penalised; None if it is standardised

    @property
    def family(self) -> Family:
        """The loss."""
        return FAMILIES[self.glm.family]

    @property
    def penalised(self) -> Flags:
        """Which terms may be shrunk."""
        return (self.ranks > 0) & ~self.free

    @property
    def wide(self) -> bool:
        """Whether the columns could interpolate the rows."""
        return bool(self.ranks.sum() >= len(self.response))

    @property
    def mean_squares(self) -> Floats:
        """Each column's, unweighted."""
        return np.einsum("ij,ij->j", self.matrix, self.matrix) / len(self.matrix)

    def total(self, per_column: Floats) -> Floats:
        """Sum the last axis within each term."""
        return term_totals(self.sizes, per_column)

    def norms(self, per_column: Floats) -> Floats:
        """Take the Euclidean norm of the last axis within each term."""
        return np.sqrt(self.total(per_column**2))


def term_totals(sizes: Ints, per_column: Floats) -> Floats:
    """Sum the last axis within consecutive blocks of these sizes."""
    if len(sizes) == per_column.shape[-1]:
        return per_column
    return np.add.reduceat(per_column, np.cumsum(sizes) - sizes, axis=-1)
