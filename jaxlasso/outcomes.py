"""An outcome once it is coded, for every layer."""

import math
from typing import NamedTuple

import numpy as np

from jaxlasso.arrays import Floats
from jaxlasso.glms import POISSON, Glm

# A method estimates each arm's mean, risk or rate first. For a time to event these two follow, and
# then the risk at each time of the curves.
PLACE_OF_SCALE = {"rmst": 1, "hazard_ratio": 2}
CURVE_STEPS = 100  # at most


class Period(NamedTuple):
    """How the rows were followed."""

    name: str  # of the column of times
    horizon: float = math.inf
    competing: tuple[str, ...] = ()  # the levels that are competing events
    censoring: str | None = None  # "adjusted" or "independent", if any row is censored early

    def round_times(self, steps: int) -> Floats:
        """List the multiples of a round number, in at most so many steps, up to the horizon."""
        end = self.horizon * (1 - 1e-9)  # so that rounding adds no step
        power = 10.0 ** math.floor(math.log10(end / steps))
        step = power * next(m for m in (1, 2, 5, 10) if m * power * steps >= end)
        multiples = [float(f"{step * k:.12g}") for k in range(steps)]
        return np.array([*(t for t in multiples if t < end), self.horizon])


class FollowUp(NamedTuple):
    """Each row's time at risk, and how that ended."""

    period: Period
    time: Floats  # up to the horizon
    competing: Floats | None  # 1 for a competing event by then
    recorded: tuple[Floats, ...]  # the outcome's columns, which no covariate may repeat


class Outcome(NamedTuple):
    """An outcome: standardised, coded 0 and 1, or counted; with NaN where it is missing."""

    name: str
    values: Floats
    origin: float  # a method's estimate m is ``origin + unit * m`` in the user's unit
    unit: float
    glm: Glm
    event: str | None = None  # the level counted, if the values say who had it
    follow_up: FollowUp | None = None

    @property
    def raw(self) -> Floats:
        """The values in the user's unit."""
        return self.origin + self.unit * self.values

    @property
    def quantity(self) -> str:
        """What is estimated in each arm: a "mean", a "risk" or a "rate"."""
        if self.glm == POISSON:
            return "rate"
        return "risk" if self.event is not None and (self.origin, self.unit) == (0, 1) else "mean"

    @property
    def time(self) -> Floats | None:
        """Each row's time at risk, if it has one."""
        return None if self.follow_up is None else self.follow_up.time

    @property
    def period(self) -> Period | None:
        """How the rows were followed, if they were."""
        return None if self.follow_up is None else self.follow_up.period

    @property
    def recorded(self) -> tuple[Floats, ...]:
        """The columns that no covariate may repeat."""
        columns = (self.values,) if self.follow_up is None else self.follow_up.recorded
        return tuple(values for values in columns if np.nanmin(values) < np.nanmax(values))
