"""The arrays that every regression method starts from."""

from typing import NamedTuple

import numpy as np

from jaxlasso.arrays import Flags, Floats, Ints
from jaxlasso.core import RiskSets
from jaxlasso.core.batching import pad
from jaxlasso.core.losses import LOSSES, Loss
from jaxlasso.glms import COX, POISSON, Glm
from jaxlasso.hazards import at_risk, partial_deviance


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
    time: Floats | None = None  # each row's, at risk

    @property
    def family(self) -> Loss:
        """The loss."""
        return LOSSES[self.glm.family]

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

    def offset(self, rows: int) -> Floats | RiskSets | None:
        """Give the solver what it needs of the times, padded to so many ``rows``."""
        if self.time is None:
            return None
        if self.glm == COX:
            return RiskSets.of_times(pad(self.time, rows), pad(self.response, rows))
        return pad(self._log_time, rows)

    def fitted(self, predictor: Floats) -> Floats:
        """Give each row's expected response, for each of the (..., rows) predictors."""
        return self.glm.expected(predictor, self.response, self.weights, self.time)

    def information(self, matrix: Floats, predictor: Floats, weights: Floats) -> Floats:
        """Give the Hessian of the loss in some columns, as ``core`` has it."""
        fitted = self.glm.expected(predictor, self.response, weights, self.time)
        information = gram(matrix, weights * self.glm.variance(fitted))
        if self.glm != COX or self.time is None:
            return information
        relative, events = weights * np.exp(predictor), weights * self.response
        means = at_risk(self.time, relative * matrix.T) / at_risk(self.time, relative)
        centring = np.average(matrix, 0, weights) * np.sqrt(events.sum() + 1)
        return information - gram(means.T, events) + np.outer(centring, centring)

    def held_out_deviance(self, rows: Ints, coef: Floats) -> Floats:
        """Average the squared error or the deviance over ``rows``, for each row of ``coef``."""
        used, weights = coef.any(axis=0), self.weights[rows]
        matrix = self.matrix if self.glm == COX else self.matrix[rows]
        predictor = coef @ matrix.T if used.mean() > 0.5 else coef[:, used] @ matrix[:, used].T
        if self.glm != COX or self.time is None:
            predictor += 0 if self.time is None else self._log_time[rows]
            return self.glm.deviance(self.response[rows], predictor) @ weights / weights.sum()
        # A fold's own risk sets are small. So take what it adds to the others' deviance (Verweij
        # and van Houwelingen), as glmnet does.
        others = self.weights * np.isin(np.arange(len(self.time)), rows, invert=True)
        whole, without = (
            partial_deviance(self.time, own * self.response, own, predictor)
            for own in (self.weights, others)
        )
        return (whole - without) / weights.sum()

    def overdispersion(self, fitted: Floats, freedom: float) -> float:
        """Find how many times more than Poisson's law counts vary, by Pearson's χ²; else 1."""
        if self.glm != POISSON:
            return 1.0
        squares = (self.response - fitted) ** 2 / np.maximum(fitted, 1e-30)
        return max(float(self.weights @ squares) / max(len(fitted) - freedom, 1), 1.0)

    @property
    def _log_time(self) -> Floats:
        assert self.time is not None
        return np.log(np.maximum(self.time, 1e-30))

    def total(self, per_column: Floats) -> Floats:
        """Sum the last axis within each term."""
        return term_totals(self.sizes, per_column)

    def norms(self, per_column: Floats) -> Floats:
        """Take the Euclidean norm of the last axis within each term."""
        return np.sqrt(self.total(per_column**2))


def gram(matrix: Floats, weights: Floats) -> Floats:
    """Return ``Xᵀ diag(weights) X``."""
    rooted = matrix if (weights == 1).all() else matrix * np.sqrt(weights)[:, None]
    return rooted.T @ rooted


def term_totals(sizes: Ints, per_column: Floats) -> Floats:
    """Sum the last axis within consecutive blocks of these sizes."""
    if len(sizes) == per_column.shape[-1]:
        return per_column
    return np.add.reduceat(per_column, np.cumsum(sizes) - sizes, axis=-1)
