"""What ``compare`` returns."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from jaxlasso.results import drawing, forest
from jaxlasso.results.causal.effect import Effect
from jaxlasso.results.causal.wording import contrast, with_intervals
from jaxlasso.results.estimates import normal_interval
from jaxlasso.results.regression.bayesian_lasso import Posterior
from jaxlasso.results.regression.lasso import Lasso
from jaxlasso.results.summary import Summary, lay_out, precise_to, tabulate

Result = Effect | Lasso | Posterior

CONDITIONAL = (
    "A conditional effect is the treatment's unpenalised coefficient in a linear model of the "
    "outcome. It equals the average effect only if that model is right. Shrinking a confounder "
    "biases it, which its interval ignores."
)
SECONDS = "The seconds include compilation, the first time that a method meets a table's shape."


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """A treatment's effect by several methods.

    Attributes
    ----------
    table
        For each method: ``kind`` of effect, ``estimate``, ``std_error``, the 95% interval's ``low``
        and ``high``, ``seconds``, and the number of ``terms`` kept.
    selected
        Whether each method kept each term. The Bayesian regressions shrink terms but drop none.
    fits
        Each method's own result.
    """

    contrast: str
    n: int
    table: pd.DataFrame
    selected: pd.DataFrame
    fits: dict[str, Result]
    notes: list[str]

    def plot(self, kind: Literal["forest"] = "forest", *, ax: Axes | None = None) -> Axes:
        """Draw the estimates and their intervals."""
        drawing.require_kind(kind, "forest")
        columns = {"Terms": self.table["terms"], "Estimate\n(95% CI)": with_intervals(self.table)}
        title = f"Effect of {self.contrast}"
        return forest.draw(self.table, pd.DataFrame(columns), title, ax, ratio=False)

    def summary(self) -> Summary:
        """Describe the comparison in text."""
        number = f"{{:.{precise_to(self.table['std_error'].min())}f}}"
        names = {"std_error": "SE", "low": "2.5%", "high": "97.5%"}
        formats = dict.fromkeys(["estimate", *names.values()], number) | {"seconds": "{:.2f}"}
        estimates = tabulate(self.table.rename(columns=names), formats)
        short = {"Outcome-adaptive lasso": "OAL", "Bayesian outcome-adaptive lasso": "Bayesian OAL"}
        selecting = self.selected[[*short, "Lasso", "Adaptive lasso"]].rename(columns=short)
        kept = tabulate(selecting.map(lambda kept: "kept" if kept else "-"))
        notes = [*self.notes, CONDITIONAL, SECONDS]
        headline, facts = f"Effect of {self.contrast}", {"Rows": str(self.n)}
        return lay_out(headline, facts, f"{estimates}\n\n{kept}", notes)

    def __repr__(self) -> str:
        """Show the summary."""
        return str(self.summary())


class _Row(NamedTuple):
    kind: str
    estimate: float
    std_error: float
    low: float
    high: float
    kept: list[str]


def side_by_side(
    fits: dict[str, Result],
    seconds: dict[str, float],
    treatment: str,
    added: dict[str, str],
    notes: list[str],
) -> Comparison:
    """Tabulate the fits under the crude difference.

    ``treatment`` names its column in the regressions, and ``added`` the term of each that the
    search gave them.
    """
    effects = [fit for fit in fits.values() if isinstance(fit, Effect)]
    effect, terms = effects[0], pd.concat(fit._terms for fit in effects).index.unique()
    rows = {"Crude": _crude(effect)}
    rows |= {method: _row(fit, treatment) for method, fit in fits.items()}
    kept = {method: [added.get(name, name) for name in row.kept] for method, row in rows.items()}
    selected = pd.DataFrame({method: terms.isin(own) for method, own in kept.items()})
    selected.index = pd.Index(effect._labels.terms(terms))
    table = pd.DataFrame(list(rows.values()), list(rows)).drop(columns="kept")
    table = table.assign(seconds=pd.Series({"Crude": 0.0} | seconds), terms=selected.sum())
    return Comparison(contrast(effect), effect.n, table, selected, fits, notes)


def _crude(effect: Effect) -> _Row:
    crude = effect._crude["difference"]
    assert not isinstance(crude, str)
    estimate, std_error, low, high = crude.estimates.effect.table(0.95).iloc[0]
    return _Row("unadjusted", estimate, std_error, low, high, [])


def _row(fit: Result, treatment: str) -> _Row:
    if isinstance(fit, Effect):
        return _Row("average", fit.estimate, fit.std_error, *fit.interval(), fit.selected)
    estimate = fit.coef[treatment]
    if isinstance(fit, Lasso):
        std_error = fit.bootstrap_std_error[treatment]
        return _Row(
            "conditional", estimate, std_error, *normal_interval(estimate, std_error), fit.selected
        )
    draws = fit.draws["coef"][..., 0]
    low, high = np.quantile(draws, [0.025, 0.975])
    return _Row("conditional", estimate, draws.std(ddof=1), low, high, fit.forced + fit.penalised)
