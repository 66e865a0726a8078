"""Spotting covariates that violate positivity."""

from collections.abc import Collection

import numpy as np

from jaxlasso.data.covariates import Block
from jaxlasso.data.levels import Indicator


def check_overlap(arms: Indicator, blocks: list[Block], target_arms: Collection[int]) -> list[str]:
    """Refuse a column that separates the arms; warn of levels found in a target arm only."""
    one_sided, members = [], [np.flatnonzero(arms.values == arm) for arm in (0, 1)]
    for block in blocks:
        for name, values in zip(block.shown.names, block.shown.values.T, strict=True):
            by_arm = control, treated = [values[rows] for rows in members]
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
