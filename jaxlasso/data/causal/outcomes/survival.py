"""A time to event."""

import math

import numpy as np

from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.causal.outcomes.kind import Kind
from jaxlasso.data.causal.size import FEW_EVENTS, NARROW, check_events
from jaxlasso.hazards import cumulative_hazard
from jaxlasso.outcomes import Outcome


def _responses(outcome: Outcome, treated: Floats, weights: Floats) -> list[Floats]:
    """Take each cause's martingale residuals, from its Nelson-Aalen hazard in the row's arm."""
    assert outcome.follow_up is not None
    _, time, competing, _ = outcome.follow_up

    def residuals(events: Floats) -> Floats:
        expected = np.zeros(len(time))
        for arm in (treated == 0, treated == 1):
            expected[arm] = cumulative_hazard(time[arm], (weights * events)[arm], weights[arm])
        # A shift in the log hazard moves the risk by Λ exp(-Λ), and these by the share of events.
        total = cumulative_hazard(time, weights * events, weights).max()
        return np.asarray((events - expected) * total * np.exp(-total) / (weights * events).mean())

    return [residuals(events) for events in (outcome.values, competing) if events is not None]


def _check_arm(outcome: Outcome, rows: Flags, arm: str) -> list[str]:
    """Refuse an arm that nobody follows to the horizon, and warn of one that few do."""
    assert outcome.follow_up is not None
    (name, horizon, *_), time = outcome.follow_up.period, outcome.follow_up.time[rows]
    if math.isinf(horizon):
        raise ValueError(
            "Give `jl.Survival` a `horizon`: the time at which to compare the risks. "
            f"Where {arm}, `{name}` has the median {np.median(time):.6g}, and reaches "
            f"{time.max():.6g}."
        )
    if not (at_risk := int((time >= horizon).sum())):
        raise ValueError(
            f"The `horizon` of {horizon:g} lies beyond the follow-up where {arm}: there `{name}` "
            f"reaches only {time.max():.12g}. Choose an earlier one."
        )
    warnings = check_events(arm, int(outcome.values[rows].sum()), outcome.name)
    if at_risk < FEW_EVENTS:
        warnings.append(f"Only {at_risk} rows are at risk at the `horizon` where {arm}, {NARROW}")
    return warnings


def _tallies(outcome: Outcome) -> dict[str, Floats]:
    assert outcome.follow_up is not None
    _, time, competing, _ = outcome.follow_up
    of_competing = {} if competing is None else {"competing": competing}
    return {"events": outcome.values, **of_competing, "time": time}


KIND = Kind(_responses, _check_arm, _tallies)
