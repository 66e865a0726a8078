"""All that a causal analysis found. The summary, the plots and the report are made from it."""

from dataclasses import dataclass

import pandas as pd

from jaxlasso.arrays import effective_size
from jaxlasso.inputs import Level
from jaxlasso.results.causal.baseline import ARMS, as_text
from jaxlasso.results.causal.estimate import EffectEstimate
from jaxlasso.results.causal.selection import TermSelection

CENSORED = "Without an outcome"  # a label of `counts`


@dataclass(frozen=True, eq=False, repr=False)
class Findings(EffectEstimate, TermSelection):
    """The estimate and the selection, with the rows, their weights and their balance."""

    propensity: pd.Series
    weights: pd.Series
    sampling_weights: pd.Series
    treated: pd.Series
    trimmed: pd.Series
    survey: str
    counts: pd.Series
    settings: dict[str, str]
    notes: list[str]
    _balance: list[pd.DataFrame]  # overall, then by subgroup
    _baseline: pd.DataFrame

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.weights)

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

    def balance(self, *, subgroup: Level | None = None) -> pd.DataFrame:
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
