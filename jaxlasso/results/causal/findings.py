"""All that a causal analysis found. The summary, the plots and the report are made from it."""

from dataclasses import dataclass

import pandas as pd

from jaxlasso.arrays import effective_size
from jaxlasso.results.causal.baseline import as_text
from jaxlasso.results.causal.estimate import EffectEstimate, Subgroup
from jaxlasso.results.causal.selection import TermSelection
from jaxlasso.results.causal.wording import arm_names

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
    _warnings: list[str]  # but for those of one scale
    _remarks: list[str]
    _balance: list[pd.DataFrame]  # overall, then by subgroup
    _baseline: pd.DataFrame

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.weights)

    @property
    def warnings(self) -> list[str]:
        """Every warning about this effect."""
        return [*self._warnings, *self._on(self.scale).warnings]

    @property
    def notes(self) -> list[str]:
        """The warnings, and then the rows and columns that were dropped or added."""
        return [*self.warnings, *self._remarks]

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
        return pd.DataFrame(arms, self._arm_index)

    def balance(self, *, subgroup: Subgroup = None) -> pd.DataFrame:
        """Return each column's standardised mean difference ``before`` and ``after`` weighting.

        Differences are treated minus control, over the SD before weighting: the target arm's for
        the ATT and ATC, and otherwise the pooled one. Binary columns are standardised too, and a
        factor of three or more levels has a row for each. ``term`` and ``selected`` say where the
        column belongs.
        """
        table = self._balance[self._position(subgroup)].copy()
        table.insert(1, "selected", table["term"].isin(self.selected))
        table["term"] = self._labels.terms(table["term"])
        return table.set_axis(self._labels.terms(table.index))

    def baseline(self, *, text: bool = True) -> pd.DataFrame:
        """Describe each variable by arm, before and after weighting: n (%) or mean (SD), and SMD.

        Each n counts real rows, and all else is weighted. With ``text=False`` each cell is two
        numbers, ``value`` and ``detail``.
        """
        labels, index = self._labels, self._baseline.index
        rows = [(labels.column(name), level and labels.level(name, level)) for name, level in index]
        table = self._baseline.set_axis(pd.MultiIndex.from_tuples(rows, names=index.names))
        return as_text(table, arm_names(self)) if text else table
