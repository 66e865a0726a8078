"""Whether there are enough rows, and events, for resampling to give an interval."""

from jaxlasso.data.basis import Floats
from jaxlasso.data.binary import Indicator
from jaxlasso.data.covariates import Block

MAX_COLUMNS = 1000
MIN_ARM_ROWS = 5
FEW_ROWS = 30
FEW_EVENTS = 10


def check_arms(arms: Indicator, treatment: str, events: Floats | None, outcome: str) -> list[str]:
    """Refuse an arm that resampling cannot vary, and warn of one that it varies too little."""
    warnings = []
    for code, label in enumerate(arms.labels):
        rows = arms.values == code
        finding = f"`{treatment}` is {label} in only {rows.sum()} of the rows used"
        if rows.sum() < MIN_ARM_ROWS:
            raise ValueError(f"{finding}. Each arm needs at least {MIN_ARM_ROWS}.")
        if rows.sum() < FEW_ROWS:
            warnings.append(f"{finding}, so the interval may be too narrow.")
        if events is None:
            continue
        rarer = int(min(events[rows].sum(), (1 - events[rows]).sum()))
        if rarer == 0:
            raise ValueError(
                f"`{outcome}` never varies where `{treatment}` is {label}, so resampling would "
                "find no uncertainty there. Use an exact method for so rare an outcome."
            )
        if rarer < FEW_EVENTS:
            warnings.append(
                f"`{outcome}` takes its rarer value in only {rarer} rows where `{treatment}` is "
                f"{label}, so the interval may be too narrow."
            )
    return warnings


def check_width(blocks: list[Block], rows: int) -> None:
    """Refuse so many columns that a regression could interpolate a resample's 63% of the rows."""
    columns = sum(len(block.model.names) for block in blocks)
    if columns > min(rows // 2, MAX_COLUMNS):
        widest = max(blocks, key=lambda block: len(block.model.names))
        raise ValueError(
            f"The covariates make {columns} columns for {rows} rows (`{widest.name}` makes "
            f"{len(widest.model.names)}). The limit is one per two rows, and {MAX_COLUMNS} in "
            "all. Use fewer covariates."
        )
