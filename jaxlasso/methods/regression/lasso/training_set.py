"""One training set's lasso: its scaling, its pilot and its penalties."""

from typing import Any, Literal

import numpy as np

from jaxlasso.arrays import Floats
from jaxlasso.core import Terms
from jaxlasso.core.path import Penalty
from jaxlasso.methods.regression.lasso.folds import Fold
from jaxlasso.methods.regression.paths import Path, solve
from jaxlasso.methods.regression.sample import RegressionArrays

PilotKind = Literal["auto", "least_squares", "ridge"]

PILOT_GAP = 1e-10
LEAST_PILOT = 1e-30


class TrainingSet:
    """One training set's penalties and paths, for any exponent of the adaptive weights."""

    def __init__(
        self,
        sample: RegressionArrays,
        fold: Fold,
        terms: Terms,
        l1_ratio: float,
        pilot: PilotKind | None,
    ) -> None:
        self.sample, self.problem, self.l1_ratio = sample, fold.problem, l1_ratio
        # As in glmnet, each training set is standardised afresh.
        self.units = fold.sd if sample.units is None else sample.units
        self.excluded = (sample.ranks == 0) | (fold.sd < 1e-6)
        self.excluded[0] = False
        self.start = np.zeros(sample.matrix.shape[1])
        shrunk = (sample.penalised * fold.sd**2).repeat(sample.sizes)
        self.pilot_penalty = Penalty(terms, np.where(self.excluded, np.inf, 0), shrunk)
        self.pilot_scale = sample.response_unit * self.units / np.sqrt(np.maximum(sample.ranks, 1))
        self.pilot_level, self.pilot = 0.0, np.ones(len(sample.sizes))
        if pilot is not None:
            self._fit_pilot(pilot)

    def penalty(self, gamma: float) -> Penalty:
        """Scale the penalty so that a level is in the user's units."""
        sample, share = self.sample, self.l1_ratio
        units = np.where(sample.penalised, self.units, 0)
        factor = share * np.sqrt(sample.ranks) * units / sample.response_unit
        factor = np.where(self.excluded, np.inf, factor * adaptive_weights(self.pilot, gamma))
        ridge = ((1 - share) * units**2).repeat(sample.sizes)
        return Penalty(self.pilot_penalty.terms, factor, ridge)

    def solve(self, penalty: Penalty, levels: Any, start: Floats, tolerance: float) -> Path:
        """Solve for each of the decreasing penalty ``levels``."""
        levels = np.asarray(levels, float)
        return solve(self.sample.family, self.problem, penalty, levels, start, tolerance)

    def _fit_pilot(self, kind: PilotKind) -> None:
        sample = self.sample
        rows, columns = len(sample.response), sample.ranks[sample.penalised].sum()
        # Least squares is unstable with few rows a column, and maximum likelihood with few events.
        mean = sample.weights @ sample.response / rows
        supported = rows * sample.glm.columns_per_row(mean)
        if kind == "ridge" or (kind == "auto" and sample.ranks.sum() > supported):
            self.pilot_level = sample.glm.variance(mean) * columns / rows
        elif kind == "auto":  # a rare level may separate a fold or a resample
            self.pilot_level = sample.glm.ridge / rows
        coef = self.solve(self.pilot_penalty, [self.pilot_level], self.start, PILOT_GAP).coef[0]
        self.pilot = sample.norms(coef) * self.pilot_scale


def adaptive_weights(pilot: Any, gamma: float) -> Any:
    """Weight each term's penalty by ``1 / |pilot|^γ``, and keep that finite."""
    return (pilot + LEAST_PILOT) ** -gamma
