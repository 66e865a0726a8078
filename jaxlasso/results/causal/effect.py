"""What a causal analysis returns."""

import warnings
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

import pandas as pd
lazy from matplotlib.axes import Axes

from jaxlasso.results.causal import plots, report, results_table
from jaxlasso.results.causal.findings import Findings
from jaxlasso.results.causal.methods_text import describe_methods
from jaxlasso.results.causal.summary import summarise, summary_parts
from jaxlasso.results.html import fragment
from jaxlasso.results.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Findings):
    """An average treatment effect, its uncertainty, and the weights behind it.

    Attributes
    ----------
    estimand, population, scale
        What was estimated, and for whom.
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
    """

    def on(self, scale: str) -> Self:
        """Return the same analysis on another scale, from the same draws.

        It is what a new call with that ``scale`` would give: ``"difference"``, ``"ratio"`` or
        ``"odds_ratio"``; and for a time to event ``"rmst"`` or ``"hazard_ratio"``.
        """
        if scale == "ratio" and self.scale == "geometric_ratio":
            return self
        if not isinstance(scale, str) or scale not in self._scales:
            usable = [repr(name) for name, own in self._scales.items() if not isinstance(own, str)]
            raise ValueError(f"`scale` is {scale!r}. Choose {' or '.join(usable)}.")
        for warning in self._on(scale).warnings:
            warnings.warn(warning, stacklevel=2)
        return replace(self, scale=scale, settings=self.settings | {"scale": scale})

    def table(self, level: float = 0.95, *, text: bool = True) -> pd.DataFrame:
        """Return a paper's second table: counts by arm, and the crude and adjusted effects.

        It has the means, risks or rates, every scale that applies and, for a risk, the number
        needed to treat. After a selection, a third column adjusts for every covariate, if one model
        can hold them. The first call fits that, and takes as long as :func:`ipw`.

        With ``text=False`` each (quantity, analysis) has a row of numbers.
        """
        table = (results_table.as_text if text else results_table.as_numbers)(self, level)
        if results_table.UNSELECTED in results_table.analyses(self):
            for warning in results_table.unselected_notes(self):
                warnings.warn(warning, stacklevel=2)
        return table

    def methods_text(self) -> Summary:
        """Return a paragraph that states what this call did, followed by its references."""
        paragraph, references = describe_methods(self)
        return Summary("\n".join([paragraph, "", *references]))

    def plot(self, kind: plots.Kind = "balance", *, ax: Axes | None = None) -> Axes:
        """Draw the balance, overlap, weights, selection, draws, wamd, forest or subgroups.

        For a time to event, draw the ``"curves"`` of risk, or those of ``"survival"``.
        """
        return plots.draw(self, kind, ax)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write the whole analysis as one file, and return its path.

        A ``.docx`` file is for Word, and needs the ``docx`` extra. Any other is HTML.
        """
        report.write(self, Path(path))
        return Path(path)

    def summary(self) -> Summary:
        """Describe the analysis in text."""
        return summarise(self)

    def __repr__(self) -> str:
        """Show the summary."""
        return str(self.summary())

    def _repr_html_(self) -> str:
        return fragment(summary_parts(self))
