"""A paper's first table: the covariates by arm, before and after weighting."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats, effective_size, join_columns
from jaxlasso.results.causal import balance
from jaxlasso.results.summary import precise_to

ARMS = ["control", "treated"]
TOTALS = ["Sample size", "Effective size"]


class Characteristic(NamedTuple):
    """A number, whose one level is blank, or a factor's indicators."""

    name: str
    levels: list[str]
    values: Floats


def describe(variables: list[Characteristic], weighting: balance.Weighting) -> pd.DataFrame:
    """Give each arm a ``value`` and a ``detail``: a mean and SD, or a count and percentage.

    Counts are of the rows that have any weight. All else is weighted.
    """
    values = join_columns(variable.values for variable in variables)
    summary = balance.moments(values, weighting)
    differences = balance.standardised_differences(summary, weighting.arms)
    labels = [(variable.name, level) for variable in variables for level in variable.levels]
    number = np.array([level == "" for _, level in labels])
    arms = weighting.treated == np.arange(2)[:, None]
    counted = (np.stack([weighting.before, weighting.after]) > 0)[:, None] & arms
    value = summary.mean.copy()
    value[..., ~number] = 1.0 * counted @ (values[:, ~number] == 1)
    detail = np.where(number, np.sqrt(summary.variance), 100 * summary.mean)
    shown, start = np.ones(len(labels), bool), 0
    for _, levels, _ in variables:
        own = slice(start, start + len(levels))
        start = own.stop
        if len(levels) == 2:
            shown[own.start] = False  # it mirrors the other
        elif len(levels) > 2:
            factor = balance.ArmMoments(*(part[..., own] for part in summary))
            differences[:, own] = np.nan
            differences[:, own.start] = balance.factor_differences(factor, weighting.arms)

    columns = {}
    for s, (stage, weights) in enumerate(zip(balance.STAGES, weighting[1:3], strict=True)):
        for a, arm in enumerate(ARMS):
            totals = counted[s, a].sum(), effective_size(weights[arms[a]])
            columns[stage, arm, "value"] = [*totals, *value[s, a, shown]]
            columns[stage, arm, "detail"] = [np.nan, np.nan, *detail[s, a, shown]]
        columns[stage, "SMD", "value"] = [np.nan, np.nan, *differences[s, shown]]
    rows = [*((total, "") for total in TOTALS), *(labels[j] for j in np.flatnonzero(shown))]
    return pd.DataFrame(columns, pd.MultiIndex.from_tuples(rows, names=["variable", "level"]))


def as_text(table: pd.DataFrame, arms: tuple[str, str]) -> pd.DataFrame:
    """Write the cells as "n (%)" or "mean (SD)"; ``arms`` has the columns' headings."""
    number = table.index.get_level_values("level") == ""
    sds = table.loc[:, table.columns.get_level_values(2) == "detail"].max(axis=1)
    decimals = [precise_to(sd) if mean else None for sd, mean in zip(sds, number, strict=True)]
    columns = []
    for stage in balance.STAGES:
        for arm in ARMS:
            values, details = table[stage, arm, "value"], table[stage, arm, "detail"]
            columns.append([*map(_cell, values, details, decimals, strict=True)])
        columns.append([*map(written_smd, table[stage, "SMD", "value"])])
    headings = pd.MultiIndex.from_product([balance.STAGES, [*arms, "SMD"]])
    return pd.DataFrame(columns, headings, table.index).T


def written_smd(difference: float) -> str:
    """Write a standardised difference, or nothing if there is none."""
    return "" if np.isnan(difference) else f"{difference:z.3f}"


def _cell(value: float, detail: float, decimals: int | None) -> str:
    if np.isnan(detail):
        return "" if np.isnan(value) else f"{value:,.{decimals or 0}f}"
    if decimals is None:
        return f"{value:,.0f} ({detail:.1f}%)"
    return f"{value:z,.{decimals}f} ({detail:,.{decimals}f})"
