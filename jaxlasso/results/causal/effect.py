"""What a causal analysis returns."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from jaxlasso.arrays import Floats, effective_size
from jaxlasso.results.causal import plots, report
from jaxlasso.results.causal.baseline import ARMS, as_text
from jaxlasso.results.causal.summary import summarise
from jaxlasso.results.estimates import Estimates, EValue, e_value
from jaxlasso.results.summary import Summary

PREDICTIVE_SCORE = 2


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """An average treatment effect, its uncertainty, and the weights behind it.

    Attributes
    ----------
    estimand, population, scale
        What was estimated, and for whom.
    failed
        How many replicates were not finite, or did not converge.
    selected
        The terms in the propensity model of the whole sample (for ``bayesian_oal``, its mode).
    inclusion
        The share of the draws that kept each term.
    indexed, index_share
        The weak terms that were also adjusted for together, as one index, and each draw's
        chance of doing so. The whole sample's model has the index if most draws do.
    coef
        The propensity model's coefficients, in the data's units, with the index's part of each.
    propensity, treated, trimmed
        For each row used: its probability of treatment, its arm, and whether ``trim`` cut it.
    sampling_weights, weights
        For each row used: its sampling weight, scaled to mean 1, and its weight in the estimate.
    posterior
        For ``bayesian_oal``, each propensity coefficient's mean, SD, R-hat and ESS.
    wamd
        For ``oal``, the weighted absolute mean difference at each exponent of the penalty.
    counts
        The rows in the table, those left out and why, and those used.
    settings
        The call's arguments, as text.
    notes
        Rows and columns that were dropped, and every warning given.
    """

    method: str
    estimator: str
    estimand: str
    population: str
    scale: str
    outcome: str
    event: str | None
    treatment: str
    arms: tuple[str, str]
    survey: str
    trim: tuple[float, float]
    failed: int
    selected: list[str]
    forced: list[str]
    inclusion: pd.Series
    indexed: list[str]
    index_share: float
    coef: pd.Series
    propensity: pd.Series
    weights: pd.Series
    sampling_weights: pd.Series
    treated: pd.Series
    trimmed: pd.Series
    posterior: pd.DataFrame | None
    wamd: pd.Series | None
    counts: pd.Series
    subgroup_sizes: pd.Series
    settings: dict[str, str]
    notes: list[str]
    _estimates: dict[str, Estimates]
    _terms: pd.DataFrame
    _balance: list[pd.DataFrame]  # overall, then by subgroup
    _baseline: pd.DataFrame

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.weights)

    @property
    def estimate(self) -> float:
        """The mean outcome under treatment against that under control, on the ``scale``."""
        effect = self._estimates["effect"]
        return float(effect.natural(effect.centre)[0])

    @property
    def std_error(self) -> float:
        """The standard error of a difference, or of a ratio's logarithm."""
        return float(self._estimates["effect"].std_error[0])

    @property
    def draws(self) -> Floats:
        """The effect in each replicate that succeeded."""
        effect = self._estimates["effect"]
        return effect.natural(effect.draws[:, 0])

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return the ends of the effect's interval."""
        low, high = self._estimates["effect"].table(level).iloc[0][["low", "high"]]
        return float(low), float(high)

    def means(self, level: float = 0.95, *, subgroup: Any = None) -> pd.DataFrame:
        """Return the mean outcome under each arm, with its interval."""
        first = 2 * self._position(subgroup)
        table = self._estimates["means"].table(level).iloc[first : first + 2]
        return table.rename_axis(self.treatment)

    def subgroups(self, level: float = 0.95) -> pd.DataFrame:
        """Return the effect at each level of ``by``, with its interval and number of rows."""
        return self._by_table("subgroups", level).assign(rows=self.subgroup_sizes)

    def contrasts(self, level: float = 0.95) -> pd.DataFrame:
        """Compare each pair of subgroups' effects: differences by difference, ratios by ratio."""
        return self._by_table("contrasts", level)

    def e_value(self, level: float = 0.95) -> EValue:
        """Return the E-values of the ``estimate`` and of the ``interval``.

        An unmeasured confounder needs at least that risk ratio with both the treatment and the
        outcome to explain the effect away. A continuous outcome's is an approximation.
        """
        ratio = self._estimates["risk_ratio"].table(level).iloc[0]
        return e_value(*ratio[["estimate", "low", "high"]])

    def overlap(self) -> pd.DataFrame:
        """Return each arm's rows, effective size, largest weight, and range of propensities."""
        arms = [
            {
                "rows": rows.sum(),
                "trimmed": self.trimmed[rows].sum(),
                "effective_size": effective_size(self.weights[rows].to_numpy()),
                "largest_weight": self.weights[rows].max(),
                "largest_share": self.weights[rows].max() / self.weights[rows].sum(),
                "least_propensity": self.propensity[rows].min(),
                "greatest_propensity": self.propensity[rows].max(),
            }
            for rows in (~self.treated.to_numpy(), self.treated.to_numpy())
        ]
        return pd.DataFrame(arms, pd.Index(self.arms, name=self.treatment))

    def terms(self) -> pd.DataFrame:
        """Say whether each term was ``kept``, and the ``reason``.

        ``strength`` is its standardised tie to the outcome. ``score`` is √n times that: a z score,
        if the term is uncorrelated with the others. Its ``penalty`` follows from the strength.
        ``inclusion`` is the share of draws that kept it.
        """
        table = self._terms.assign(inclusion=self.inclusion)
        kept, predicts = table.index.isin(self.selected), table["score"] >= PREDICTIVE_SCORE
        reasons: dict[str, Any] = {
            "constant or redundant": table["inclusion"].isna(),
            "adjusted for in the index": table.index.isin(self.indexed) & ~kept,
            "screened out": table["strength"].isna(),
            "forced": table.index.isin(self.forced),
            "no selection": (table["penalty"].fillna(0) == 0).all() & kept,
            "predicts the outcome": kept & predicts,
            "imbalance outweighs its penalty": kept,
            "penalty outweighs its imbalance": predicts,
        }
        reason = np.select([*reasons.values()], np.array([*reasons]), "barely predicts the outcome")
        return pd.DataFrame({"kept": kept, "reason": reason}, table.index).join(table)

    def balance(self, *, subgroup: Any = None) -> pd.DataFrame:
        """Return each column's standardised mean difference ``before`` and ``after`` weighting.

        Differences are treated minus control, over the SD before weighting: the target arm's for
        the ATT and ATC, and otherwise the pooled one. Binary columns are standardised too, and a
        factor of three or more levels has a row for each. ``term`` and ``selected`` say where the
        column belongs.
        """
        table = self._balance[self._position(subgroup)].copy()
        table.insert(1, "selected", table["term"].isin(self.selected))
        return table

    def baseline(self, *, text: bool = True) -> pd.DataFrame:
        """Describe each variable by arm, before and after weighting: n (%) or mean (SD), and SMD.

        With ``text=False`` each cell is two numbers, ``value`` and ``detail``.
        """
        headings = {arm: f"{self.treatment} = {self.arms[a]}" for a, arm in enumerate(ARMS)}
        return as_text(self._baseline, headings) if text else self._baseline.copy()

    def plot(self, kind: plots.Kind = "balance", *, ax: Axes | None = None) -> Axes:
        """Draw the balance, overlap, weights, selection, draws, wamd or subgroups."""
        return plots.draw(self, kind, ax)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write the whole analysis as one self-contained HTML file, and return its path."""
        Path(path).write_text(report.render(self), encoding="utf-8")
        return Path(path)

    def summary(self) -> Summary:
        """Describe the analysis in text."""
        return summarise(self)

    def __repr__(self) -> str:
        """Show the summary."""
        return str(self.summary())

    def _by_table(self, name: str, level: float) -> pd.DataFrame:
        if self.subgroup_sizes.empty:
            raise ValueError("This analysis has no subgroups. Pass `by=` to get them.")
        return self._estimates[name].table(level).rename_axis(self.subgroup_sizes.index.names)

    def _position(self, subgroup: Any) -> int:
        levels = [None, *self.subgroup_sizes.index]
        name = str(subgroup)
        if name not in levels and isinstance(subgroup, float | bool | np.bool_):
            name = f"{subgroup:.12g}"
        if subgroup is not None and name not in levels:
            raise ValueError(
                f"There is no subgroup {subgroup!r}. The levels of `by` are {levels[1:]}."
            )
        return 0 if subgroup is None else levels.index(name)
