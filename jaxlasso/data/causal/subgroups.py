"""The levels of an effect modifier."""

import pandas as pd

from jaxlasso.arrays import Flags
from jaxlasso.data.covariates import Block, column_block
from jaxlasso.data.levels import describe_levels, label

MAX_SUBGROUPS = 20


def split(modifier: pd.Series) -> dict[str, Flags]:
    """Flag the rows of each level."""
    codes, levels = pd.factorize(modifier, sort=True)
    if not 2 <= len(levels) <= MAX_SUBGROUPS:
        raise ValueError(
            f"`{modifier.name}` takes {describe_levels(list(levels))} in the rows "
            f"used; `by` needs 2 to {MAX_SUBGROUPS}. Group a measurement first, as with `pd.cut`."
        )
    return {label(level): codes == code for code, level in enumerate(levels)}


def with_modifier(modifier: pd.Series, blocks: list[Block]) -> tuple[list[Block], str]:
    """Make the modifier one factor, for a slope would leave its levels unbalanced; name that."""
    own = [block for block in blocks if block.variables == {modifier.name}]
    if len(own) == 1 and len(own[0].model.names) == modifier.nunique() - 1:
        return blocks, own[0].name
    factor = column_block(modifier.astype("category").cat.remove_unused_categories())
    return [*(block for block in blocks if block.variables != {modifier.name}), factor], factor.name
