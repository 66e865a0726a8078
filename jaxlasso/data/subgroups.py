"""The levels of an effect modifier."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxlasso.data.binary import label
from jaxlasso.data.covariates import Block, column_block

MAX_SUBGROUPS = 20


def split(modifier: pd.Series) -> dict[str, NDArray[np.bool_]]:
    """Flag the rows of each level."""
    codes, levels = pd.factorize(modifier, sort=True)
    if not 2 <= len(levels) <= MAX_SUBGROUPS:
        raise ValueError(
            f"`{modifier.name}` takes {len(levels)} value{'s' * (len(levels) > 1)} in the rows "
            f"used; `by` needs 2 to {MAX_SUBGROUPS}. Group a measurement first, as with `pd.cut`."
        )
    return {label(level): codes == code for code, level in enumerate(levels)}


def modifier_terms(modifier: pd.Series, blocks: list[Block]) -> list[Block]:
    """Find the terms made from the modifier alone, or else make one."""
    own = [block for block in blocks if block.variables == {modifier.name}]
    return own or [column_block(as_factor(modifier))]


def as_factor(column: pd.Series) -> pd.Series:
    """Make the values that occur the levels."""
    return column.astype("category").cat.remove_unused_categories()
