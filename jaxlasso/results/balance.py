"""Covariate balance, as R's cobalt reports it with ``binary="std"``."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def balance_table(columns: pd.DataFrame, treated: Floats, weights: Floats) -> pd.DataFrame:
    """Standardise each column's mean difference, before and after weighting.

    Both use the unweighted pooled SD, ``sqrt((var₀ + var₁) / 2)``, where a two-valued column's
    variance is ``p (1 - p)``. Constant columns are left out.
    """
    values = columns.to_numpy()
    low, high = values.min(axis=0), values.max(axis=0)
    binary = ((values == low) | (values == high)).all(axis=0)
    values = values - low
    before, after, variance = np.zeros((3, values.shape[1]))
    for sign, rows in ((-1, treated == 0), (1, treated == 1)):
        arm = values[rows]
        before += sign * arm.mean(axis=0)
        after += sign * weights[rows] @ arm / weights[rows].sum()
        variance += np.where(binary, arm.var(axis=0), arm.var(axis=0, ddof=1)) / 2
    table = pd.DataFrame({"before": before, "after": after}, index=columns.columns)
    return table.div(np.sqrt(variance), axis=0)[low < high]
