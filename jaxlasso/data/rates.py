"""An outcome that is a count of events over some time at risk."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.data.levels import code_event
from jaxlasso.data.outcome import TIME, OutcomeColumns
from jaxlasso.glms import POISSON
from jaxlasso.inputs import Level, Variable
from jaxlasso.outcomes import FollowUp, Outcome, Period


@dataclass(frozen=True)
class Rate:
    """Events per unit of time at risk. An arm's rate is its total events over its total time.

    Parameters
    ----------
    events
        A column name or a vector: each row's count, or whether it had the one event.
    time
        Likewise, each row's time at risk. Rates are per unit of it.
    """

    events: Variable
    time: Variable

    def _roles(self) -> dict[str, Variable]:
        return {"outcome": self.events, TIME: self.time}

    def _code(self, given: OutcomeColumns) -> Outcome:
        assert given.time is not None
        time, outcome = given.times(), code_counts(given.outcome, given.weights, given.event)
        counts, period = outcome.values, Period(str(given.time.name))
        if instant := int((counts[time == 0] > 0).sum()):
            raise ValueError(
                f"`{outcome.name}` has events in {instant} rows where `{period.name}` is zero. "
                "Give them some time at risk, such as half a day."
            )
        if np.unique(counts).tolist() == [1, 2] and "outcome" not in given.verbatim:
            raise ValueError(
                f"`{outcome.name}` takes the values 1 and 2. If one marks the event, name it, as "
                f"with `event=2`. If they are counts, write `I({outcome.name})`."
            )
        if given.n_lacking and counts.all():
            raise ValueError(
                f"Every row used has events, and {given.n_lacking} others lack `{outcome.name}` or "
                f"`{period.name}`. If those had no event, give them 0, and their time at risk."
            )
        # In this unit an arm's rate is at most about 1, whatever the unit of time.
        unit = float(max(counts.mean(), 1) / time.mean())
        return outcome._replace(unit=unit, follow_up=FollowUp(period, time, None, (counts,)))


def code_counts(column: pd.Series, weights: Floats, event: Level | None) -> Outcome:
    """Check a column of counts, or make one from two levels."""
    if column.dtype != float or event is not None:
        return Outcome(str(column.name), code_event(column, event).values, 0.0, 1.0, POISSON)
    if column.min() < 0:
        raise ValueError(f"`{column.name}` goes down to {column.min():.6g}. A count starts at 0.")
    if not column.any():
        raise ValueError(f"`{column.name}` has no event in the rows used.")
    return Outcome(str(column.name), column.to_numpy(), 0.0, 1.0, POISSON)
