"""What all the plots share."""

from typing import Any

import pandas as pd
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

# Okabe and Ito's, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#a0a0a0"
GUIDE: dict[str, Any] = {"color": "0.4", "linewidth": 0.8, "zorder": 1}


def require_kind(kind: str, *kinds: str) -> None:
    """Insist on a plot that the result has."""
    if kind not in kinds:
        raise ValueError(f"There is no plot {kind!r}. Choose {' or '.join(map(repr, kinds))}.")


def new_panels(width: float, height: float, count: int = 1, figure: Any = None) -> Any:
    """Stack axes in an empty figure, or in a new one of pyplot's."""
    if figure is None:
        figure = pyplot.figure()
    figure.set(size_inches=(width, height), layout_engine="constrained")
    panels = figure.subplots(count, sharex=True, squeeze=False)[:, 0]
    for ax in panels:
        ax.spines[["top", "right"]].set_visible(False)
    return panels


def canvas(place: Any, width: float, height: float) -> Axes:
    """Use the axes given, or make some of this size: in the empty figure given, or a new one."""
    return place if isinstance(place, Axes) else new_panels(width, height, figure=place)[0]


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


def intervals(table: pd.DataFrame, label: str, place: Any, null: float = 0) -> Axes:
    """Draw a forest plot of ``estimate``, ``low`` and ``high``; a ``kind`` column sets colours."""
    ax = named_rows(place, table.index)
    table = table.assign(row=range(len(table)))
    groups = table.groupby("kind", sort=False) if "kind" in table else [("", table)]
    for kind, rows in groups:
        (points,) = ax.plot(rows["estimate"], rows["row"], "o", markersize=4.5, label=kind)
        ax.hlines(rows["row"], rows["low"], rows["high"], color=points.get_color())
    ax.axvline(null, **GUIDE)
    ax.set_xlabel(label, parse_math=False, wrap=True)
    if "kind" in table:
        legend_above(ax)
    return ax


def plain(name: Any) -> str:
    """Shorten a user's name in the middle, and keep matplotlib from reading it as mathematics."""
    name = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return (name if len(name) <= 48 else f"{name[:26]}…{name[-21:]}").replace("$", r"\$")
