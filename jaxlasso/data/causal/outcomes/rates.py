"""Events over time at risk."""

import numpy as np

from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.causal.outcomes.kind import Kind
from jaxlasso.data.causal.size import check_events
from jaxlasso.outcomes import Outcome


def _responses(outcome: Outcome, treated: Floats, weights: Floats) -> list[Floats]:
    """Take the events beyond those that the arm's rate predicts: a row's influence on that rate."""
    assert outcome.time is not None
    counts, time, arm = outcome.values, outcome.time, treated.astype(int)
    rates = np.bincount(arm, weights * counts) / np.maximum(
        np.bincount(arm, weights * time), 1e-300
    )
    return [(counts - rates[arm] * time) / (outcome.unit * time.mean())]


def _check_arm(outcome: Outcome, rows: Flags, arm: str) -> list[str]:
    return check_events(arm, int(np.count_nonzero(outcome.values[rows])), outcome.name)


def _tallies(outcome: Outcome) -> dict[str, Floats]:
    assert outcome.time is not None
    return {"events": outcome.values, "time": outcome.time}


KIND = Kind(_responses, _check_arm, _tallies)
