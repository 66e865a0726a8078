"""What all the plots share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from jaxlasso.arrays import Floats
from jaxlasso.results.summary import shorten

# Okabe and Ito's, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#a0a0a0"
GUIDE: dict[str, Any] = {"color": "0.4", "linewidth": 0.8, "zorder": 1}


def require_kind(kind: str, *kinds: str) -> None:
    """Insist on a plot that the result has."""
    if kind not in kinds:
        raise ValueError(f"There is no plot {kind!r}. Choose {' or '.join(map(repr, kinds))}.")


def _new_panels(width: float, height: float, count: int = 1, figure: Any = None) -> Any:
    """Stack axes in an empty figure, or in a new one of pyplot's."""
    if figure is None:
        figure = pyplot.figure()
    figure.set(size_inches=(width, height), layout_engine="constrained")
    axes = figure.subplots(count, sharex=True, squeeze=False)[:, 0]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def panels(
    chains: dict[str, Floats], draw: Callable[[Axes, Floats], None], label: str, axes: Any
) -> Any:
    """Draw each parameter in a panel of its own, stacked."""
    if axes is None:
        axes = _new_panels(7.5, 0.5 + 1.2 * len(chains), len(chains))
    places = np.ravel(axes)
    if len(places) != len(chains):
        raise ValueError(f"`ax` has {len(places)} axes for {len(chains)} parameters.")
    for ax, (name, values) in zip(places, chains.items(), strict=True):
        draw(ax, values)
        ax.set_title(plain(name), loc="left", fontsize="medium", pad=3)
    places[-1].set_xlabel(label)
    return axes


def canvas(place: Any, width: float, height: float) -> Axes:
    """Use the axes given, or make some of this size: in the empty figure given, or a new one."""
    return place if isinstance(place, Axes) else _new_panels(width, height, figure=place)[0]


def named_rows(place: Any, names: pd.Index) -> Axes:
    """Make room for a row per name, top down; on axes that are too low, shrink the names."""
    labels = [plain(name) for name in names]
    width = 5.5 + 0.06 * max(map(len, labels), default=0)
    ax = canvas(place, width, 1.5 + 0.14 * len(labels) + 0.08 * min(len(labels), 20))
    points = 72 * ax.bbox.height / ax.figure.dpi / max(len(labels), 1)
    ax.set_yticks(range(len(labels)), labels, fontsize=min(0.85 * points, 9.5))
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    return ax


def legend_above(ax: Axes) -> None:
    """Put the legend where it hides nothing: in a row, or if that is too long in a column."""
    labels = ax.get_legend_handles_labels()[1]
    columns = 3 if sum(map(len, labels[:3])) <= 60 else 1
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns, frameon=False)


def intervals(table: pd.DataFrame, label: str, place: Any) -> Axes:
    """Draw each coefficient's ``estimate``, and its interval from ``low`` to ``high``."""
    ax, rows = named_rows(place, table.index), range(len(table))
    (points,) = ax.plot(table["estimate"], rows, "o", markersize=4.5)
    ax.hlines(rows, table["low"], table["high"], color=points.get_color())
    ax.axvline(0, **GUIDE)
    ax.set_xlabel(label, parse_math=False, wrap=True)
    return ax


def plain(name: Any, most: int = 48) -> str:
    """Shorten a user's name in the middle, and keep matplotlib from reading it as mathematics."""
    name = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return shorten(name, most).replace("$", r"\$")
