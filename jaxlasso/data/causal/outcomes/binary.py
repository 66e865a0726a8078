"""An outcome of two values."""

from jaxlasso.arrays import Flags
from jaxlasso.data.causal.outcomes import continuous
from jaxlasso.data.causal.size import FEW_EVENTS, NARROW
from jaxlasso.outcomes import Outcome


def _check_arm(outcome: Outcome, rows: Flags, arm: str) -> list[str]:
    """Refuse an arm whose outcome never varies, and warn of one with few events."""
    events = outcome.values[rows]
    rarer = int(min(events.sum(), (1 - events).sum()))
    if rarer == 0:
        raise ValueError(
            f"`{outcome.name}` never varies where {arm}, so resampling would find no uncertainty "
            "there. Use an exact method for so rare an outcome."
        )
    finding = f"`{outcome.name}` takes its rarer value in only {rarer} rows where {arm}"
    return [f"{finding}, {NARROW}"] if rarer < FEW_EVENTS else []


KIND = continuous.KIND._replace(
    check_arm=_check_arm, tallies=lambda outcome: {"events": 1.0 * (outcome.values == 1)}
)
