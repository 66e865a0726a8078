"""A quick outcome regression in NumPy, whose residuals show what a linear model leaves out."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from jaxlasso.methods.outcome import LOGISTIC_RIDGE
from jaxlasso.methods.study import Floats

# A column that fewer rows than this make up would fit their noise, and could separate the arms.
LEAST_SUPPORT = 10


class Pilot(NamedTuple):
    """A weighted least-squares fit; for a binary outcome, the last step of a logistic one.

    Its columns change from call to call, so a compiled fit would be compiled for each.
    """

    root: Floats  # of each row's weight in the least squares
    basis: Floats  # orthonormal, and weighted like the residual
    residual: Floats

    @classmethod
    def fit(cls, columns: Floats, outcome: Floats, weights: Floats, *, binary: bool) -> Self:
        """Regress on the ``columns``, which must span the constant, and may be redundant."""
        root = np.sqrt(weights)
        basis, residual = _orthonormal(root[:, None] * columns), root * outcome
        if binary:
            risk = _logistic(basis * np.sqrt(weights.sum() / weights)[:, None], outcome, weights)
            spread = np.sqrt(np.maximum(risk * (1 - risk), 1e-3))
            basis = _orthonormal(spread[:, None] * basis)
            root, residual = root * spread, root * (outcome - risk) / spread
        return cls(root, basis, residual - basis @ (residual @ basis))

    def novel(self, columns: Floats) -> Floats:
        """Weigh new columns, and keep what the fit does not span: at unit length, or zero."""
        weighted = self.root[:, None] * (columns - columns.mean(axis=0))
        beyond = weighted - self.basis @ (self.basis.T @ weighted)
        squares = beyond**2
        length = squares.sum(axis=0)
        usable = length > 1e-6 * np.einsum("ij,ij->j", weighted, weighted)
        usable &= length**2 > LEAST_SUPPORT * np.einsum("ij,ij->j", squares, squares)
        return beyond * (usable / np.sqrt(np.where(usable, length, 1)))

    def product_scores(self, columns: Floats, residuals: Floats) -> Floats:
        """Rank the pairs of standardised columns by how well their product fits the residuals."""
        left = columns * self.root[:, None]
        fits = sum(((left * residual[:, None]).T @ columns) ** 2 for residual in residuals)
        return fits / ((left**2).T @ columns**2 + 1e-9)


def _orthonormal(columns: Floats) -> Floats:
    lengths = np.linalg.norm(columns, axis=0)
    scaled = columns / np.where(lengths > 0, lengths, 1)
    variances, directions = np.linalg.eigh(scaled.T @ scaled)
    usable = variances > 1e-9
    return scaled @ (directions[:, usable] / np.sqrt(variances[usable]))


def _logistic(columns: Floats, outcome: Floats, weights: Floats) -> Floats:
    coef, ridge = np.zeros(columns.shape[1]), LOGISTIC_RIDGE * np.eye(columns.shape[1])
    for _ in range(7):
        risk = expit(columns @ coef)
        information = (columns.T * weights * risk * (1 - risk)) @ columns + ridge
        coef += np.linalg.solve(information, (weights * (outcome - risk)) @ columns - ridge @ coef)
    return expit(columns @ coef)
