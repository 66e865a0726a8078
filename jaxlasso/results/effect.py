"""What a causal analysis returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxlasso.results.posterior import normal_interval, tail_share
from jaxlasso.results.summary import Summary, summarise


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """An average treatment effect, its uncertainty, and the weights behind it.

    Attributes
    ----------
    estimate, std_error
        The mean outcome had everybody been treated, minus that had nobody; in the outcome's unit.
    draws
        The effect in each replicate that succeeded.
    failed
        How many did not: they were not finite, or did not converge.
    selected
        The terms in the propensity model of the whole sample (for ``bayesian_oal``, its mode).
    inclusion
        The share of the draws that kept each term.
    coef
        The propensity model's coefficients, in the data's units.
    propensity, weights, treated
        For each row used: its probability of treatment, one over the probability of the
        treatment that it received, and whether it was treated.
    posterior
        For ``bayesian_oal``, each coefficient's mean, SD, R-hat and effective sample size.
    notes
        Rows and columns that were dropped, and every warning given.
    """

    method: str
    estimator: str
    outcome: str
    event: str | None
    treatment: str
    arms: tuple[str, str]
    estimate: float
    std_error: float
    draws: NDArray[np.float64]
    failed: int
    normal_interval: bool
    selected: list[str]
    forced: list[str]
    inclusion: pd.Series
    coef: pd.Series
    propensity: pd.Series
    weights: pd.Series
    treated: pd.Series
    posterior: pd.DataFrame | None
    notes: list[str]
    _balance: pd.DataFrame

    @property
    def n(self) -> int:
        """The number of rows used."""
        return len(self.weights)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return the interval's ends: the draws' quantiles, or for ``oal`` estimate ± z SE."""
        if self.normal_interval:
            return normal_interval(self.estimate, self.std_error, level)
        tail = tail_share(level)
        low, high = np.quantile(self.draws, [tail, 1 - tail])
        return float(low), float(high)

    def balance(self) -> pd.DataFrame:
        """Return each column's standardised mean difference ``before`` and ``after`` weighting.

        Differences are treated minus control, over the unweighted pooled SD. Binary columns are
        standardised too, and a factor of three or more levels has a row for each. ``term`` and
        ``selected`` say where the column belongs.
        """
        return self._balance.copy()

    def summary(self) -> Summary:
        """Describe the analysis in text."""
        return summarise(self)

    def __repr__(self) -> str:
        """Show the summary."""
        return str(self.summary())
