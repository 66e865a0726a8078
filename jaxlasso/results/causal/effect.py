"""What a causal analysis returns."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

lazy from matplotlib.axes import Axes

from jaxlasso.results.causal import plots, report
from jaxlasso.results.causal.findings import Findings
from jaxlasso.results.causal.summary import summarise
from jaxlasso.results.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Findings):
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
