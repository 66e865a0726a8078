"""Standardising a regression's columns one term at a time, so that there may be thousands."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxlasso.arrays import Floats
from jaxlasso.data.encoding import Encoded
from jaxlasso.data.standardising import RANK_TOLERANCE, orthonormal, varies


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
    ranks: NDArray[np.int_]  # each term's usable columns
    units: Floats  # for each term, the raw slope that a standardised slope of 1 stands for


def scale_terms(encoded: Encoded, weights: Floats, *, rotate: bool) -> Scaled:
    """Give the columns weighted mean 0 and variance 1.

    A term of several columns is made orthonormal if ``rotate``, and otherwise scaled as a whole.
    """
    raw, shares = encoded.values, weights / weights.sum()
    matrix = np.empty((len(raw), 1 + raw.shape[1]))
    centre = shares @ raw
    matrix[:, 0] = 1
    np.subtract(raw, centre, out=matrix[:, 1:])
    columns = matrix[:, 1:]
    sd = np.sqrt(np.einsum("i,ij,ij->j", shares, columns, columns))
    usable = varies(centre, sd)
    scale = usable / np.where(usable, sd, 1)

    ends = np.cumsum(encoded.sizes)
    single = encoded.sizes == 1
    ranks, units, mixes = np.zeros(len(ends), int), np.zeros(len(ends)), []
    ranks[single], units[single] = usable[ends[single] - 1], scale[ends[single] - 1]
    for term in np.flatnonzero(encoded.sizes > 1):
        span = slice(ends[term] - encoded.sizes[term], ends[term])
        geometry = np.linalg.qr(np.sqrt(shares)[:, None] * columns[:, span] * scale[span], mode="r")
        mix = orthonormal(np.asarray(geometry), np.eye(encoded.sizes[term]))
        ranks[term] = mix.shape[1]
        if rotate:
            mixes.append((span, np.pad(mix, [(0, 0), (0, len(mix) - ranks[term])])))
        elif ranks[term]:
            units[term] = 1 / np.sqrt(np.mean(sd[span] ** 2))
            scale[span] = usable[span] * units[term]

    matrix *= np.r_[1, scale]
    for span, mix in mixes:
        columns[:, span] = columns[:, span] @ mix
    return Scaled(matrix, Scaling(centre, scale, mixes), sd, ranks, units)


def find_repeats(matrix: Floats, columns: NDArray[np.int_]) -> dict[int, int]:
    """Map each standardised column that repeats another, up to sign, to the earliest listed."""
    # Repeats have the same random projection, so only neighbours in its order need comparing.
    probe = np.random.default_rng(0).normal(size=len(matrix)) / np.sqrt(len(matrix))
    marks = np.abs(probe @ matrix)[columns]
    order = np.argsort(marks)
    close = np.flatnonzero(np.diff(marks[order]) < 1e-8)
    repeats: dict[int, int] = {}
    for run in np.split(close, np.flatnonzero(np.diff(close) > 1) + 1) if len(close) else []:
        alike = order[run[0] : run[-1] + 2]
        left = columns[np.sort(alike)]
        while len(left) > 1:
            first, others = matrix[:, left[:1]], matrix[:, left[1:]]
            gaps = np.abs(others - first * np.sign(first.T @ others)).max(axis=0)
            repeats |= dict.fromkeys(left[1:][gaps < RANK_TOLERANCE].tolist(), int(left[0]))
            left = left[1:][gaps >= RANK_TOLERANCE]
    return repeats
