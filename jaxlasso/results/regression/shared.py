"""What every regression's result has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class RegressionResult:
    """The fields that ``Lasso`` and ``Posterior`` share."""

    method: str
    outcome: str
    event: str | None
    n: int
    coef: pd.Series
    intercept: float
    forced: list[str]
    notes: list[str]
    _encode: Callable[[Any], pd.DataFrame]
    _column_sds: Floats  # each column's SD, to draw coefficients on one scale

    @property
    def _headline(self) -> str:
        if self.event is None:
            return f"{self.method}\nLinear model of {self.outcome}"
        return f"{self.method}\nLogistic model of {self.outcome} = {self.event}"

    def _mean(self, predictor: Floats) -> Floats:
        with np.errstate(invalid="ignore"):  # a row with a missing value stays missing
            return predictor if self.event is None else np.exp(-np.logaddexp(0, -predictor))
