"""Spotting covariates that leave the arms nothing in common."""

import numpy as np
import pandas as pd

from jaxlasso.data.basis import Floats
from jaxlasso.data.binary import Indicator
from jaxlasso.data.covariates import Block

EXTREME_LOGIT = 4.6  # a propensity of 0.01 or 0.99


def check_overlap(arms: Indicator, blocks: list[Block]) -> list[str]:
    """Refuse a column that separates the arms; warn of levels found in one arm only."""
    one_sided = []
    for block in blocks:
        for name, values in zip(block.shown.names, block.shown.values.T, strict=True):
            control, treated = values[arms.values == 0], values[arms.values == 1]
            if control.max() < treated.min() or treated.max() < control.min():
                raise ValueError(
                    f"`{name}` separates the arms completely, so no rows can be compared. "
                    "Remove it from `covariates` if it does not confound."
                )
            low, high = values.min(), values.max()
            if low < high and ((values == low) | (values == high)).all():
                for constant, other in ((control, treated), (treated, control)):
                    if np.ptp(constant) == 0:
                        one_sided.append(f"`{name}` ({(other != constant[0]).sum()} rows)")
    if not one_sided:
        return []
    return [
        f"No overlap: one arm alone has some level of {', '.join(one_sided)}. The effect there is "
        "extrapolated. Merge the level with another, or filter out its rows."
    ]


def check_propensities(arms: Indicator, logit: Floats, weights: pd.Series, blame: str) -> list[str]:
    """Refuse a fit that separates the arms; warn of extreme propensities and dominant rows.

    ``blame`` names the term that drives the propensity most.
    """
    treated = arms.values == 1
    if logit[~treated].max() < 0 < logit[treated].min():
        raise ValueError(
            f"Together the covariates, chiefly `{blame}`, separate the arms completely, so no "
            "rows can be compared. Remove those that do not confound."
        )
    warnings = []
    if (extreme := np.mean(np.abs(logit) > EXTREME_LOGIT)) > 0.05:
        warnings.append(
            f"Poor overlap: {extreme:.0%} of rows have a propensity beyond 0.01 or 0.99, chiefly "
            f"through `{blame}`. The effect there is extrapolated, and the interval may miss. "
            "Restrict the study to people who could have had either treatment."
        )
    for arm in (weights[treated], weights[~treated]):
        if (share := arm.max() / arm.sum()) > max(0.2, 10 / len(arm)):
            warnings.append(
                f"Poor overlap: row {arm.idxmax()} carries {share:.0%} of its arm's weight. "
                "Check its values."
            )
    return warnings
