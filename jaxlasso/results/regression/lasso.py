"""What the lasso returns."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd
lazy from matplotlib.axes import Axes

from jaxlasso.glms import COX
from jaxlasso.inputs import Data
from jaxlasso.results.drawing import require_kind
from jaxlasso.results.estimates import normal_interval
from jaxlasso.results.regression import plots
from jaxlasso.results.regression.shared import RegressionResult
from jaxlasso.results.summary import Summary, lay_out, tabulate

CONDITIONAL = (
    "The sandwich SEs are conditional on the selection: they ignore that the data chose the terms, "
    "and the bias of shrinking them. A dropped coefficient has none."
)


@dataclass(frozen=True, eq=False, repr=False)
class Lasso(RegressionResult):
    """A penalised regression, its path, and how its penalty was chosen.

    Attributes
    ----------
    coef, intercept
        In the data's units, with an exact 0 for every dropped column.
    penalty, gamma
        The penalty used, and the adaptive weights' exponent if there is one.
    selected
        The terms kept, forced ones included.
    std_error
        Sandwich standard errors, conditional on the selection; NaN for a dropped column.
    path, path_intercept
        The coefficients and the intercept at each penalty.
    cv
        The cross-validated mean squared error or deviance, and its standard error, for each
        penalty and exponent tried.
    draws, inclusion, failed
        With ``draws=``: each bootstrap resample's coefficients, the share of resamples that kept
        each term, and the number that failed.
    notes
        Rows and columns that were dropped, and every warning given.
    """

    penalty: float
    chosen_by: str
    gamma: float | None
    selected: list[str]
    candidates: int
    std_error: pd.Series
    path: pd.DataFrame
    path_intercept: pd.Series
    cv: pd.DataFrame | None
    draws: pd.DataFrame | None
    inclusion: pd.Series | None
    failed: int

    @property
    def bootstrap_std_error(self) -> pd.Series:
        """Each coefficient's SD over the resamples, each of which selects afresh."""
        if self.draws is None:
            raise ValueError("The fit has no resamples. Ask for them with `draws=1000`.")
        return self.draws.std().rename("bootstrap_std_error")

    def predict(self, data: Data) -> pd.Series:
        """Predict each row's mean, probability or rate; NaN if a value is missing.

        A Cox model gives the row's hazard over that of a row with the mean covariates.
        """
        rows = self._encode(data)
        mean = self._glm.mean(self.intercept + rows.to_numpy() @ self.coef.to_numpy())
        return pd.Series(mean, rows.index, name=self.outcome)

    def plot(self, kind: Literal["path", "cv", "coef"] = "path", *, ax: Axes | None = None) -> Axes:
        """Draw the path, the cross-validation curve, or the kept coefficients' 95% intervals."""
        require_kind(kind, "path", "cv", "coef")
        if kind == "path":
            return plots.path(self.path * self._column_sds, self.penalty, ax)
        if kind == "cv":
            if self.cv is None:
                raise ValueError('The fit was not cross-validated. Use `penalty="cv"`.')
            return plots.validation(self.cv, self.penalty, self.gamma, self._glm.deviance_name, ax)
        if self.draws is None:
            low, high = normal_interval(self.coef, self.std_error)
            basis = "conditional on the selection"
        else:
            low, high, basis = self.draws.quantile(0.025), self.draws.quantile(0.975), "bootstrap"
        table = pd.DataFrame({"estimate": self.coef, "low": low, "high": high})
        table = table.mul(self._column_sds, axis=0)[self.coef != 0]
        return plots.coefficients(table, f"95% interval, {basis}", ax)

    def summary(self) -> Summary:
        """Describe the fit in text."""
        exponent = "" if self.gamma is None else f" with gamma {self.gamma:g}"
        facts = {
            "Rows": str(self.n),
            "Penalty": f"{self.penalty:.4g}{exponent}, {self.chosen_by}",
            "Kept": f"{len(self.selected)} of {self.candidates} terms",
        }
        if self.forced:
            facts["Forced"] = ", ".join(self.forced)
        table = pd.DataFrame({"coef": self.coef, "sandwich SE": self.std_error})
        if self.draws is not None:
            facts["Draws"] = f"{len(self.draws) + self.failed}, of which {self.failed} failed"
            table["bootstrap SE"] = self.bootstrap_std_error
        table = table[self.coef != 0]
        if self._glm != COX:  # whose intercept only centres the predictions
            table = pd.concat([pd.DataFrame({"coef": self.intercept}, ["Intercept"]), table])
        return lay_out(self._headline, facts, tabulate(table), [*self.notes, CONDITIONAL])

    def __repr__(self) -> str:
        """Show the summary."""
        return str(self.summary())
