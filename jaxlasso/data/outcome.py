"""The outcome: a measurement, its logarithm, or an event."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.data.levels import code_event, label
from jaxlasso.data.outliers import check_outliers
from jaxlasso.glms import LINEAR, LOGISTIC
from jaxlasso.inputs import Level, Variable
from jaxlasso.outcomes import Outcome
from jaxlasso.standardising import standardise

TIME = "follow-up time"  # a role


class OutcomeColumns(NamedTuple):
    """All that coding an outcome needs to know of the rows used."""

    outcome: pd.Series
    time: pd.Series | None
    weights: Floats
    event: Level | None  # the call's `event=`
    verbatim: set[str]  # the roles written as I(name), whose values are not questioned
    n_lacking: int  # the rows that were dropped for lack of the outcome or its time

    def times(self) -> Floats:
        """Give the times at risk, and refuse what cannot be those."""
        assert self.time is not None
        name, remedy = self.time.name, "Give each row's time since its follow-up began"
        if self.time.dtype != float:
            raise ValueError(
                f"`{name}` holds text, such as {str(self.time.iloc[0])!r}. {remedy}, as a number: "
                "`(end - start).dt.days`, say."
            )
        if negative := int((self.time < 0).sum()):
            raise ValueError(
                f"`{name}` is negative in {negative} rows, down to {self.time.min():.6g}. "
                f"{remedy}, and leave out those whose event came before."
            )
        if not self.time.any():
            raise ValueError(f"`{name}` is zero in every row used. {remedy}.")
        if TIME not in self.verbatim:
            check_outliers(self.time.to_frame(), self.time.index)  # for codes; a long time is fine
        return self.time.to_numpy()


@dataclass(frozen=True)
class Log:
    """An outcome analysed by its logarithm, so that the effect is a ratio of geometric means.

    Parameters
    ----------
    outcome
        A column name or a vector of positive measurements, in their own unit.
    """

    outcome: Variable

    def _roles(self) -> dict[str, Variable]:
        return {"outcome": self.outcome}

    def _code(self, given: OutcomeColumns) -> Outcome:
        return code_outcome(logarithm(given.outcome), given.weights, None, amounts=True)


@dataclass(frozen=True)
class Plain:
    """An outcome that is given as it is: a measurement, or binary."""

    outcome: Variable

    def _roles(self) -> dict[str, Variable]:
        return {"outcome": self.outcome}

    def _code(self, given: OutcomeColumns) -> Outcome:
        return code_outcome(
            given.outcome, given.weights, given.event, amounts="outcome" in given.verbatim
        )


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


def code_measurement(column: pd.Series, weights: Floats) -> Outcome:
    """Standardise a column of numbers."""
    values, observed = column.to_numpy(), column.notna().to_numpy()
    _, (origin,), (unit,), (scale,) = standardise(values[observed, None], weights[observed])
    if not scale:
        raise ValueError(f"`{column.name}` is constant in the rows used. An outcome must vary.")
    return Outcome(str(column.name), (values - origin) / unit, float(origin), float(unit), LINEAR)


def code_binary(column: pd.Series, event: Level | None) -> Outcome:
    """Code a column of two values as 0 and 1."""
    coded, values = code_event(column.dropna(), event), np.full(len(column), np.nan)
    values[column.notna()] = coded.values
    return Outcome(str(column.name), values, 0.0, 1.0, LOGISTIC, coded.labels[1])


def code_outcome(
    column: pd.Series, weights: Floats, event: Level | None, *, amounts: bool
) -> Outcome:
    """Tell from its values whether an outcome is a measurement or binary, and code it.

    Two numbers stay in their unit if they are said to be ``amounts``, or are 0 and a positive
    number; but a named ``event`` always makes the mean a risk.
    """
    if column.dtype != float or event is not None or (count := column.nunique()) < 2:
        return code_binary(column, event)
    if count > 2:
        return code_measurement(column, weights)
    low, high = float(column.min()), float(column.max())
    if low != 0 and not amounts:
        raise ValueError(
            f"`{column.name}` takes the values {label(low)} and {label(high)}, and it is not "
            f"evident which is the event. Name it, as with `event={label(high)}`. If they "
            f"are amounts, write `I({column.name})` in place of the column's name."
        )
    return code_binary(column, high)._replace(origin=low, unit=high - low)
