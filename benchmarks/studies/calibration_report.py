"""The calibration study's tables and figure."""

from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks import reference
from benchmarks.studies import calibration
from benchmarks.tables import markdown
from jaxlasso.api.causal.request import DrawCount
from jaxlasso.results.drawing import BLUE, GREEN, GREY, ORANGE

OURS = list(calibration.METHODS)
MARKS = {
    "bayesian_oal": ("bayesian_oal", BLUE, "o"),
    "oal": ("oal", ORANGE, "D"),
    "thesis": ("The thesis's procedure", GREEN, "+"),
    "aipw": ("AIPW on all covariates", GREY, "x"),
    "iptw": ("IPTW on all covariates", GREY, "1"),
}
MEANS = ["error", "covered", "width", "std_error", *calibration.ROLES, "noise"]
MEANS += ["warned", "expanded", "indexed", "terms"]


def report(folder: Path, draws: DrawCount, most_data_sets: int, *, quick: bool) -> None:
    """Run what is missing, print the findings, and write `summary.csv` and `calibration.png`."""
    groups = {
        title: [cell.at_most(most_data_sets, draws) for cell in cells]
        for title, cells in calibration.GROUPS.items()
    }
    if not reference.FOLDER:
        groups = {k: [c for c in cells if "RHC" not in c.design] for k, cells in groups.items()}
    if quick:
        groups = {"Quick": [cell._replace(data_sets=50) for cell in groups["Main cells"][:24:4]]}
    rows = calibration.run([*chain(*groups.values())], folder, draws)
    summary = summarise(rows)
    summary.to_csv(folder / "summary.csv", float_format="%.4g")
    parts = {title: summary.loc[[*map(str, cells)]] for title, cells in groups.items()}
    for title, part in parts.items():
        print(f"\n{title}\n\n{markdown(by_cell(part))}\n\n{markdown(by_method(part))}")
    print(f"\nAll the data sets\n\n{markdown(by_group(rows, groups))}")
    draw(pd.concat(parts.values())).savefig(folder / "calibration.png", dpi=130)


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """Average each cell's analyses by each method; a column ``_se`` is a Monte Carlo error."""
    groups = rows.assign(square=rows["error"] ** 2).groupby(["cell", "method"], sort=False)
    table = groups[MEANS].mean().join(groups[MEANS].sem().add_suffix("_se"))
    table["rmse"] = np.sqrt(groups["square"].mean())
    table["rmse_se"] = groups["square"].sem() / (2 * table["rmse"])
    table["data_sets"], table["failed_draws"] = groups.size(), groups["failed"].sum()
    table["refused"] = groups.size() - groups["error"].count()
    return table.rename(columns={"error": "bias", "error_se": "bias_se"})


def by_cell(summary: pd.DataFrame) -> pd.DataFrame:
    """Give each cell a row. A pair of figures is ``bayesian_oal``'s, then ``oal``'s."""
    wide = summary.unstack(sort=False)

    def pair(values: pd.DataFrame, style: str) -> pd.Series:
        first, second = (values[method].map(style.format) for method in OURS)
        return (first + ", " + second).str.replace("-", "−")

    columns = {
        "Sets": wide["data_sets"][OURS[0]].map("{:.0f}".format),
        "Coverage, %": pair(100 * wide["covered"], "{:.1f}"),
        "Bias over SE": pair(wide["bias"] / wide["std_error"], "{:.2f}"),
        "RMSE": pair(wide["rmse"], "{:#.3g}"),
        "Oracle's": wide["rmse"]["oracle"].map("{:#.3g}".format, na_action="ignore"),
        "Index, %": (100 * wide["indexed"][OURS[0]]).map("{:.0f}".format),
        "Search, %": (100 * wide["expanded"][OURS[0]]).map("{:.0f}".format),
        "Warned, %": pair(100 * wide["warned"], "{:.0f}"),
    }
    return pd.DataFrame(columns).fillna("").rename_axis("Cell")


def by_method(summary: pd.DataFrame) -> pd.DataFrame:
    """Average over the cells. Ratios of RMSE leave out the stand-in, which has no instrument."""
    wide = summary.unstack(sort=False)
    coverage, rmse = 100 * wide["covered"], wide["rmse"].filter(regex="^(?!stand-in)", axis=0)
    error = 100 * np.sqrt((wide["covered_se"] ** 2).sum()) / coverage.count()
    columns = {
        "Coverage, %": coverage.mean().map("{:.1f}".format) + error.map(" ± {:.1f}".format),
        "Range": coverage.min().map("{:.1f}".format) + coverage.max().map(" to {:.1f}".format),
    }
    for peer, name in {"oracle": "the oracle's", "aipw": "AIPW's", "iptw": "IPTW's"}.items():
        columns[f"RMSE over {name}"] = rmse.div(rmse[peer], axis=0).mean().map("{:.2f}".format)
    for role in [*calibration.ROLES, "noise"]:
        columns[f"Kept {role}"] = wide[role].mean().map("{:.0%}".format, na_action="ignore")
    return pd.DataFrame(columns).fillna("").rename_axis("Method")


def by_group(rows: pd.DataFrame, groups: dict[str, list[calibration.Cell]]) -> pd.DataFrame:
    """Pool the data sets of each group's cells, with the costly cells of all groups apart."""
    titles = {
        str(cell): "Costly cells" if cell.is_costly else title
        for title, cells in groups.items()
        for cell in cells
    }
    ours = rows[rows["method"].isin(OURS)].dropna(subset="error")
    table = {}
    for title, own in ours.groupby(ours["cell"].map(titles), sort=False):
        methods = own.assign(score=own["error"] / own["std_error"]).groupby("method", sort=False)
        covered = 100 * methods["covered"].agg(["mean", "sem"]).to_numpy()
        table[title] = {
            "Cells": str(own["cell"].nunique()),
            "Sets": f"{methods.size().max():,}",
            "Coverage, %": ", ".join(f"{mean:.1f} ± {error:.1f}" for mean, error in covered),
            "SD of error over SE": ", ".join(map("{:.2f}".format, methods["score"].std())),
            "Median draws": "; ".join(map("{:,.0f}".format, methods["draws"].median())),
            "Failed draws": f"{own['failed'].sum():,.0f}",
        }
    return pd.DataFrame(table).T.rename_axis("Group")


def draw(summary: pd.DataFrame) -> Figure:
    """Plot each cell's coverage, and its RMSE over the oracle's."""
    wide = summary.unstack(sort=False)
    figure = Figure((9, 1.2 + 0.22 * len(wide)), layout="constrained")
    coverage, accuracy = figure.subplots(1, 2, sharey=True)
    coverage.axvspan(92.5, 97.5, color="0.92")
    accuracy.axvline(1, color="0.8")
    for method, (label, colour, marker) in MARKS.items():
        style = {"color": colour, "marker": marker, "linestyle": "", "markersize": 4.5}
        rows = np.arange(len(wide)) + {"bayesian_oal": -0.15, "oal": 0.15}.get(method, 0)
        errors = 100 * wide["covered_se"][method] if method in OURS else None
        share = np.maximum(100 * wide["covered"][method], 75)
        coverage.errorbar(share, rows, xerr=errors, label=label, elinewidth=1, **style)
        accuracy.plot(wide["rmse"][method] / wide["rmse"]["oracle"], rows, **style)
    coverage.set_yticks(range(len(wide)), wide.index, fontsize=8)
    coverage.set(ylim=(len(wide), -1), xlabel="Coverage, % (75: that or less)")
    accuracy.set(xscale="log", xlabel="RMSE over the oracle's")
    accuracy.set_xticks([1, 1.5, 2, 3, 5, 10], ["1", "1.5", "2", "3", "5", "10"], minor=False)
    accuracy.tick_params(which="minor", bottom=False, labelbottom=False)
    figure.legend(loc="outside upper center", ncols=5, frameon=False, fontsize=8)
    return figure
