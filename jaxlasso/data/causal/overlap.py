"""Spotting covariates that violate positivity."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.data.covariates import Block
from jaxlasso.data.levels import Indicator

EXTREME_LOGIT = 4.6  # a propensity of 0.01 or 0.99
LARGE_DIFFERENCE = 0.25
REMEDY = (
    'Restrict the study to people who could have had either treatment: by `estimand="overlap"`, '
    "by `trim=`, or by filtering the rows."
)


def check_overlap(arms: Indicator, blocks: list[Block], target_arms: Collection[int]) -> list[str]:
    """Refuse a column that separates the arms; warn of levels found in a target arm only."""
    one_sided = []
    for block in blocks:
        for name, values in zip(block.shown.names, block.shown.values.T, strict=True):
            by_arm = control, treated = values[arms.values == 0], values[arms.values == 1]
            if control.max() < treated.min() or treated.max() < control.min():
                raise ValueError(
                    f"`{name}` separates the arms completely, so no rows can be compared. "
                    "Remove it from `covariates` if it does not confound."
                )
            low, high = values.min(), values.max()
            if low < high and ((values == low) | (values == high)).all():
                for own, other in ((by_arm[arm], by_arm[1 - arm]) for arm in target_arms):
                    if np.ptp(other) == 0:
                        one_sided.append(f"`{name}` ({(own != other[0]).sum()} rows)")
    if not one_sided:
        return []
    return [
        f"No overlap: one arm alone has some level of {', '.join(one_sided)}. The effect there is "
        "extrapolated. Merge the level with another, or filter out its rows."
    ]


def refuse_separation(arms: Indicator, logit: Floats, leading: str) -> None:
    """Refuse a fit that separates the arms. ``leading`` names the term that drives it most."""
    if logit[arms.values == 0].max() < 0 < logit[arms.values == 1].min():
        raise ValueError(
            f"Together the covariates, chiefly `{leading}`, separate the arms completely, so no "
            "rows can be compared. Remove those that do not confound."
        )


def check_propensities(
    treated: Floats, logit: Floats, target_arms: Collection[int], leading: str
) -> list[str]:
    """Warn if many of the target's rows had almost no chance of the other arm."""
    in_target = np.isin(treated, list(target_arms))
    extreme = sum((2 * arm - 1) * logit[in_target] > EXTREME_LOGIT for arm in target_arms)
    share = np.sum(extreme) / max(int(in_target.sum()), 1)
    if share <= 0.05:
        return []
    return [
        f"Poor overlap: {share:.0%} of rows have a propensity beyond 0.01 or 0.99, chiefly through "
        f"`{leading}`. The effect there is extrapolated, and the interval may miss. {REMEDY}"
    ]


def check_weights(treated: Floats, weights: pd.Series) -> list[str]:
    """Warn of a row that dominates its arm."""
    return [
        f"Poor overlap: row {arm.idxmax()} carries {share:.0%} of its arm's weight. Check its "
        f"values. {REMEDY}"
        for arm in (weights[treated == 1], weights[treated == 0])
        if (share := arm.max() / arm.sum()) > max(0.2, 10 / (arm > 0).sum())
    ]


def check_balance(differences: pd.Series) -> list[str]:
    """Warn if weighting leaves a clear predictor of the outcome far from balanced."""
    if not (differences.abs() > LARGE_DIFFERENCE).any():
        return []
    worst = int(differences.abs().argmax())
    return [
        f"Poor overlap: `{differences.index[worst]}` predicts the outcome, and after weighting its "
        f"standardised difference is still {differences.iloc[worst]:.2f}. {REMEDY}"
    ]
