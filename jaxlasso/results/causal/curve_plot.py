"""The adjusted curves, with their bands, above the numbers at risk."""

from typing import Any

import pandas as pd
lazy from matplotlib.axes import Axes

from jaxlasso.results.causal import wording
from jaxlasso.results.causal.estimate import EffectEstimate
from jaxlasso.results.drawing import BLUE, ORANGE, canvas, legend_above, plain

SIZE = (6.5, 4.6)
MOST_TICKS = 8
FIRST_LINE, LINE = 40, 13  # points: from the axis down to the table, and between its rows


def draw(effect: EffectEstimate, place: Any, *, survival: bool) -> Axes:
    """Draw the risks, or one minus them, in per cent."""
    table, names = effect.curves(survival=survival), wording.arm_names(effect)
    assert effect._period is not None
    ax, ticks = canvas(place, *SIZE), effect._period.round_times(MOST_TICKS).tolist()
    if len(ticks) > 2 and ticks[-1] - ticks[-2] < 0.6 * ticks[1]:
        del ticks[-2]  # its numbers would run into those at the horizon
    _write(ax, "Number at risk", line=0, time=None, weight="bold")
    for line, arm, colour in [(1, 1, BLUE), (2, 0, ORANGE)]:
        curve = table.xs(effect._arm_index[arm])
        assert isinstance(curve, pd.DataFrame)
        times, percent = curve.index, 100 * curve[["estimate", "low", "high"]]
        # The space is for a name that starts with an underscore, which a legend would hide.
        ax.step(
            times, percent["estimate"], where="post", color=colour, label=f" {plain(names[arm])}"
        )
        band = times, percent["low"], percent["high"]
        ax.fill_between(*band, step="post", color=colour, alpha=0.2, linewidth=0)
        _write(ax, plain(names[arm], most=24), line, time=None, color=colour)
        for time, count in curve["at_risk"][ticks].items():
            _write(ax, f"{count:,}", line, time, color=colour)
    ax.set_xticks(ticks, [f"{time:,.12g}" for time in ticks])
    ax.set_xlim(0, ticks[-1])
    ax.set_ylim(bottom=None if survival else 0, top=100 if survival else None)
    ax.set_xlabel(plain(wording.time(effect)))
    ax.set_ylabel(f"Adjusted {'survival' if survival else 'cumulative incidence'}, % (95% CI)")
    legend_above(ax)
    return ax


def _write(ax: Axes, text: str, line: int, time: Any, **style: Any) -> None:
    """Write in a line beneath the axis: under a ``time``, or with none as the line's name."""
    is_name = time is None
    ax.annotate(
        text,
        (0 if is_name else time, 0),
        xycoords=("data", "axes fraction"),
        xytext=(-26 if is_name else 0, -FIRST_LINE - LINE * line),
        textcoords="offset points",
        ha="right" if is_name else "center",
        va="center",
        fontsize="small",
        annotation_clip=False,
        **style,
    )
