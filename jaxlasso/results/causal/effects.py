"""Several effects side by side."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import pandas as pd

from jaxlasso.results import document, forest
from jaxlasso.results.causal import wording
from jaxlasso.results.causal.effect import Effect
from jaxlasso.results.causal.side_by_side import EffectRows, overall
from jaxlasso.results.html import fragment
from jaxlasso.results.summary import Summary, bullets


class Effects(Mapping[Hashable, Effect]):
    """Labelled effects, such as those on several outcomes, or a sensitivity analysis.

    Parameters
    ----------
    effects
        Each :class:`Effect` under its label. ``effects[label]`` gives it back.

    Examples
    --------
    >>> import jaxlasso as jl
    >>> table, covariates, _ = jl.datasets.scenario(1)
    >>> model = {"treatment": "a", "covariates": covariates}
    >>> main, trimmed = jl.oal(table, "y", **model), jl.oal(table, "y", **model, trim=0.1)
    >>> jl.Effects({"Main": main, "Trimmed": trimmed}).table()["Estimand"].tolist()
    ['ATE', 'Trimmed ATE']
    """

    def __init__(self, effects: Mapping[Any, Effect]) -> None:
        given = effects.values() if isinstance(effects, Mapping) else []
        if not given or not all(isinstance(effect, Effect) for effect in given):
            raise ValueError('`Effects` takes effects by label: `jl.Effects({"Main": effect})`.')
        self._effects = dict(effects)

    def __getitem__(self, label: Hashable) -> Effect:
        """Return one effect."""
        return self._effects[label]

    def __iter__(self) -> Iterator[Hashable]:
        """Go through the labels."""
        return iter(self._effects)

    def __len__(self) -> int:
        """Count the effects."""
        return len(self._effects)

    def table(self, level: float = 0.95, *, text: bool = True) -> pd.DataFrame:
        """Give each effect a row: its measure, its counts by arm, its estimate and its interval.

        With ``text=False`` the cells are numbers, and a risk difference is a proportion.
        """
        panels = self._panels(level)
        estimands = [*map(wording.estimand, self.values())]
        if not text:
            table = pd.concat(panel.table for panel in panels).sort_index()
            table.insert(0, "estimand", estimands)
            table.insert(1, "scale", [effect.scale for effect in self.values()])
            return table.set_axis(self._index)
        control, treated = panels[0].arms
        counted = wording.counted(any("treated_events" in panel.table for panel in panels))
        headings = [f"{treated}, {counted}", f"{control}, {counted}"]
        headings.append(f"Estimate ({wording.confidence(level)})")
        table = pd.concat(panel.text().set_axis(headings, axis=1) for panel in panels).sort_index()
        table.insert(2, "Estimand", estimands)
        table.insert(3, "Measure", [*map(wording.measure_and_unit, self.values())])
        return table.set_axis(self._index)

    def plot(self, level: float = 0.95, *, ax: Any = None) -> Any:
        """Draw a forest plot, and return its axes.

        Effects that cannot share an axis get one each. Then ``ax`` and the result are sequences.
        """
        panels = self._panels(level)
        places = forest.places([len(panel.table) for panel in panels], self._index, ax)
        axes = [
            panel._replace(table=panel.table.set_axis(self._index[panel.table.index])).plot(place)
            for panel, place in zip(panels, places, strict=True)
        ]
        forest.align_names(axes)
        return axes[0] if len(axes) == 1 else axes

    def summary(self) -> Summary:
        """Describe the effects in text, after any warnings."""
        return Summary(
            "\n\n".join([*bullets("Warnings", self._warnings), self.table().to_string()])
        )

    def __repr__(self) -> str:
        """Show the summary."""
        return str(self.summary())

    def _repr_html_(self) -> str:
        return fragment([document.Warnings(self._warnings), document.Table(self.table())])

    @property
    def _index(self) -> pd.Index:
        return pd.Index([*self], dtype=object, tupleize_cols=False)

    @property
    def _warnings(self) -> list[str]:
        return [f"{label}: {text}" for label, effect in self.items() for text in effect.warnings]

    def _panels(self, level: float) -> list[EffectRows]:
        """Group the effects that can share an axis. Each row's index is its place among all."""
        effects, grouped = [*self.values()], defaultdict(list)
        for place, effect in enumerate(effects):
            is_unitless = wording.is_ratio(effect.scale) or wording.in_points(effect)
            unit = None if is_unitless else (effect.outcome, effect._period and effect._period.name)
            grouped[wording.measure(effect), unit].append(place)
        names = {*map(wording.arm_names, effects)}
        arms = names.pop() if len(names) == 1 else ("Control", "Treated")
        return [
            EffectRows(
                pd.concat(overall(effects[place], level) for place in places).set_axis(places),
                effects[places[0]],
                arms,
                level,
            )
            for places in grouped.values()
        ]
