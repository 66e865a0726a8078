"""A mixed model's estimates. The summary and the plots are made from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxlasso.arrays import Floats, Ints
from jaxlasso.inputs import Data
from jaxlasso.results.estimates import Estimates, tail_share
from jaxlasso.results.monte_carlo import Moments, moments


class FittedCurve(NamedTuple):
    """A curve and its bootstrap draws, on an even grid."""

    grid: Floats
    values: Floats
    draws: Floats  # (draws, grid)
    support: tuple[float, float]
    periodic: bool

    def at(self, values: Floats, time: ArrayLike, derivative: int) -> Floats:
        """Interpolate the curve or one of its draws; NaN beyond the support."""
        if derivative not in (0, 1):
            raise ValueError(f"`derivative` is {derivative!r}. Choose 0 or 1.")
        time, step = np.asarray(time, float), self.grid[1] - self.grid[0]
        if derivative:
            around = np.r_[values[-2], values, values[1]]
            values = np.gradient(around, step)[1:-1] if self.periodic else np.gradient(values, step)
        place = time % self.grid[-1] if self.periodic else time
        seen = np.abs(place - np.clip(place, *self.support)) < 1e-6 * step
        return np.where(seen, np.interp(place, self.grid, values), np.nan)[()]


@dataclass(frozen=True, eq=False, repr=False)
class MixedFit:
    """The fields of ``Mixed``, and what is computed from them."""

    method: str
    outcome: str
    time: str | None
    coef: pd.Series
    std_error: pd.Series
    draws: pd.DataFrame
    failed: int
    covariance: pd.DataFrame
    noise_variance: float
    effects: pd.DataFrame
    selected: list[str]
    atoms: pd.Series
    log_likelihood: float
    fitted: pd.Series
    residuals: pd.Series
    trace: pd.DataFrame
    notes: list[str]
    _candidates: int
    _curve: FittedCurve | None
    _rows: pd.DataFrame  # the columns used
    _subject: Ints  # each of those rows' place in ``effects``
    _aligned: Floats | None  # their c and (y - a) / b
    _predict: Callable[[Data], pd.Series]

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.fitted)

    def curve(self, time: ArrayLike, derivative: int = 0) -> Floats:
        """Evaluate the shared curve f, or its slope. It is NaN where no row informs it."""
        curve = self._require_curve()
        return curve.at(curve.values, time, derivative)

    def band(self, time: ArrayLike, level: float = 0.95, *, derivative: int = 0) -> pd.DataFrame:
        """Return the curve or its slope, with pointwise bootstrap limits ``low`` and ``high``."""
        curve, tail, time = self._require_curve(), tail_share(level), np.ravel(time)
        if not len(curve.draws):
            raise ValueError("A band needs a bootstrap. Fit again with `draws=200`.")
        draws = [curve.at(values, time, derivative) for values in curve.draws]
        low, high = np.quantile(draws, [tail, 1 - tail], axis=0)
        columns = {"estimate": self.curve(time, derivative), "low": low, "high": high}
        return pd.DataFrame(columns, pd.Index(time, name=self.time))

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """List the fixed effects kept, with intervals: the bootstrap's if there is one."""
        kept = (self.coef != 0).to_numpy() | self.std_error.notna().to_numpy()
        draws, coef = self.draws.to_numpy()[:, kept], self.coef[kept]
        if len(draws):
            law, degrees = moments(draws, None, quantiles=True), np.inf
        else:
            law = Moments.exact(coef.to_numpy(), self.std_error[kept].to_numpy())
            degrees = len(self.effects) - 1
        interval = law.sd, draws, np.full(len(coef), degrees), len(draws) > 0, law
        return Estimates(coef.to_numpy(), *interval).table(level).set_axis([*coef.index])

    def predict(self, data: Data) -> pd.Series:
        """Predict new rows: a known subject's by its ``effects``, any other's as a typical one."""
        return self._predict(data)

    def _require_curve(self) -> FittedCurve:
        if self._curve is None:
            raise ValueError("This model has no shared curve. Use `predict`, or another plot.")
        return self._curve
