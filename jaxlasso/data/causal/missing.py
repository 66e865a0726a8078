"""Keeping rows whose covariates are missing, by making the missingness a covariate."""

import numpy as np
import pandas as pd

from jaxlasso.arrays import Flags
from jaxlasso.data.columns import factor_names
from jaxlasso.data.covariates import Block, Covariates, column_block

MISSING = "missing"


def with_missing_levels(covariates: Covariates) -> Covariates:
    """Give each factor's missing values a level."""
    frame = covariates.frame.copy(deep=False)
    for name in covariates.required.columns[covariates.required.isna().any()]:
        if frame[name].dtype != float or name in covariates.codes:
            frame[name] = _with_level(frame[name])
    return covariates._replace(frame=frame)


def with_indicators(covariates: Covariates, used: Flags) -> list[Block]:
    """Encode the covariates, with missing numbers at their median and marked by a term."""
    gaps = covariates.required[used].isna()
    names = gaps.columns[gaps.any()]
    # A value that occurs is one that any formula accepts.
    medians = covariates.frame.loc[used, names].quantile(interpolation="lower").fillna(0)
    filled = covariates._replace(frame=covariates.frame.fillna(medians))
    blocks, marks = filled.blocks(used), dict(gaps[names].items())
    # An expression such as I(smoker == "yes") would take the missing level for another.
    for name in factor_names(covariates.frame):
        lacking = covariates.frame.loc[used, name] == MISSING
        if lacking.any() and {name, f"C({name})"}.isdisjoint(block.name for block in blocks):
            marks[name] = lacking
    indicators = (mark.astype(float).rename(indicator_name(str(n))) for n, mark in marks.items())
    return [*blocks, *map(column_block, indicators)]


def indicator_name(variable: str) -> str:
    """Name the term that marks a number's missing values."""
    return f"{variable}[{MISSING}]"


def _with_level(column: pd.Series) -> pd.Series:
    if column.dtype == float and (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")
    column = column.astype("category")
    levels = column.cat.categories.astype(object).append(pd.Index([MISSING])).unique()
    codes = column.cat.codes.to_numpy(int)
    filled = np.where(codes < 0, list(levels).index(MISSING), codes)
    return pd.Series(pd.Categorical.from_codes(filled, levels), name=column.name)
