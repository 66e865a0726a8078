"""DoubleML's interactive regression model, with a cross-validated lasso for each nuisance."""

import warnings

import numpy as np
import pandas as pd
from doubleml import DoubleMLData, DoubleMLIRM
from scipy import stats
from sklearn.linear_model import LogisticRegressionCV


def estimate(table: pd.DataFrame, covariates: list[str]) -> float:
    """Estimate the effect of ``a`` on a binary ``y``, at DoubleML's defaults."""
    learner = LogisticRegressionCV(
        Cs=np.logspace(-3, 0, 10), l1_ratios=(1,), solver="liblinear", scoring="neg_log_loss"
    )
    data = DoubleMLData.from_arrays(stats.zscore(table[covariates].to_numpy()), table.y, table.a)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return float(DoubleMLIRM(data, learner, learner).fit().coef[0])
