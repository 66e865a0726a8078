"""A quick regression in NumPy, whose residuals show what a linear model leaves out."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from jaxlasso.arrays import Flags, Floats, Ints
from jaxlasso.glms import LINEAR, Glm
from jaxlasso.methods.stepwise import orthonormal_basis
from jaxlasso.tuning import LEAST_SUPPORT

MAX_LOG_STEP = 2.0  # a longer rise in a log rate overshoots, and then takes many steps to undo


class ResidualFit(NamedTuple):
    """A weighted least-squares fit; for another family, the last step of Newton's method.

    Its columns change from call to call, so a compiled fit would be compiled for each.
    """

    root: Floats  # of each row's weight in the least squares
    basis: Floats  # orthonormal, and weighted like the residual
    residual: Floats

    @classmethod
    def fit(
        cls, columns: Floats, outcome: Floats, weights: Floats, glm: Glm, time: Floats | None = None
    ) -> Self:
        """Regress on the ``columns``, which must span the constant, and may be redundant."""
        root = np.sqrt(weights)
        basis, residual = orthonormal_basis(root[:, None] * columns), root * outcome
        if glm != LINEAR:
            unit_columns = basis * np.sqrt(weights.sum() / weights)[:, None]
            mean = _fitted_means(unit_columns, outcome, weights, glm, time)
            # An early event has had little time, so its own variance would make it an outlier.
            least = 1e-3 if time is None else np.average(mean, weights=weights)
            sd = np.sqrt(np.maximum(glm.variance(mean), least))
            basis = orthonormal_basis(sd[:, None] * basis)
            root, residual = root * sd, root * (outcome - mean) / sd
        return cls(root, basis, residual - basis @ (residual @ basis))

    @property
    def degrees(self) -> int:
        """The residual's degrees of freedom."""
        return max(self.basis.shape[0] - self.basis.shape[1], 1)

    def residualise(self, columns: Floats) -> Floats:
        """Weigh new columns, and keep what the fit does not span: at unit length, or zero."""
        beyond = np.ascontiguousarray(columns.T) - columns.mean(axis=0)[:, None]
        beyond *= self.root  # in place, since there may be hundreds
        whole = np.vecdot(beyond, beyond)
        beyond -= (beyond @ self.basis) @ self.basis.T
        length = np.vecdot(beyond, beyond)
        fourth = np.array([np.sum(np.square(column) ** 2) for column in beyond])
        usable = (length > 1e-6 * whole) & (length**2 > LEAST_SUPPORT * fourth)
        beyond *= (usable / np.sqrt(np.where(usable, length, 1)))[:, None]
        return beyond.T

    def robust_scores(self, added: Floats, rows: Flags, clusters: Ints | None) -> Floats:
        """Give each column's χ² among some rows, safe from outliers and uneven noise.

        Its variance is the larger of the usual one and the jackknife's (HC3), which leaves out each
        row or each of the ``clusters``.
        """
        parts, squares = added[rows] * self.residual[rows, None], added[rows] ** 2
        scores, lengths = parts.sum(axis=0), squares.sum(axis=0) + 1e-12
        if clusters is not None:
            _, own = np.unique(clusters[rows], return_inverse=True)
            members = sparse.csr_array((np.ones(len(own)), (own, np.arange(len(own)))))
            parts, squares = members @ parts, members @ squares
            # As with rows, a column that a few clusters make up would fit their noise.
            least = min(LEAST_SUPPORT, len(parts) / 2)
            scores = scores * (lengths**2 > least * np.sum(squares**2, axis=0))
        leverage = squares / lengths
        jackknife = np.sum(((parts - leverage * scores) / np.maximum(1 - leverage, 0.01)) ** 2, 0)
        usual = lengths * (self.residual @ self.residual) / len(self.residual)
        return scores**2 / np.maximum(usual, jackknife) * (self.degrees / len(self.residual))

    def product_scores(self, columns: Floats, residuals: Floats) -> Floats:
        """Rank the pairs of standardised columns by how well their product fits the residuals."""
        left = columns * self.root[:, None]
        fits = sum(((left * residual[:, None]).T @ columns) ** 2 for residual in residuals)
        return fits / ((left**2).T @ columns**2 + 1e-9)

    def step_scores(self, columns: Floats, order: Ints, residuals: Floats) -> Floats:
        """Rank standardised columns by their best step's fit; ``order`` sorts each one's rows."""
        weights, values = self.root[order] ** 2, np.take_along_axis(columns, order, axis=0)
        total = self.root @ self.root
        moments = weights * (values - self.root**2 @ columns / total)
        below = weights.cumsum(axis=0)
        # What is left of each step's sum of squares, beyond the line that is already fitted.
        squares = below * (1 - below / total)
        squares -= moments.cumsum(axis=0) ** 2 / (np.sum(moments * values, axis=0) + 1e-9)
        fits = sum((self.root * residual)[order].cumsum(axis=0) ** 2 for residual in residuals)
        rises = np.diff(values, axis=0, append=values[-1:]) > 0
        rises[: LEAST_SUPPORT - 1] = rises[-LEAST_SUPPORT:] = False
        return np.max(rises * fits / np.maximum(squares, 1e-6 * total), axis=0)


def _fitted_means(
    columns: Floats, outcome: Floats, weights: Floats, glm: Glm, time: Floats | None
) -> Floats:
    """Take plain Newton steps. The one solver would add a compilation for each set of columns."""
    coef, ridge = np.zeros(columns.shape[1]), glm.ridge * np.eye(columns.shape[1])
    if time is not None:  # so that the start is the null model
        time = time * (weights @ outcome) / (weights @ time)
    for _ in range(7 if time is None else 20):
        mean = glm.expected(columns @ coef, outcome, weights, time)
        rooted = columns * np.sqrt(weights * glm.variance(mean))[:, None]
        score = (weights * (outcome - mean)) @ columns - ridge @ coef
        step = np.linalg.solve(rooted.T @ rooted + ridge, score)
        coef += step if time is None else step / max((columns @ step).max() / MAX_LOG_STEP, 1)
        if np.linalg.norm(step) < 1e-2:  # the error left is about its square
            break
    return glm.expected(columns @ coef, outcome, weights, time)
