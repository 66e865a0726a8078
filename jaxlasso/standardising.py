"""Standardising columns, and finding the terms that repeat others."""

from typing import Literal, NamedTuple

import numpy as np

from jaxlasso.arrays import Flags, Floats, Ints

# A direction is redundant if the others leave less than this share of its standard deviation.
RANK_TOLERANCE = 1e-6


class Standardised(NamedTuple):
    """An intercept, then ``(raw - centre) * scale``. A constant column has the scale 0."""

    matrix: Floats
    centre: Floats
    sd: Floats
    scale: Floats


def standardise(raw: Floats, weights: Floats, order: Literal["C", "F"] = "C") -> Standardised:
    """Give the columns weighted mean 0 and variance 1, in a matrix of this memory ``order``."""
    shares, matrix = weights / weights.sum(), np.empty((len(raw), 1 + raw.shape[1]), order=order)
    centre, matrix[:, 0] = shares @ raw, 1
    columns = np.subtract(raw, centre, out=matrix[:, 1:])
    # The second term is the centre's rounding error, which would make a long constant vary.
    variance = np.einsum("i,ij,ij->j", shares, columns, columns) - (shares @ matrix)[1:] ** 2
    sd = np.sqrt(np.maximum(variance, 0))
    scale = 1 / np.where(varies(centre, sd), sd, np.inf)
    matrix *= np.r_[1, scale]
    return Standardised(matrix, centre, sd, scale)


def varies(centre: Floats, sd: Floats) -> Flags:
    """Tell a real standard deviation from the rounding error of the mean."""
    return sd > 1e-13 * np.abs(centre)


def orthonormal(r_factor: Floats, mix: Floats) -> Floats:
    """Remix the combinations of columns in ``mix`` to be uncorrelated, with unit variance."""
    _, lengths, rotation = np.linalg.svd(r_factor @ mix, full_matrices=False)
    usable = lengths > RANK_TOLERANCE
    return mix @ rotation[usable].T / lengths[usable]


def find_repeats(matrix: Floats, firsts: Ints, sizes: Ints, window: float) -> dict[int, int]:
    """Map each term that spans just what an earlier one does to the earliest such term.

    Term ``t`` has ``sizes[t]`` orthonormal columns from ``firsts[t]``, or one standardised column.
    Equal spans take equal shares of a random vector, so only terms whose shares lie within the
    ``window`` are compared. It should be well below one over the number of terms.
    """
    projection = np.random.default_rng(0).normal(size=len(matrix)) @ matrix
    owners = np.repeat(np.arange(len(sizes)), sizes)
    columns = np.arange(len(owners)) + (firsts + sizes - np.cumsum(sizes))[owners]
    shares = np.sqrt(np.bincount(owners, projection[columns] ** 2) / np.mean(projection**2))
    order = np.argsort(shares)
    close = np.flatnonzero(np.diff(shares[order]) < window)

    def is_repeat(*pair: int) -> bool:
        first, later = (matrix[:, firsts[term] : firsts[term] + sizes[term]] for term in pair)
        residual = later - first @ (first.T @ later) / (first[:, 0] @ first[:, 0])
        spanned = np.linalg.norm(residual) < RANK_TOLERANCE * np.linalg.norm(later)
        return bool(spanned) and first.shape == later.shape

    repeats = {}
    for run in np.split(close, 1 + np.flatnonzero(np.diff(close) > 1)):
        originals: list[int] = []
        for term in np.unique(order[np.append(run, run + 1)]).tolist():
            original = next((other for other in originals if is_repeat(other, term)), None)
            if original is None:
                originals.append(term)
            else:
                repeats[term] = original
    return repeats
