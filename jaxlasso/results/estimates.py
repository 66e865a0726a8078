"""Quantities with their uncertainty, and the E-value."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.special import ndtri, stdtrit

from jaxlasso.arrays import Floats
from jaxlasso.results.monte_carlo import Moments, gamma_quantile


class Estimates(NamedTuple):
    """Several quantities, on the scale where their intervals are formed."""

    centre: Floats
    std_error: Floats
    draws: Floats  # (draws, quantities)
    degrees: Floats  # of freedom
    quantiles: bool  # whether an interval has the draws' shape, or is symmetric
    moments: Moments  # of the draws
    logarithmic: bool = False
    limits: tuple[float, float] = (-math.inf, math.inf)  # of an interval

    def natural(self, values: Floats) -> Floats:
        """Undo the logarithm, if there is one."""
        return np.exp(values) if self.logarithmic else values

    def table(self, level: float) -> pd.DataFrame:
        """List each ``estimate``, its ``std_error``, and its interval's ``low`` and ``high``."""
        tail = tail_share(level)
        margin = -stdtrit(np.minimum(self.degrees, 1e15), tail) * self.std_error
        low, high = self.centre - margin, self.centre + margin
        if self.quantiles:
            # Stretch the draws as a normal law would have to be stretched, to give that margin.
            middle, sd, skewness, *_ = self.moments
            if skewness is None:
                ends = np.quantile(self.draws, [tail, 1 - tail], axis=0, method="weibull")
                scores = (ends - middle) / (sd + (sd == 0))
            else:
                scores = gamma_quantile(ndtri([[tail], [1 - tail]]), skewness)
            low, high = middle - scores * margin / ndtri(tail)
        estimate, low, high = map(self.natural, (self.centre, *np.clip([low, high], *self.limits)))
        columns = {"estimate": estimate, "std_error": self.std_error, "low": low, "high": high}
        return pd.DataFrame(columns)


def tail_share(level: float) -> float:
    """Return the probability on each side of an interval."""
    if not 0 < level < 1:
        raise ValueError(f"`level` is {level!r}. Give a share between 0 and 1, such as 0.95.")
    return (1 - level) / 2


def normal_interval(estimate: Any, std_error: Any, level: float = 0.95) -> tuple[Any, Any]:
    """Return the estimate less and plus z standard errors."""
    margin = -ndtri(tail_share(level)) * std_error
    return estimate - margin, estimate + margin


class EValue(NamedTuple):
    """The E-values of an estimate, and of its interval's end nearer to no effect."""

    estimate: float
    interval: float


def e_value(risk_ratio: float, low: float, high: float) -> EValue:
    """Apply VanderWeele and Ding's ``R + √(R (R - 1))``, where R is the ratio or its inverse."""
    ratios = max(risk_ratio, 1 / risk_ratio), max(low, 1 / high, 1)
    return EValue(*(float(ratio + math.sqrt(ratio * (ratio - 1))) for ratio in ratios))
