"""Effects in rows, as a paper's tables and forest plots have them."""

from typing import Any, NamedTuple

import pandas as pd
lazy from matplotlib.axes import Axes

from jaxlasso.results import forest
from jaxlasso.results.causal import wording
from jaxlasso.results.causal.estimate import EffectEstimate
from jaxlasso.results.causal.results_table import ENDS, as_numbers


class EffectRows(NamedTuple):
    """Estimates on one scale, with their counts by arm. A row with no estimate is a heading."""

    table: pd.DataFrame
    effect: EffectEstimate  # any of them, which names the scale
    arms: tuple[str, str]
    level: float

    def text(self) -> pd.DataFrame:
        """Write the counts, the estimates with their intervals, and any tests of interaction."""
        table, (control, treated) = self._in_shown_unit(), self.arms
        counted = wording.counted("treated_events" in table)
        columns = {}
        if "treated_rows" in table:
            columns[f"{treated},\n{counted}"] = wording.counts_by_arm(table, "treated")
            columns[f"{control},\n{counted}"] = wording.counts_by_arm(table, "control")
        title = f"{wording.measure_and_unit(self.effect)}\n({wording.confidence(self.level)})"
        columns[title] = wording.with_intervals(table, ratio=wording.is_ratio(self.effect.scale))
        if "p_interaction" in table:
            columns["P for\ninteraction"] = [*map(wording.p_value, table["p_interaction"])]
        return pd.DataFrame(columns, table.index)

    def plot(self, place: Any) -> Axes:
        """Draw the forest plot."""
        title, ratio = wording.measure_and_unit(self.effect), wording.is_ratio(self.effect.scale)
        if self.effect.scale == "rmst":
            title += f" in {wording.time(self.effect)}"
        elif not (ratio or self.effect._is_risk):  # the axis is in the outcome's unit
            title += f" in {wording.outcome_name(self.effect)}"
        return forest.draw(self._in_shown_unit(), self.text(), title, place, ratio=ratio)

    def _in_shown_unit(self) -> pd.DataFrame:
        factor = 100 if wording.in_points(self.effect) else 1
        return self.table.assign(**{end: factor * self.table[end] for end in ENDS})


def overall(effect: EffectEstimate, level: float) -> pd.DataFrame:
    """Give an effect's one row: its estimate and interval, and its counts."""
    counts = effect._cells.iloc[:1].reset_index(drop=True)
    return effect._estimates.effect.table(level).join(counts)


def by_analysis(effect: EffectEstimate, level: float = 0.95) -> EffectRows:
    """Set the effect beside the crude one, and the one that adjusts for every covariate."""
    table = as_numbers(effect, level).loc[[effect.scale]].droplevel("quantity")
    return EffectRows(table, effect, wording.arm_names(effect), level)


def by_subgroup(effect: EffectEstimate, level: float = 0.95) -> EffectRows:
    """List each modifier with its test of interaction, then its levels; and last everybody."""
    modifiers, levels = effect._subgroup_names()
    table, parts = effect.subgroups(level).set_axis(levels), []
    for modifier, own in table.groupby(modifiers, sort=False):
        parts.append(own[["p_interaction"]].iloc[:1].set_axis([modifier]))
        parts.append(own.drop(columns="p_interaction").assign(indented=True))
    parts.append(overall(effect, level).set_axis(["Overall"]))
    return EffectRows(pd.concat(parts), effect, wording.arm_names(effect), level)
