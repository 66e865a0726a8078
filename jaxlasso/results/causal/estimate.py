"""An effect's estimates, and what they are estimates of."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.inputs import Level
from jaxlasso.outcomes import Period
from jaxlasso.results.causal.curves import Curves
from jaxlasso.results.causal.interaction import interaction_p_values
from jaxlasso.results.causal.labels import Labels
from jaxlasso.results.causal.procedure import Procedure
from jaxlasso.results.causal.scales import Comparisons, OnScale, Scales, pairs
from jaxlasso.results.deferred import Deferred
from jaxlasso.results.estimates import EValue, e_value

type Subgroup = Level | tuple[str, Level] | None  # a level, or one of several modifiers'


@dataclass(frozen=True, eq=False, repr=False)
class EffectEstimate:
    """The fields of ``Effect`` that state the question, and answer it."""

    estimator: str
    estimand: str
    population: str
    scale: str
    outcome: str
    treatment: str
    arms: tuple[str, str]
    trim: tuple[float, float]
    _procedure: Procedure
    _labels: Labels
    _event: str | None  # the level counted, if the outcome takes two values
    _quantity: str  # what each arm has: a "mean", a "risk" or a "rate"
    _period: Period | None  # how the rows were followed, if they were
    _curves: Curves | None
    _scales: Scales
    _crude: Scales
    _unselected: Deferred[Scales | str] | None  # with every covariate, unless that is this one
    _cells: pd.DataFrame  # rows, events and time: overall, then by (modifier, level)

    @property
    def method(self) -> str:
        """The method's name."""
        return self._procedure.title

    @property
    def event(self) -> str | None:
        """The outcome's level whose risk is estimated, if one is."""
        return self._event if self._is_risk or self.scale == "odds_ratio" else None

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
    def failed(self) -> int:
        """How many replicates were not finite, or did not converge."""
        return self._on(self.scale).failed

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

    def means(self, level: float = 0.95, *, subgroup: Subgroup = None) -> pd.DataFrame:
        """Return each arm's mean, risk, rate or restricted mean, with its interval."""
        first = 2 * self._position(subgroup)
        return self._estimates.means.table(level).iloc[first : first + 2].set_axis(self._arm_index)

    def curves(
        self, level: float = 0.95, *, survival: bool = False, subgroup: Subgroup = None
    ) -> pd.DataFrame:
        """Return each arm's risk by each of up to 101 round times, with its pointwise band.

        ``survival=True`` gives one minus the risk. ``at_risk`` counts real rows, with no weights.
        """
        if self._curves is None or self._period is None:
            raise ValueError("Only an outcome given as `jl.Survival` has curves.")
        if survival and self._period.competing:
            raise ValueError(
                "With competing events, one minus the risk is not survival. Show the risk itself."
            )
        group = self._position(subgroup)
        return self._curves.table(level, group, self._arm_index, survival=survival)

    def subgroups(self, level: float = 0.95) -> pd.DataFrame:
        """Return the effect at each level of ``by``, with its interval and its counts by arm.

        ``p_interaction`` tests that the effect is the same, on this scale, at all of a modifier's
        levels. With several modifiers, the index has the modifier and the level.
        """
        modifiers, levels = self._subgroup_names()
        table = self._estimates.subgroups.table(level).join(
            self._cells.iloc[1:].set_axis(range(len(levels)))
        )
        table["p_interaction"] = interaction_p_values(self._estimates.contrasts, modifiers)
        return table.set_axis(_by_index(modifiers, levels))

    def contrasts(self, level: float = 0.95) -> pd.DataFrame:
        """Compare each pair of a modifier's levels: differences by difference, ratios by ratio."""
        modifiers, levels = self._subgroup_names()
        compared = pairs(modifiers)
        names = [f"{levels[second]} against {levels[first]}" for first, second in compared]
        index = _by_index([modifiers[first] for first, _ in compared], names)
        return self._estimates.contrasts.table(level).set_axis(index)

    def e_value(self, level: float = 0.95) -> EValue:
        """Return the E-values of the ``estimate`` and of the ``interval``.

        An unmeasured confounder needs at least that risk ratio with both the treatment and the
        outcome to explain the effect away. A continuous outcome's is an approximation. That of
        a time to event is of the risk ratio at the horizon, on any scale.
        """
        ratio = self._estimates.risk_ratio.table(level).iloc[0]
        return e_value(*ratio[["estimate", "low", "high"]])

    @property
    def _is_risk(self) -> bool:
        return self._quantity == "risk"

    @property
    def _estimates(self) -> Comparisons:
        return self._on(self.scale).estimates

    @property
    def _subgroups(self) -> list[tuple[str, str]]:
        return self._cells.index[1:].tolist()

    @property
    def _arm_index(self) -> pd.Index:
        arms = [self._labels.level(self.treatment, arm) for arm in self.arms]
        return pd.Index(arms, name=self._labels.column(self.treatment))

    def _on(self, scale: str) -> OnScale:
        if isinstance(found := self._scales[scale], str):
            raise ValueError(found)
        return found

    def _subgroup_names(self) -> tuple[list[str], list[str]]:
        """Label each subgroup's modifier, and its level."""
        if not (subgroups := self._subgroups):
            raise ValueError("This analysis has no subgroups. Pass `by=` to get them.")
        modifiers = [self._labels.column(modifier) for modifier, _ in subgroups]
        return modifiers, [self._labels.level(*subgroup) for subgroup in subgroups]

    def _position(self, subgroup: Subgroup) -> int:
        if subgroup is None:
            return 0
        modifier, level = subgroup if isinstance(subgroup, tuple) else (None, subgroup)
        spellings = {str(level), *([f"{level:.12g}"] if _is_number(level) else [])}
        found = [
            place
            for place, (by, own) in enumerate(self._subgroups, 1)
            if modifier in (None, by, self._labels.column(by))
            and spellings & {own, self._labels.level(by, own)}
        ]
        if len(found) != 1:
            raise ValueError(
                f"There is no subgroup {subgroup!r}, or more than one. Give a level, or one of "
                f"these pairs: {self._subgroups}."
            )
        return found[0]


def _is_number(level: Any) -> bool:
    return isinstance(level, float | bool | np.bool_)


def _by_index(modifiers: list[str], levels: list[str]) -> pd.Index:
    if len(set(modifiers)) == 1:
        return pd.Index(levels, name=modifiers[0])
    return pd.MultiIndex.from_arrays([modifiers, levels], names=["modifier", "level"])
