"""A mixed model's plots. Each draws on matplotlib axes, and returns them."""

from functools import partial
from typing import Any, Literal

import numpy as np
lazy from matplotlib.axes import Axes

from jaxlasso.arrays import Floats
from jaxlasso.results.drawing import (
    BLUE,
    GREY,
    GUIDE,
    canvas,
    intervals,
    panels,
    plain,
    require_kind,
)
from jaxlasso.results.mixed.fit import MixedFit

Kind = Literal["curve", "derivative", "subjects", "aligned", "residuals", "coef", "trace"]

SIZE = (6.5, 3.8)
POINTS = 400
SHOWN_SUBJECTS = 6


def draw(fit: MixedFit, kind: str, place: Any) -> Any:
    """Draw one kind of plot on the axes given, or on new ones."""
    require_kind(kind, *PLOTS)
    return PLOTS[kind](fit, place)


def curve(fit: MixedFit, place: Any, derivative: int = 0) -> Axes:
    """Draw the shared curve or its slope where there are data, with any band."""
    times = _times(fit)
    ax = canvas(place, *SIZE)
    ax.plot(times, fit.curve(times, derivative), color=BLUE, zorder=3)
    label = (
        f"Slope of {plain(fit.outcome)}" if derivative else f"{plain(fit.outcome)}, shared curve"
    )
    if len(fit.draws):
        band = fit.band(times, derivative=derivative)
        ax.fill_between(times, band["low"], band["high"], color=BLUE, alpha=0.25, lw=0, zorder=2)
        label += " (95% band)"
    ax.set(xlabel=plain(fit.time or "Argument"), ylabel=label, xlim=times[[0, -1]])
    return ax


def aligned(fit: MixedFit, place: Any) -> Axes:
    """Undo each subject's own parameters, so that every row should lie on the curve."""
    ax, shape = curve(fit, place), fit._require_curve()
    assert fit._aligned is not None
    time, values = fit._aligned
    _scatter(ax, time % shape.grid[-1] if shape.periodic else time, values)
    ax.set(xlabel=f"{ax.get_xlabel()}, aligned", ylabel=f"{plain(fit.outcome)}, aligned")
    return ax


def subjects(fit: MixedFit, place: Any) -> Axes:
    """Draw a few subjects' rows and fits, from the lowest mean outcome to the highest."""
    if fit.time is None:
        raise ValueError("This plot needs the fit to have a `time`.")
    ax, by_subject = canvas(place, 7.5, 4.2), fit._rows.groupby(fit._subject)
    ranked = by_subject[fit.outcome].mean().sort_values().index
    shown = ranked[np.unique(np.linspace(0, len(ranked) - 1, SHOWN_SUBJECTS).round()).astype(int)]
    lines = []
    for subject in shown:
        rows = by_subject.get_group(subject).sort_values(fit.time)
        times = np.linspace(rows[fit.time].min(), rows[fit.time].max(), POINTS)
        # Between two rows, the other columns keep the earlier one's values.
        between = rows.iloc[rows[fit.time].searchsorted(times, side="right") - 1].copy()
        between[fit.time] = times
        lines += ax.plot(times, fit.predict(between), linewidth=1.2)
        ax.plot(rows[fit.time], rows[fit.outcome], "o", markersize=3, color=lines[-1].get_color())
    names = [f" {plain(name)}" for name in fit.effects.index[shown]]
    title = f"{plain(fit.effects.index.name)}: {len(shown)} of {len(ranked)}"
    ax.legend(lines, names, title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set(xlabel=plain(fit.time), ylabel=plain(fit.outcome))
    return ax


def residuals(fit: MixedFit, place: Any) -> Axes:
    """Draw the residuals against the fitted values."""
    ax = canvas(place, *SIZE)
    _scatter(ax, fit.fitted.to_numpy(), fit.residuals.to_numpy())
    ax.axhline(0, **GUIDE)
    ax.set(xlabel=f"Fitted {plain(fit.outcome)}", ylabel="Residual")
    return ax


def coef(fit: MixedFit, place: Any) -> Axes:
    """Draw the fixed effects; a mean level would dwarf the others."""
    table = fit.table()
    shown = table.drop("level", errors="ignore") if len(table) > 1 else table
    return intervals(shown, "Fixed effect (95% interval)", place)


def trace(fit: MixedFit, axes: Any) -> Any:
    """Draw each estimate's path, in a panel of its own."""
    if fit.trace.empty:
        raise ValueError("A linear mixed model is solved exactly, and has no trace.")
    paths = {str(name): path.to_numpy() for name, path in fit.trace.items()}

    def line(ax: Axes, values: Floats) -> None:
        ax.plot(values, color=BLUE, linewidth=0.9)

    return panels(paths, line, "Iteration", axes)


def _times(fit: MixedFit) -> Floats:
    shape = fit._require_curve()
    assert fit._aligned is not None
    ends = shape.grid[[0, -1]] if shape.periodic else np.quantile(fit._aligned[0], [0.005, 0.995])
    return np.linspace(max(ends[0], shape.support[0]), min(ends[1], shape.support[1]), POINTS)


def _scatter(ax: Axes, x: Floats, y: Floats) -> None:
    many = len(x) > 500
    ax.plot(x, y, "o", color=GREY, markersize=2 if many else 3.5, mew=0, rasterized=many, zorder=1)


PLOTS: dict[str, Any] = {
    plot.__name__: plot for plot in (curve, aligned, subjects, residuals, coef, trace)
} | {"derivative": partial(curve, derivative=1)}
