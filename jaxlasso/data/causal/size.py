"""Whether there are enough rows, clusters and events for resampling to give an interval."""

import numpy as np

from jaxlasso.arrays import Floats, Ints, effective_size
from jaxlasso.data.causal.basis import MAX_FITTED, fittable
from jaxlasso.data.covariates import Block

MAX_COLUMNS = 20_000
MIN_ARM_ROWS = 5
FEW_ROWS = 30
FEW_CLUSTERS = 10
FEW_EVENTS = 10
NARROW = "so the interval may be too narrow."


def check_rows(arm: str, weights: Floats) -> list[str]:
    """Refuse an arm that resampling cannot vary, and warn of one that it varies too little.

    ``arm`` describes its rows, as in "`smoker` is 1".
    """
    size = round(effective_size(weights)) if len(weights) else 0
    finding = f"{arm} in only {len(weights)} of the rows used"
    if size < len(weights):
        finding = f"{arm} in {len(weights)} rows, with an effective sample size of {size}"
    if size < MIN_ARM_ROWS:
        raise ValueError(f"{finding}. Each arm needs at least {MIN_ARM_ROWS}.")
    return [f"{finding}, {NARROW}"] if size < FEW_ROWS else []


def check_clusters(arm: str, clusters: Ints) -> list[str]:
    """Refuse an arm that lies in one cluster, and warn of one that lies in few."""
    count = len(np.unique(clusters))
    if count == 1:
        raise ValueError(f"{arm} in one cluster only, so its variance is unknown. Check `cluster`.")
    return [f"{arm} in only {count} clusters, {NARROW}"] if count < FEW_CLUSTERS else []


def check_events(arm: str, count: int, outcome: str) -> list[str]:
    """Refuse an arm in which no row has an event, and warn of one in which few do."""
    if count == 0:
        raise ValueError(
            f"`{outcome}` has no event where {arm}, so resampling would find no uncertainty "
            "there. Use an exact method for so rare an outcome."
        )
    finding = f"`{outcome}` has an event in only {count} rows where {arm}"
    return [f"{finding}, {NARROW}"] if count < FEW_EVENTS else []


def check_width(blocks: list[Block], fitted: list[Block], rows: int, remedy: str) -> None:
    """Refuse too many columns: in all, or in the blocks that one regression must hold."""
    limits = {
        f"{MAX_COLUMNS:,}. Use fewer covariates.": (blocks, MAX_COLUMNS),
        f"one per two rows, and {MAX_FITTED:,} in all. {remedy}": (fitted, fittable(rows)),
    }
    for limit, (counted, most) in limits.items():
        if (columns := sum(len(block.model.names) for block in counted)) > most:
            widest = max(counted, key=lambda block: len(block.model.names))
            raise ValueError(
                f"The covariates make {columns} columns for {rows} rows (`{widest.name}` makes "
                f"{len(widest.model.names)}). The limit is {limit}"
            )
