"""An effect's plots. Each draws on matplotlib axes, and returns them."""

from typing import Any, Literal

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from jaxlasso.results.causal import curve_plot, side_by_side
from jaxlasso.results.causal.balance import NOTABLE_DIFFERENCE
from jaxlasso.results.causal.findings import Findings
from jaxlasso.results.causal.summary import result
from jaxlasso.results.causal.wording import arm_names, is_ratio, measure
from jaxlasso.results.drawing import (
    BLUE,
    GREEN,
    GREY,
    GUIDE,
    ORANGE,
    canvas,
    legend_above,
    named_rows,
    plain,
    require_kind,
)
from jaxlasso.results.forest import ratio_axis

Kind = Literal[
    "balance",
    "overlap",
    "weights",
    "selection",
    "draws",
    "wamd",
    "forest",
    "subgroups",
    "curves",
    "survival",
]

MAX_ROWS = 50
SIZE = (6.5, 3.8)


def draw(effect: Findings, kind: str, place: Any) -> Axes:
    """Draw one kind of plot on axes, in an empty figure, or in a new one."""
    require_kind(kind, *PLOTS)
    return PLOTS[kind](effect, place)


def balance(effect: Findings, place: Any) -> Axes:
    """Draw a love plot, from the largest difference down."""
    table, shown = _largest(effect.terms().dropna(subset="smd_before"), ["smd_before", "smd_after"])
    table = table.sort_values("smd_before", key=abs, ascending=False, kind="stable")
    ax, rows = named_rows(place, table.index), np.arange(len(table))
    before, after = table["smd_before"].abs(), table["smd_after"].abs()
    kept = table["kept"].to_numpy()
    ax.hlines(rows, before, after, color="0.85", linewidth=1, zorder=1)
    marks: dict[str, Any] = {"linestyle": "", "markersize": 4.5, "clip_on": False}
    ax.plot(before, rows, marker="o", color=ORANGE, mfc="white", label="Before", **marks)
    ax.plot(after[kept], rows[kept], marker="o", color=BLUE, label="After", **marks)
    if not kept.all():
        label = "After, term dropped"
        ax.plot(after[~kept], rows[~kept], marker="D", color=GREY, label=label, **marks)
    ax.axvline(NOTABLE_DIFFERENCE, linestyle="--", **GUIDE)
    ax.set_xlim(0, max(ax.get_xlim()[1], 0.12))
    ax.set_xlabel(f"Absolute standardised mean difference{shown}")
    legend_above(ax)
    return ax


def overlap(effect: Findings, place: Any) -> Axes:
    """Mirror the arms' propensities, before and after weighting."""
    ax, edges = canvas(place, *SIZE), np.linspace(0, 1, 41)
    for sign, (name, rows, colour) in zip((-1, 1), _arms(effect), strict=True):
        before, after = (
            sign
            * 100
            * np.histogram(effect.propensity[rows], edges, weights=w[rows])[0]
            / w[rows].sum()
            for w in (effect.sampling_weights, effect.weights)
        )
        ax.stairs(before, edges, fill=True, color=colour, alpha=0.45, label=name)
        label = "After weighting" if sign > 0 else None
        ax.stairs(after, edges, color="0.15", linewidth=1, label=label)
    for bound in (bound for bound in effect.trim if 0 < bound < 1):
        ax.axvline(bound, linestyle="--", **GUIDE)
    ax.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    trimmed = "" if effect.trim == (0, 1) else " (dashed: trimmed beyond)"
    ax.set(xlim=(0, 1), xlabel=f"Propensity{trimmed}", ylabel="Share of the arm, %")
    legend_above(ax)
    return ax


def weights(effect: Findings, place: Any) -> Axes:
    """Count each arm's weights on a log scale, so that a lone large one shows."""
    ax, edges = canvas(place, *SIZE), np.linspace(0, 1.02 * effect.weights.max(), 51)
    for (name, rows, colour), size in zip(
        _arms(effect), effect.overlap()["effective_size"], strict=True
    ):
        values = effect.weights[rows & (effect.weights > 0).to_numpy()]
        label = f"{name}: effective size {size:,.0f} of {len(values):,}"
        ax.hist(
            values, edges.tolist(), histtype="stepfilled", color=colour, alpha=0.45, label=label
        )
    ax.set(yscale="log", xlim=(0, edges[-1]), xlabel="Weight", ylabel="Rows")
    ax.set_ylim(bottom=0.5)
    ax.yaxis.set_major_formatter("{x:,g}")
    legend_above(ax)
    return ax


def selection(effect: Findings, place: Any) -> Axes:
    """Draw each term's share of the draws, from the strongest predictor of the outcome down."""
    table, shown = _largest(effect.terms().dropna(subset="score"), ["score"])
    table = table.sort_values("score", ascending=False, kind="stable")
    ax, rows = named_rows(place, table.index), np.arange(len(table))
    status = np.select([table["reason"] == "forced", table["kept"]], ["Forced", "Kept"], "Dropped")
    for name, colour in {"Forced": GREEN, "Kept": BLUE, "Dropped": GREY}.items():
        if (own := status == name).any():
            ax.barh(rows[own], 100 * table["inclusion"][own], 0.7, color=colour, label=name)
    scores = ax.secondary_yaxis("right", ylabel="Outcome score")
    size = ax.get_yticklabels()[0].get_fontsize() if len(table) else None
    scores.set_ticks(rows, [f"{score:.1f}" for score in table["score"]], fontsize=size)
    ax.set(xlim=(0, 100), xlabel=f"Draws that kept the term, %{shown}")
    if len(table):
        legend_above(ax)
    return ax


def draws(effect: Findings, place: Any) -> Axes:
    """Draw the replicates of the effect, under its estimate and interval."""
    ax, ratio = canvas(place, *SIZE), is_ratio(effect.scale)
    ends = effect.draws.min(), effect.draws.max()
    edges = np.geomspace(*ends, 51) if ratio else np.linspace(*ends, 51)
    ax.stairs(np.histogram(effect.draws, edges)[0], edges, fill=True, color=BLUE, alpha=0.45)
    estimate, interval, _ = result(effect)
    ax.axvline(effect.estimate, color=BLUE, label=f"Estimate {estimate}")
    for end, label in zip(effect.interval(), (interval, None), strict=True):
        ax.axvline(end, color=BLUE, linestyle="--", linewidth=1, label=label)
    if edges[0] < (no_effect := 1 if ratio else 0) < edges[-1]:
        ax.axvline(no_effect, label="No effect", **GUIDE)
    ax.set(xlabel=measure(effect), ylabel="Draws")
    legend_above(ax)
    if ratio:
        ratio_axis(ax)
    return ax


def wamd(effect: Findings, place: Any) -> Axes:
    """Draw the criterion by which ``oal`` chose its penalty."""
    if effect.wamd is None:
        raise ValueError("Only `oal` chooses among penalties, so only it has a wAMD plot.")
    ax, values = canvas(place, *SIZE), effect.wamd.to_numpy()
    best = np.nanargmin(values)
    ax.plot(values, "o-", color=BLUE, markersize=4.5)
    ax.plot(best, values[best], "o", color=ORANGE, mfc="none", markersize=12, label="Chosen")
    ax.set_xticks(range(len(values)), [f"{d:g}".replace("-", "−") for d in effect.wamd.index])
    ax.set(xlabel="Exponent $d$ of the penalty $n^d$", ylabel="Weighted absolute mean difference")
    legend_above(ax)
    return ax


def forest(effect: Findings, place: Any) -> Axes:
    """Draw the effect beside the crude one, and the one that adjusts for every covariate."""
    return side_by_side.by_analysis(effect).plot(place)


def subgroups(effect: Findings, place: Any) -> Axes:
    """Draw each subgroup's effect, and the overall one."""
    return side_by_side.by_subgroup(effect).plot(place)


def curves(effect: Findings, place: Any) -> Axes:
    """Draw each arm's risk over time."""
    return curve_plot.draw(effect, place, survival=False)


def survival(effect: Findings, place: Any) -> Axes:
    """Draw each arm's chance of having had no event."""
    return curve_plot.draw(effect, place, survival=True)


def _arms(effect: Findings) -> list[tuple[str, Any, str]]:
    # The space is for a name that starts with an underscore, which a legend would hide.
    names = [f" {plain(name)}" for name in arm_names(effect)]
    treated = effect.treated.to_numpy()
    return list(zip(names, (~treated, treated), (ORANGE, BLUE), strict=True))


def _largest(table: pd.DataFrame, columns: list[str]) -> tuple[pd.DataFrame, str]:
    """Keep as many rows as a page can show, and say so."""
    if len(table) <= MAX_ROWS:
        return table, ""
    order = np.argsort(-table[columns].abs().max(axis=1).to_numpy())
    return table.iloc[order[:MAX_ROWS]], f"\nThe {MAX_ROWS} largest of {len(table)}"


PLOTS = {
    plot.__name__: plot
    for plot in (
        balance,
        overlap,
        weights,
        selection,
        draws,
        wamd,
        forest,
        subgroups,
        curves,
        survival,
    )
}
