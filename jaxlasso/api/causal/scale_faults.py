"""Which scales an outcome can be compared on."""

from itertools import product

import numpy as np

from jaxlasso.data.causal.design import StudyRows
from jaxlasso.glms import COX
from jaxlasso.outcomes import PLACE_OF_SCALE

NOT_LOGGED = (
    'In place of `scale="geometric_ratio"`, wrap the raw measurement, as in '
    '`jl.oal(table, jl.Log("sbp"), ...)`. For a column that holds logarithms, pass '
    '`jl.Log(np.exp(table["log_sbp"]))`.'
)
LOGGED = "`jl.Log` gives a ratio of geometric means alone. For another scale, leave it out."


def scale_faults(sample: StudyRows, asked: str) -> dict[str, str]:
    """Say why each scale does not apply, or give an empty text if it does."""
    if asked == "geometric_ratio":
        others = "difference", "ratio", "odds_ratio", *PLACE_OF_SCALE
        return dict.fromkeys(others, LOGGED) | {asked: ""}
    reasons = {"ratio": _against_ratio(sample), "odds_ratio": _against_odds(sample)}
    against_time = "" if sample.outcome.glm == COX else "is not a `jl.Survival`"
    reasons |= dict.fromkeys(PLACE_OF_SCALE, against_time)
    faults = {
        scale: reason and f'`{sample.outcome.name}` {reason}, so `scale="{scale}"` does not apply.'
        for scale, reason in reasons.items()
    }
    return {"difference": "", **faults, "geometric_ratio": NOT_LOGGED}


def _against_ratio(sample: StudyRows) -> str:
    raw, rounding = sample.outcome.raw, 1e-9 * sample.outcome.unit
    if (least := np.nanmin(raw)) < -rounding:
        return f"goes below zero, to {least:.4g}"
    places = ["", *(f" of some `{by}`" for by, _ in sample.subgroups)]
    for (place, rows), arm in product(zip(places, sample.groups, strict=True), (0, 1)):
        if not (raw[rows & (sample.treatment.values == arm)] > rounding).any():
            return f"is always zero in one arm{place}"
    return ""


def _against_odds(sample: StudyRows) -> str:
    if sample.outcome.event is None:
        return "is a rate" if sample.outcome.quantity == "rate" else "takes more than two values"
    return "holds amounts" if sample.outcome.origin != 0 else ""
