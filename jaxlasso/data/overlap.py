"""Spotting covariates that leave the arms nothing in common."""

import numpy as np

from jaxlasso.data.binary import Indicator
from jaxlasso.data.covariates import Block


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
