"""An effect's estimates, and what they are estimates of."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.inputs import Level
from jaxlasso.results.causal.scales import Comparisons
from jaxlasso.results.estimates import Estimates, EValue, e_value


@dataclass(frozen=True, eq=False, repr=False)
class EffectEstimate:
    """The fields of ``Effect`` that state the question, and answer it."""

    method: str
    estimator: str
    estimand: str
    population: str
    scale: str
    outcome: str
    event: str | None
    treatment: str
    arms: tuple[str, str]
    trim: tuple[float, float]
    subgroup_sizes: pd.Series
    failed: int
    _estimates: Comparisons

    @property
    def estimate(self) -> float:
        """The mean outcome under treatment against that under control, on the ``scale``."""
        effect = self._estimates.effect
        return float(effect.natural(effect.centre)[0])

    @property
    def std_error(self) -> float:
        """The standard error of a difference, or of a ratio's logarithm."""
        return float(self._estimates.effect.std_error[0])

    @property
    def draws(self) -> Floats:
        """The effect in each replicate that succeeded, before any control variate."""
        effect = self._estimates.effect
        return effect.natural(effect.draws[:, 0])

    @property
    def monte_carlo_error(self) -> tuple[float, float]:
        """How far another seed would move the estimate, and an end of its 95% interval.

        Each is a standard deviation, in the unit of ``std_error``.
        """
        of_estimate, of_ends = self._estimates.effect.moments.errors[:, 0]
        return float(of_estimate), float(of_ends)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return the ends of the effect's interval."""
        low, high = self._estimates.effect.table(level).iloc[0][["low", "high"]]
        return float(low), float(high)

    def means(self, level: float = 0.95, *, subgroup: Level | None = None) -> pd.DataFrame:
        """Return the mean outcome under each arm, with its interval."""
        first = 2 * self._position(subgroup)
        table = self._estimates.means.table(level).iloc[first : first + 2]
        return table.rename_axis(self.treatment)

    def subgroups(self, level: float = 0.95) -> pd.DataFrame:
        """Return the effect at each level of ``by``, with its interval and number of rows."""
        return self._by_table(self._estimates.subgroups, level).assign(rows=self.subgroup_sizes)

    def contrasts(self, level: float = 0.95) -> pd.DataFrame:
        """Compare each pair of subgroups' effects: differences by difference, ratios by ratio."""
        return self._by_table(self._estimates.contrasts, level)

    def e_value(self, level: float = 0.95) -> EValue:
        """Return the E-values of the ``estimate`` and of the ``interval``.

        An unmeasured confounder needs at least that risk ratio with both the treatment and the
        outcome to explain the effect away. A continuous outcome's is an approximation.
        """
        ratio = self._estimates.risk_ratio.table(level).iloc[0]
        return e_value(*ratio[["estimate", "low", "high"]])

    def _by_table(self, estimates: Estimates, level: float) -> pd.DataFrame:
        if self.subgroup_sizes.empty:
            raise ValueError("This analysis has no subgroups. Pass `by=` to get them.")
        return estimates.table(level).rename_axis(self.subgroup_sizes.index.names)

    def _position(self, subgroup: Level | None) -> int:
        levels = [None, *self.subgroup_sizes.index]
        name = str(subgroup)
        if name not in levels and isinstance(subgroup, float | bool | np.bool_):
            name = f"{subgroup:.12g}"
        if subgroup is not None and name not in levels:
            raise ValueError(
                f"There is no subgroup {subgroup!r}. The levels of `by` are {levels[1:]}."
            )
        return 0 if subgroup is None else levels.index(name)
