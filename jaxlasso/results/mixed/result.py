"""What a mixed model's fit returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.results.chains import tail_share
from jaxlasso.results.estimates import Estimates
from jaxlasso.results.mixed import plots
from jaxlasso.results.summary import Summary, lay_out, tabulate


class FittedCurve(NamedTuple):
    """A curve and its bootstrap draws, on an even grid."""

    grid: Floats
    values: Floats
    draws: Floats  # (draws, grid)
    support: tuple[float, float]
    periodic: bool

    def at(self, values: Floats, time: Any, derivative: int) -> Floats:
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
class Mixed:
    """A fitted mixed model.

    Attributes
    ----------
    coef, std_error, draws
        The fixed effects, their standard errors given the selection, and their bootstrap draws.
    failed
        How many resamples did not converge.
    covariance, noise_variance
        Of the random parameters between subjects, and of the rows about a subject's curve.
    effects
        Each subject's expected parameters, given its rows: the mean and its own deviation together.
    selected, atoms
        The atoms or the covariates kept, and the atoms' coefficients.
    log_likelihood
        With the subjects' parameters integrated out, and no penalty.
    fitted, residuals
        For each row used, at its subject's ``effects``.
    trace
        The fixed effects and the variances at each iteration.
    notes
        Rows and columns that were dropped, and every warning given.
    """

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
    _subject: Any  # each of those rows' place in ``effects``
    _aligned: Floats | None  # their c and (y - a) / b
    _predict: Callable[[Any], pd.Series]

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.fitted)

    def curve(self, time: Any, derivative: int = 0) -> Floats:
        """Evaluate the shared curve f, or its slope. It is NaN where no row informs it."""
        curve = self._require_curve()
        return curve.at(curve.values, time, derivative)

    def band(self, time: Any, level: float = 0.95, *, derivative: int = 0) -> pd.DataFrame:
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
        errors = draws.std(axis=0, ddof=1) if len(draws) else self.std_error[kept].to_numpy()
        degrees = np.full(len(coef), np.inf if len(draws) else len(self.effects) - 1)
        estimates = Estimates(
            [*coef.index], coef.to_numpy(), errors, draws, degrees, len(draws) > 0
        )
        return estimates.table(level)

    def predict(self, data: Any) -> pd.Series:
        """Predict new rows: a known subject's by its ``effects``, any other's as a typical one."""
        return self._predict(data)

    def plot(self, kind: plots.Kind | None = None, *, ax: Any = None) -> Any:
        """Draw the curve, derivative, subjects, aligned, residuals, coef or trace."""
        first = "curve" if self._curve else "subjects" if self.time else "coef"
        return plots.draw(self, kind or first, ax)

    def summary(self) -> Summary:
        """Describe the fit in text."""
        kept = f"{len(self.selected)} of {self._candidates} {'atoms' if self._curve else 'terms'}"
        facts = {
            "Rows": f"{self.n}, of {len(self.effects)} subjects in {self.effects.index.name}",
            "Fit": f"log-likelihood {self.log_likelihood:.2f}",
            "Noise": f"SD {self.noise_variance**0.5:.4g}",
            "Kept": kept * (self._candidates > 0),
            "Draws": f"{len(self.draws) + self.failed}, of which {self.failed} failed"
            * (len(self.draws) > 0),
        }
        sd = np.sqrt(np.diagonal(self.covariance))
        with np.errstate(invalid="ignore"):
            correlations = self.covariance.div(np.outer(sd, sd))
        between = correlations.where(np.tri(len(sd), k=-1, dtype=bool) & (correlations != 0))
        between = between.dropna(axis=1, how="all").round(2).rename(columns="with {}".format)
        between.insert(0, "SD between subjects", sd)
        tables = [tabulate(table) for table in (self.table(), between) if len(table)]
        headline = f"{self.method}\nModel of {self.outcome}" + f" over {self.time}" * bool(
            self.time
        )
        stated = {name: fact for name, fact in facts.items() if fact}
        return lay_out(headline, stated, "\n\n".join(tables), self.notes)

    def __repr__(self) -> str:
        """Show the summary."""
        return str(self.summary())

    def _require_curve(self) -> FittedCurve:
        if self._curve is None:
            raise ValueError("This model has no shared curve. Use `predict`, or another plot.")
        return self._curve
