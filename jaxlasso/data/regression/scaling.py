"""Standardising a regression's columns one term at a time, so that there may be thousands."""

from typing import NamedTuple

import numpy as np

from jaxlasso.arrays import Floats, Ints, triangle
from jaxlasso.data.encoding import Encoded
from jaxlasso.standardising import orthonormal, standardise


class Scaling(NamedTuple):
    """The map from raw columns: centre them, scale them, then remix those of each wide term."""

    centre: Floats
    scale: Floats
    mixes: list[tuple[slice, Floats]]

    def to_data_units(self, coef: Floats) -> tuple[Floats, Floats]:
        """Map (..., 1 + columns) coefficients to the raw columns' intercept and slopes."""
        slopes = np.array(coef[..., 1:])
        for span, mix in self.mixes:
            slopes[..., span] = slopes[..., span] @ mix.T
        slopes *= self.scale
        return coef[..., 0] - slopes @ self.centre, slopes + 0.0  # no negative zeros


class Scaled(NamedTuple):
    """An intercept and the standardised columns, of which a redundant one is all zeros."""

    matrix: Floats
    scaling: Scaling
    sd: Floats  # each raw column's SD
    ranks: Ints  # each term's usable columns
    units: Floats  # for each term, the raw slope that a standardised slope of 1 stands for


def scale_terms(encoded: Encoded, weights: Floats, *, rotate: bool) -> Scaled:
    """Give the columns weighted mean 0 and variance 1.

    A term of several columns is made orthonormal if ``rotate``, and otherwise scaled as a whole.
    """
    matrix, centre, sd, scale = standardise(encoded.values, weights)
    columns, usable = matrix[:, 1:], scale > 0
    ends = np.cumsum(encoded.sizes)
    single = encoded.sizes == 1
    ranks, units, mixes = np.zeros(len(ends), int), np.zeros(len(ends)), []
    ranks[single], units[single] = usable[ends[single] - 1], scale[ends[single] - 1]
    for term in np.flatnonzero(encoded.sizes > 1):
        span = slice(ends[term] - encoded.sizes[term], ends[term])
        mix = orthonormal(
            triangle(columns[:, span], weights=weights / weights.sum()), np.eye(encoded.sizes[term])
        )
        ranks[term] = mix.shape[1]
        if rotate:
            mix = np.pad(mix, [(0, 0), (0, len(mix) - ranks[term])])
            columns[:, span] = columns[:, span] @ mix
            mixes.append((span, mix))
        elif ranks[term]:
            units[term] = 1 / np.sqrt(np.mean(sd[span] ** 2))
            scale[span] = usable[span] * units[term]
            columns[:, span] *= sd[span] * units[term]
    return Scaled(matrix, Scaling(centre, scale, mixes), sd, ranks, units)
