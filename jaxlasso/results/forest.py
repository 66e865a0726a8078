"""The forest plot: names, then marks with their intervals, then columns of text."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib import pyplot, ticker
lazy from matplotlib.axes import Axes
lazy from matplotlib.font_manager import FontProperties
lazy from matplotlib.textpath import text_to_path
lazy from matplotlib.transforms import ScaledTranslation

from jaxlasso.results.drawing import BLUE, GREEN, GUIDE, ORANGE, canvas, plain

# Lengths are in points.
FONT, GAP, MARKS_WIDTH, ROW_HEIGHT, MARGINS = 9, 12, 160, 16, 72
STACK_WIDTH = 500  # of several plots, one above another, but for their names
LONGEST_NAME = 120  # letters: two analyses may differ in a word anywhere
BOLD = 1.1  # how much wider a heading's letters are
MOST_TICKS = 5


def draw(table: pd.DataFrame, text: pd.DataFrame, title: str, place: Any, *, ratio: bool) -> Axes:
    """Draw each row's ``estimate``, ``low`` and ``high``, with its ``text`` to the right.

    A row with no estimate is a heading, and one may be ``indented``. Each ``kind`` has a colour.
    """
    indents = np.where(table.get("indented", pd.Series(index=table.index)).notna(), "   ", "")
    names = [
        indent + plain(name, LONGEST_NAME)
        for indent, name in zip(indents, table.index, strict=True)
    ]
    columns = [
        ("\n".join(map(plain, str(heading).split("\n"))), [*map(plain, cells)])
        for heading, cells in text.items()
    ]
    widths = [GAP + _width([*heading.split("\n"), *cells]) for heading, cells in columns]
    left = GAP + BOLD * _width(names)
    inches = (left + MARKS_WIDTH + sum(widths) + GAP) / 72
    ax = canvas(place, inches, _height(len(table)) + 0.3 * ("kind" in table))

    _draw_marks(ax, table.assign(row=range(len(table))).dropna(subset="estimate"))
    ax.axvline(int(ratio), **GUIDE)
    ax.set_yticks(range(len(names)), names, fontsize=FONT, ha="left")
    for name, is_heading in zip(ax.get_yticklabels(), table["estimate"].isna(), strict=True):
        name.set_fontweight("bold" if is_heading else "normal")
    ax.tick_params(axis="y", length=0, pad=left)
    ax.tick_params(axis="x", labelsize=FONT)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.spines[["left", "top", "right"]].set_visible(False)
    ax.set_xlabel(textwrap.fill(plain(title, LONGEST_NAME), 45), fontsize=FONT)
    if ratio:
        ratio_axis(ax)
    else:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(MOST_TICKS, steps=[1, 2, 5, 10]))
    for (heading, cells), right in zip(columns, np.cumsum(widths), strict=True):
        style: dict[str, Any] = {"textcoords": "offset points", "ha": "right", "fontsize": FONT}
        ax.annotate(heading, (1, 1), (right, 2), "axes fraction", va="bottom", **style)
        for row, cell in enumerate(cells):
            ax.annotate(cell, (1, row), (right, 0), ("axes fraction", "data"), va="center", **style)
    return ax


def places(rows: list[int], names: pd.Index, given: Any) -> list[Any]:
    """Make room for several plots of so many rows, one above another."""
    if given is None and len(rows) > 1:
        width = STACK_WIDTH + _width(plain(name, LONGEST_NAME) for name in names)
        size = width / 72, sum(map(_height, rows))
        figure = pyplot.figure(figsize=size, layout="constrained")
        given = figure.subplots(len(rows), height_ratios=rows)
    if len(axes := np.ravel(given).tolist()) != len(rows):
        raise ValueError(f"These effects need {len(rows)} axes, and `ax` has {len(axes)}.")
    return axes


def align_names(axes: list[Axes]) -> None:
    """Start the names of plots that are one above another at the same place."""
    pad = max(ax.yaxis.get_tick_params()["pad"] for ax in axes)
    for ax in axes:
        ax.tick_params(axis="y", pad=pad)


def ratio_axis(ax: Axes) -> None:
    """Put ratios on a log axis, with a few plain numbers."""
    ax.set_xscale("log")
    ax.set_xticks(ticks := _ratio_ticks(*ax.get_xlim()), [f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_locator(ticker.NullLocator())


def _ratio_ticks(low: float, high: float) -> list[float]:
    if high < 3 * low:  # so short a stretch is nearly linear
        ticks = ticker.MaxNLocator(MOST_TICKS, steps=[1, 2, 5, 10]).tick_values(low, high)
        return [float(tick) for tick in ticks if low <= tick <= high]
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for leads in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [tick for d in decades for lead in leads if low <= (tick := lead * 10.0**d) <= high]
        if len(ticks) <= MOST_TICKS:
            return ticks
    step = math.ceil(len(ticks) / MOST_TICKS)
    return [
        10.0**decade for decade in decades if decade % step == 0 and low <= 10.0**decade <= high
    ]


def _draw_marks(ax: Axes, rows: pd.DataFrame) -> None:
    kinds = rows.groupby("kind", sort=False) if "kind" in rows else [("", rows)]
    for (kind, own), colour in zip(kinds, (BLUE, ORANGE, GREEN), strict=False):
        ax.plot(own["estimate"], own["row"], "s", color=colour, markersize=4.5, label=kind)
        ax.hlines(own["row"], own["low"], own["high"], color=colour)
    if "kind" in rows:
        _legend_below(ax)


def _legend_below(ax: Axes) -> None:
    """Put the legend in a row under the axis's title."""
    under = ax.transAxes + ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
    anchor: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "bbox_transform": under}
    ax.legend(loc="upper center", ncols=3, frameon=False, fontsize=FONT, **anchor)


def _height(rows: int) -> float:
    return (MARGINS + ROW_HEIGHT * rows) / 72


def _width(lines: Iterable[str]) -> float:
    font, measure = FontProperties(size=FONT), text_to_path.get_text_width_height_descent
    return max(measure(line, font, ismath=False)[0] for line in lines)
