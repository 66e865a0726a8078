"""A paper's second table: the counts, and the crude and adjusted effects."""

from typing import Any

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.results.causal import wording
from jaxlasso.results.causal.baseline import ARMS
from jaxlasso.results.causal.estimate import EffectEstimate
from jaxlasso.results.causal.scales import OnScale, Scales

CRUDE, ADJUSTED, UNSELECTED = "Crude", "Adjusted", "Adjusted for all covariates"
ENDS = ["estimate", "low", "high"]
# The rows of the arms' own results, under the scale that subtracts them.
OF_ARMS = {"difference": "mean", "rmst": "rmst"}
NUMBER_NEEDED = "number_needed"


def analyses(effect: EffectEstimate) -> dict[str, Scales]:
    """List the analyses that can be set side by side."""
    unselected = None if effect._unselected is None else effect._unselected.get()
    found = {CRUDE: effect._crude, ADJUSTED: effect._scales}
    return found | {UNSELECTED: unselected} if isinstance(unselected, dict) else found


def unselected_notes(effect: EffectEstimate) -> list[str]:
    """Say why no estimate adjusts for every covariate, or give that estimate's warnings."""
    if effect._unselected is None:
        return []
    scales = effect._unselected.get()
    found = scales if isinstance(scales, str) else scales[effect.scale]
    if isinstance(found, str):
        return [f"No estimate adjusts for all covariates. {found}"]
    return [f"For the column “{UNSELECTED}” only. {warning}" for warning in found.warnings]


def as_numbers(effect: EffectEstimate, level: float) -> pd.DataFrame:
    """Give each (quantity, analysis) its estimate and interval. A count has no interval."""
    tables = {}
    for name, scales in analyses(effect).items():
        found = {scale: own.estimates for scale, own in scales.items() if isinstance(own, OnScale)}
        if not effect._is_risk and effect.scale != "odds_ratio":
            found.pop("odds_ratio", None)
        means = next(iter(found.values())).means.table(level).iloc[:2]
        parts = [means.set_axis([f"{arm}_mean" for arm in ARMS])]
        if "rmst" in found:
            restricted = found["rmst"].means.table(level).iloc[:2]
            parts.append(restricted.set_axis([f"{arm}_rmst" for arm in ARMS]))
        parts += [own.effect.table(level).set_axis([scale]) for scale, own in found.items()]
        if effect._is_risk:
            parts.append(_number_needed(found["difference"].effect.table(level)))
        counts = effect._cells.iloc[0].drop("rows").rename("estimate").to_frame()
        tables[name] = pd.concat([counts, *parts])
    table = pd.concat(tables, names=["analysis", "quantity"]).swaplevel()
    return table.loc[tables[ADJUSTED].index, ["estimate", "std_error", "low", "high"]]


def as_text(effect: EffectEstimate, level: float) -> pd.DataFrame:
    """Write a row for each quantity, and a column for each analysis."""
    numbers = as_numbers(effect, level)
    wide, interval = numbers["estimate"].unstack(0, sort=False), wording.confidence(level)
    rows = _count_rows(effect, wide)
    scales = wide.columns.intersection([*effect._scales], sort=False)

    def add(title: str, quantity: str, cells: list[str]) -> None:
        rows[title] = pd.Series(cells, numbers.loc[quantity].index)

    def add_arms(quantity: str, scale: str) -> None:
        title, both = wording.mean_name(effect, scale), [f"{arm}_{quantity}" for arm in ARMS]
        cells = wording.with_intervals(wording.mean_factor(effect, scale) * numbers.loc[both])
        by_arm = dict(zip(ARMS, np.split(np.array(cells), 2), strict=True))
        for arm, name in _treated_first(effect):
            add(f"{title} ({interval}): {name}", f"{arm}_{quantity}", by_arm[arm].tolist())

    add_arms("mean", scales[0])
    for scale in scales:
        if scale == "rmst":
            add_arms("rmst", scale)
        factor = 100 if wording.in_points(effect, scale) else 1
        # A difference has as many decimals as the means that it is of.
        beside = [scale, *(f"{arm}_{OF_ARMS[scale]}" for arm in ARMS if scale in OF_ARMS)]
        cells = wording.with_intervals(factor * numbers.loc[beside], ratio=wording.is_ratio(scale))
        cells = cells[: len(numbers.loc[scale])]
        add(f"{wording.measure_and_unit(effect, scale)} ({interval})", scale, cells)
    if effect._is_risk:
        direction = _direction(wide[NUMBER_NEEDED][ADJUSTED])
        title = f"Number needed to treat for {direction} event ({interval})"
        needed = numbers.loc[[NUMBER_NEEDED], ENDS].to_numpy()
        add(title, NUMBER_NEEDED, [_write_needed(ends, direction) for ends in needed])
    return pd.DataFrame(rows, wide.index).fillna("").T.rename_axis(columns=None)


def _count_rows(effect: EffectEstimate, wide: pd.DataFrame) -> dict[str, Any]:
    """Write each arm's rows and events, and any competing events and person-time."""
    arms, counted = _treated_first(effect), wording.counted("treated_events" in wide).capitalize()
    rows = {f"{counted}: {name}": wording.counts_by_arm(wide, arm) for arm, name in arms}
    if "treated_competing" in wide:
        for arm, name in arms:
            rows[f"Competing events: {name}"] = [f"{n:,.0f}" for n in wide[f"{arm}_competing"]]
    if effect._period is not None:
        for arm, name in arms:
            title = f"Person-time, in {wording.time(effect)}: {name}"
            rows[title] = wording.person_time(wide[f"{arm}_time"])
    return rows


def _treated_first(effect: EffectEstimate) -> list[tuple[str, str]]:
    return list(zip(ARMS, wording.arm_names(effect), strict=True))[::-1]


def _number_needed(difference: pd.DataFrame) -> pd.DataFrame:
    """Invert a risk difference. An end of its interval that lies beyond zero gives infinity."""
    estimate, *ends = difference[ENDS].to_numpy()[0]
    sign = np.copysign(1, estimate)
    with np.errstate(divide="ignore"):
        inverses = sign / np.maximum(sign * np.array([estimate, *ends]), 0.0)
    return pd.DataFrame([[inverses[0], *sorted(inverses[1:])]], [NUMBER_NEEDED], ENDS)


def _direction(needed: float) -> str:
    return "one more" if needed > 0 else "one fewer"


def _write_needed(ends: Floats, direction: str) -> str:
    """Write a signed number needed to treat, and say so if it goes against the row's direction."""
    sizes = abs(ends[0]), *sorted(abs(ends[1:]))
    estimate, low, high = (f"{size:,.{int(size < 10)}f}".replace("inf", "∞") for size in sizes)
    text = f"{estimate} ({low} to {high})"
    return text if _direction(ends[0]) == direction else f"{text}, for {_direction(ends[0])}"
