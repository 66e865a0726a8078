"""The regressions' plots. Each draws on matplotlib axes, and returns them."""

from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from numpyro import diagnostics

from jaxlasso.arrays import Floats
from jaxlasso.results.drawing import GUIDE, canvas, intervals, panels, plain

NAMED_LINES = 10
MAX_INTERVALS = 80
MAX_LAG = 40


def path(coef: pd.DataFrame, chosen: float, ax: Axes | None) -> Axes:
    """Draw coefficients against the penalty, and name those that are largest at the chosen one."""
    ax = canvas(ax, 8, 4.5)
    coef = coef.loc[coef.index > 0, coef.any()]
    nearest = coef.iloc[np.abs(coef.index - chosen).argmin()].abs().to_numpy()
    order = np.lexsort([-coef.abs().max().to_numpy(), -nearest])
    named, others = coef.iloc[:, order[:NAMED_LINES]], coef.iloc[:, order[NAMED_LINES:]]
    ax.plot(coef.index, others.to_numpy(), color="0.78", linewidth=0.7)
    lines = ax.plot(coef.index, named.to_numpy(), marker="o" if len(coef) == 1 else "")
    _penalty_axis(ax, chosen)
    ax.axhline(0, **GUIDE)
    ax.set_ylabel("Coefficient per SD")
    if lines:
        labels = [plain(name) for name in named.columns]
        ax.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def validation(
    table: pd.DataFrame, chosen: float, gamma: float | None, measure: str, ax: Axes | None
) -> Axes:
    """Draw the cross-validated error, with one standard error on each side."""
    ax = canvas(ax, 6.5, 4.5)
    table = table[table["penalty"] > 0]
    for exponent, curve in [(None, table)] if gamma is None else table.groupby("gamma"):
        penalty, error, margin = (curve[name] for name in ("penalty", "error", "std_error"))
        label = f"gamma {exponent!s}" + (" (chosen)" if exponent == gamma else "")
        (line,) = ax.plot(penalty, error, label=label)
        ax.fill_between(
            penalty, error - margin, error + margin, color=line.get_color(), alpha=0.15, lw=0
        )
    _penalty_axis(ax, chosen)
    ax.set_ylabel(f"{measure}, held out (± 1 SE)")
    if gamma is not None:
        ax.legend(frameon=False)
    return ax


def coefficients(table: pd.DataFrame, interval: str, ax: Axes | None) -> Axes:
    """Draw the intervals of the largest coefficients, in the table's order."""
    largest = np.sort(np.argsort(-table["estimate"].abs().to_numpy())[:MAX_INTERVALS])
    shown = f"\nThe {len(largest)} largest of {len(table)}" if len(largest) < len(table) else ""
    return intervals(table.iloc[largest], f"Coefficient per SD ({interval}){shown}", ax)


def trace(chains: dict[str, Floats], axes: Any) -> Any:
    """Draw each parameter's (chain, draw) values in a panel of its own."""

    def draw(ax: Axes, values: Floats) -> None:
        ax.plot(values.T, linewidth=0.4, alpha=0.7)

    return panels(chains, draw, "Draw", axes)


def autocorrelation(chains: dict[str, Floats], axes: Any) -> Any:
    """Draw each chain's autocorrelation, in a panel for each parameter."""

    def draw(ax: Axes, values: Floats) -> None:
        ax.plot(diagnostics.autocorrelation(values, axis=1)[:, : MAX_LAG + 1].T, ".-", lw=0.8, ms=3)
        ax.axhline(0, **GUIDE)

    return panels(chains, draw, "Lag", axes)


def _penalty_axis(ax: Axes, chosen: float) -> None:
    ax.set_xscale("log")
    ax.xaxis.set_inverted(True)
    ax.set_xlabel("Penalty (dashed: the one chosen)" if chosen > 0 else "Penalty")
    if chosen > 0:
        ax.axvline(chosen, linestyle="--", **GUIDE)
