"""A causal study's outcome: a measurement, its logarithm, or an event."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.data.levels import code_event, label


@dataclass(frozen=True)
class Log:
    """An outcome analysed by its logarithm, so that the effect is a ratio of geometric means.

    Parameters
    ----------
    outcome
        A column name or a vector of positive measurements, in their own unit.
    """

    outcome: Any


class Outcome(NamedTuple):
    """An outcome, standardised or coded 0 and 1, with NaN where it is censored."""

    name: str
    values: Floats
    origin: float
    unit: float
    event: str | None  # the level counted, if it takes two values

    @property
    def raw(self) -> Floats:
        """The values in the user's unit."""
        return self.origin + self.unit * self.values

    @property
    def is_risk(self) -> bool:
        """Whether its mean is the event's risk, and not an amount."""
        return self.event is not None and (self.origin, self.unit) == (0, 1)


def logarithm(column: pd.Series) -> pd.Series:
    """Take the logarithm of a cleaned column."""
    if column.dtype != float:
        raise ValueError(f"`{column.name}` holds labels, and `jl.Log` needs numbers.")
    if (column <= 0).any():
        raise ValueError(
            f"`{column.name}` is zero or negative in {(column <= 0).sum()} rows, so it has no "
            'logarithm. Pass it without `jl.Log`; `scale="ratio"` compares its plain means.'
        )
    return column.transform("log")


def code_outcome(column: pd.Series, weights: Floats, event: Any, *, amounts: bool) -> Outcome:
    """Standardise a measurement, or code two values as 0 and 1.

    Two numbers stay in their unit if they are said to be ``amounts``, or are 0 and a positive
    number; but a named ``event`` always makes the mean a risk.
    """
    name, observed = str(column.name), column.notna().to_numpy()
    numeric, count = column.dtype == float, column.nunique()
    if numeric and count > 2 and event is None:
        values = column.to_numpy()
        origin = np.average(values[observed], weights=weights[observed])
        unit = np.sqrt(np.average((values[observed] - origin) ** 2, weights=weights[observed]))
        return Outcome(name, (values - origin) / unit, float(origin), float(unit), None)

    origin, unit = 0.0, 1.0
    if numeric and count == 2 and event is None:
        origin, unit, event = column.min(), column.max() - column.min(), column.max()
        if origin != 0 and not amounts:
            raise ValueError(
                f"`{name}` takes the values {label(origin)} and {label(event)}, and it is not "
                f"evident which is the event. Name it, as with `event={label(event)}`. If they "
                f"are amounts, write `I({name})` in place of the column's name."
            )
    coded, values = code_event(column[observed], event), np.full(len(column), np.nan)
    values[observed] = coded.values
    return Outcome(name, values, float(origin), float(unit), coded.labels[1])
