"""An effect's question and its numbers, in the words and digits of a paper."""

import numpy as np
import pandas as pd

from jaxlasso.results.causal.estimate import EffectEstimate
from jaxlasso.results.summary import precise_to

ESTIMANDS = {"ate": "ATE", "att": "ATT", "atc": "ATC", "overlap": "ATO"}


def contrast(effect: EffectEstimate) -> str:
    """Name the arms compared, and the outcome."""
    control, treated = arms = effect._arm_index
    return f"{arms.name} ({treated} vs {control}) on {outcome_name(effect)}"


def outcome_name(effect: EffectEstimate) -> str:
    """Name the outcome or its event, with any horizon or unit of time."""
    name = effect._labels.event(effect.outcome, effect.event)
    if effect._period is None:
        return name
    return (
        f"{name}, by {horizon(effect)}" if effect._is_risk else f"{name} per unit of {time(effect)}"
    )


def time(effect: EffectEstimate) -> str:
    """Name the column of times."""
    assert effect._period is not None
    return effect._labels.column(effect._period.name)


def horizon(effect: EffectEstimate) -> str:
    """Name the time at which risks are compared."""
    assert effect._period is not None
    return f"{time(effect)} = {effect._period.horizon:,.12g}"


def arm_names(effect: EffectEstimate) -> tuple[str, str]:
    """Name the controls, and the treated."""
    control, treated = (effect._labels.group(effect.treatment, arm) for arm in effect.arms)
    return control, treated


def estimand(effect: EffectEstimate) -> str:
    """Name the estimand, and say if it is trimmed."""
    return ("" if effect.trim == (0, 1) else "Trimmed ") + ESTIMANDS[effect.estimand]


def measure(effect: EffectEstimate, scale: str | None = None) -> str:
    """Name the effect's scale, or another."""
    quantity = effect._quantity.capitalize()
    competes = effect._period is not None and effect._period.competing
    return {
        "difference": f"{quantity} difference",
        "ratio": "Ratio of means" if quantity == "Mean" else f"{quantity} ratio",
        "odds_ratio": "Odds ratio",
        "geometric_ratio": "Geometric-mean ratio",
        "rmst": "Restricted-mean difference",
        "hazard_ratio": "Cause-specific hazard ratio" if competes else "Hazard ratio",
    }[scale or effect.scale]


def is_ratio(scale: str) -> bool:
    """Say whether a scale has 1 for no effect."""
    return scale.endswith("ratio")


def mean_name(effect: EffectEstimate, scale: str | None = None) -> str:
    """Name what ``means`` holds on a scale, with any unit that a paper gives it."""
    scale = scale or effect.scale
    if scale == "geometric_ratio":
        return "Geometric mean"
    if scale == "rmst":
        return "Restricted mean time without the event"
    return effect._quantity.capitalize() + (", %" if effect._is_risk else "")


def mean_factor(effect: EffectEstimate, scale: str | None = None) -> int:
    """Give what turns those means into that unit."""
    return 100 if effect._is_risk and (scale or effect.scale) != "rmst" else 1


def in_points(effect: EffectEstimate, scale: str | None = None) -> bool:
    """Say whether a paper gives this scale in percentage points."""
    return effect._is_risk and (scale or effect.scale) == "difference"


def measure_and_unit(effect: EffectEstimate, scale: str | None = None) -> str:
    """Name a scale as a paper's tables and figures show it."""
    return measure(effect, scale) + (", % points" if in_points(effect, scale) else "")


def confidence(level: float) -> str:
    """Head a column of intervals."""
    return f"{100 * level:.6g}% CI"


def with_intervals(table: pd.DataFrame, *, ratio: bool = False) -> list[str]:
    """Write each ``estimate`` with its ``low`` and ``high``, to two digits of the least width."""
    decimals = max(precise_to(10 * (table["high"] - table["low"]).min()), 0)
    if ratio:
        decimals = max(decimals, 2, precise_to(10 * table["estimate"].min()))
    number = f"{{:z,.{decimals}f}}".format
    return [
        "" if np.isnan(estimate) else f"{number(estimate)} ({number(low)} to {number(high)})"
        for estimate, low, high in table[["estimate", "low", "high"]].to_numpy(float)
    ]


def counted(has_events: bool) -> str:
    """Head an arm's counts."""
    return "events / total" if has_events else "sample size"


def counts_by_arm(cells: pd.DataFrame, arm: str) -> list[str]:
    """Write an arm's events over its rows, or its rows alone if the outcome has no events."""
    events = cells.get(f"{arm}_events", pd.Series(np.nan, cells.index))
    return [
        "" if np.isnan(rows) else f"{rows:,.0f}" if np.isnan(own) else f"{own:,.0f} / {rows:,.0f}"
        for own, rows in zip(events, cells[f"{arm}_rows"], strict=True)
    ]


def person_time(times: pd.Series) -> list[str]:
    """Write sums of time at risk, to at least four digits."""
    decimals = precise_to(times.min() / 10)
    return [f"{total:,.{decimals}f}" for total in times]


def p_value(value: float) -> str:
    """Write a P value as journals ask."""
    if np.isnan(value):
        return ""
    if value < 0.001:
        return "<0.001"
    return f"{value:.3f}" if value < 0.1 else ">0.99" if value > 0.99 else f"{value:.2f}"
