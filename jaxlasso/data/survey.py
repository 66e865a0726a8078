"""Sampling weights, strata and clusters."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_integer_dtype

from jaxlasso.arrays import Flags, Floats, Ints
from jaxlasso.data.columns import clean, listing
from jaxlasso.data.levels import label

Lonely = Literal["error", "certainty", "adjust", "average"]


class Clusters(NamedTuple):
    """A survey's first-stage units, numbered stratum by stratum."""

    sizes: Ints  # each stratum's count, with those that have no row in use
    of_row: Ints
    n_lonely: int  # the strata that have one cluster
    lonely: Lonely  # what is done about them

    @property
    def n_clusters(self) -> int:
        """The clusters in the design."""
        return int(self.sizes.sum()) - (self.n_lonely if self.lonely == "adjust" else 0)

    @property
    def sd_factor(self) -> float:
        """What gives each lonely stratum the others' average variance, if that is wanted."""
        strata = len(self.sizes)
        return (strata / (strata - self.n_lonely)) ** 0.5 if self.lonely == "average" else 1.0

    def degrees(self, rows: Flags) -> int:
        """Count the degrees of freedom: the clusters that hold these rows, less their strata."""
        present = np.unique(self.of_row[rows])
        strata = np.unique(np.searchsorted(np.cumsum(self.sizes), present, side="right"))
        return max(len(present) - len(strata), 1)


def row_weights(column: pd.Series, used: Flags) -> Floats:
    """Check a cleaned column of weights; scale it to at most 1, with 0 outside the rows used."""
    if column.dtype != float or (column < 0).any():
        raise ValueError(f"`{column.name}` must hold numbers that are not negative, to be weights.")
    weights = np.where(used, column, 0)
    if not weights.any():
        raise ValueError(f"`{column.name}` is zero in every row. Some weights must be positive.")
    return weights / weights.max()


def clean_labels(column: pd.Series) -> pd.Series:
    """Clean a column of identifiers. Long integers would collide as floats."""
    exact = is_integer_dtype(column) or is_datetime64_any_dtype(column)
    return column if exact else clean(column, factor=True)


def number_clusters(
    strata: pd.Series | None, cluster: pd.Series | None, used: Flags, lonely: Lonely
) -> Clusters:
    """Nest the clusters in the strata. Rows not ``used`` still count towards the design."""
    stratum, names = (used * 0, [""]) if strata is None else pd.factorize(strata, sort=True)
    unit = np.arange(len(used)) if cluster is None else pd.factorize(cluster, sort=True)[0]
    placed = np.isin(stratum, stratum[used]) & (unit >= 0)
    pairs, of_row = np.unique((stratum * len(used) + unit)[placed], return_inverse=True)
    codes, sizes = np.unique(pairs // len(used), return_counts=True)
    single, part = sizes == 1, "row" if cluster is None else "cluster"
    if strata is not None and single.any() and lonely == "error":
        raise ValueError(
            f"Stratum {listing([label(names[code]) for code in codes[single].tolist()])} of "
            f"`{strata.name}` has one {part}, so its variance is unknown. Merge it with a similar "
            'stratum, or pass `lonely="adjust"`. To study part of a survey, keep every row and '
            "set the others' weights to zero."
        )
    if strata is not None and single.all() and lonely != "adjust":
        raise ValueError(f"Every stratum of `{strata.name}` has one {part}. Leave `strata` out.")
    if lonely == "adjust":
        # An empty second cluster makes the stratum's variance that of its total about zero.
        of_row += np.repeat(np.cumsum(single) - single, sizes)[of_row]
        sizes = sizes + single
    return Clusters(sizes, of_row[used[placed]], int(single.sum()), lonely)
