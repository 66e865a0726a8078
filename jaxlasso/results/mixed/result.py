"""What a mixed model's fit returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxlasso.results.mixed import plots
from jaxlasso.results.mixed.fit import MixedFit
from jaxlasso.results.summary import Summary, lay_out, tabulate


@dataclass(frozen=True, eq=False, repr=False)
class Mixed(MixedFit):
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
        }
        if self._candidates:
            facts["Kept"] = kept
        if len(self.draws):
            facts["Draws"] = f"{len(self.draws) + self.failed}, of which {self.failed} failed"
        sd = np.sqrt(np.diagonal(self.covariance))
        with np.errstate(invalid="ignore"):
            correlations = self.covariance.div(np.outer(sd, sd))
        between = correlations.where(np.tri(len(sd), k=-1, dtype=bool) & (correlations != 0))
        between = between.dropna(axis=1, how="all").round(2).rename(columns="with {}".format)
        between.insert(0, "SD between subjects", sd)
        tables = [tabulate(table) for table in (self.table(), between) if len(table)]
        outcome = f"{self.outcome} over {self.time}" if self.time else self.outcome
        return lay_out(f"{self.method}\nModel of {outcome}", facts, "\n\n".join(tables), self.notes)

    def __repr__(self) -> str:
        """Show the summary."""
        return str(self.summary())
