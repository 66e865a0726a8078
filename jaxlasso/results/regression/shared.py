"""What every regression's result has."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.glms import Glm
from jaxlasso.outcomes import Period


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
    _glm: Glm
    _period: Period | None  # how the rows were followed, if they were
    _encode: Callable[[Any], pd.DataFrame]
    _column_sds: Floats  # each column's SD, to draw coefficients on one scale

    @property
    def _headline(self) -> str:
        outcome = self.outcome if self.event is None else f"{self.outcome} = {self.event}"
        if self._period is not None:
            outcome += f", over {self._period.name}"
            outcome += f" up to {self._period.horizon:g}" if self._period.horizon < math.inf else ""
        return f"{self.method}\n{self._glm.title} model of {outcome}"
