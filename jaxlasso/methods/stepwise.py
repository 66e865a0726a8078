"""Forward selection on the host, for the steps that run once on the whole sample.

Their columns change from call to call, so `core.screening` would be compiled for each.
"""

import numpy as np
from scipy.special import chdtri

from jaxlasso.arrays import Flags, Floats, Ints
from jaxlasso.core.screening import COLLINEARITY_TOLERANCE
from jaxlasso.tuning import FALSE_ENTRIES, LEAST_ROWS_PER_COLUMN


def entry_thresholds(owners: Ints, given: Flags) -> Floats:
    """Give each term the χ² that few others would pass by chance, and the ``given`` terms 0."""
    sizes, place = np.unique(np.bincount(owners), return_inverse=True)
    return np.where(given, 0, chdtri(sizes, FALSE_ENTRIES / len(given))[place])


def select_forward(
    columns: Floats, owners: Ints, responses: Floats, thresholds: Floats, rows: int
) -> list[int]:
    """List the terms whose threshold is 0, then each that passes its own by the most.

    Parameters
    ----------
    columns, owners
        A matrix, and the term of each column. Only inner products matter, so it may stand for a
        longer one.
    responses : (responses, len(columns))
        A term's statistic is the sum of its score χ² for each.
    rows
        The number of rows that the matrix stands for.
    """
    sizes, squares = np.bincount(owners), np.einsum("ij,ij->j", columns, columns)
    terms = np.flatnonzero(thresholds == 0).tolist()
    basis = orthonormal_basis(columns[:, thresholds[owners] == 0])
    unexplained = squares - np.sum((basis.T @ columns) ** 2, axis=0)
    while basis.shape[1] < rows // LEAST_ROWS_PER_COLUMN:
        residuals = responses - responses @ basis @ basis.T
        variances = np.sum(residuals**2, axis=1, keepdims=True) / (rows - basis.shape[1]) + 1e-12
        explained = np.bincount(owners, np.sum((residuals @ columns) ** 2 / variances, axis=0))
        left = np.bincount(owners, unexplained)
        independent = left > COLLINEARITY_TOLERANCE * np.bincount(owners, squares)
        statistics = explained * sizes / np.where(independent, left, 1)
        excess = np.where(independent, statistics - thresholds, 0)
        if not excess.max() > 0:
            break
        terms.append(int(excess.argmax()))
        entering = columns[:, owners == terms[-1]]
        directions = orthonormal_basis(entering, beyond=basis)
        unexplained -= np.sum((directions.T @ columns) ** 2, axis=0)
        basis = np.hstack([basis, directions])
    return terms


def orthonormal_basis(columns: Floats, beyond: Floats | None = None) -> Floats:
    """Find a basis of the columns, which may be redundant; or of what they add to a basis."""
    lengths = np.linalg.norm(columns, axis=0)
    scaled = columns / np.where(lengths > 0, lengths, 1)
    if beyond is not None:
        scaled -= beyond @ (beyond.T @ scaled)
    variances, directions = np.linalg.eigh(scaled.T @ scaled)
    usable = variances > 1e-9
    return scaled @ (directions[:, usable] / np.sqrt(variances[usable]))
