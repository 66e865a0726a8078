"""The levels of the effect modifiers."""

from typing import Any

import pandas as pd

from jaxlasso.arrays import Flags
from jaxlasso.data.covariates import Block, column_block
from jaxlasso.data.levels import describe_levels, label
from jaxlasso.data.table import Table, is_name

MAX_LEVELS = 20
MAX_SUBGROUPS = 60


def modifier_roles(table: Table, by: Any) -> dict[str, Any]:
    """Give each modifier a role. A list with an entry for every row is one modifier's values."""
    if by is None:
        return {}
    listed = isinstance(by, list | tuple | pd.Index) and len(by) != len(table.rows)
    if listed and all(is_name(entry) or hasattr(entry, "__len__") for entry in by):
        return {f"by[{place}]": entry for place, entry in enumerate(by)}
    return {"by": by}


def split(modifiers: list[pd.Series]) -> dict[tuple[str, str], Flags]:
    """Flag the rows of each (modifier, level)."""
    subgroups = dict[tuple[str, str], Flags]()
    for modifier in modifiers:
        codes, levels = pd.factorize(modifier, sort=True)
        if not 2 <= len(levels) <= MAX_LEVELS:
            raise ValueError(
                f"`{modifier.name}` takes {describe_levels(list(levels))} in the rows used; "
                f"`by` needs 2 to {MAX_LEVELS}. Group a measurement first, as with `pd.cut`."
            )
        own = {(str(modifier.name), label(level)): codes == k for k, level in enumerate(levels)}
        if own.keys() & subgroups.keys():
            raise ValueError(f"`by` names `{modifier.name}` twice.")
        subgroups |= own
        if len(subgroups) > MAX_SUBGROUPS:
            raise ValueError(f"`by` has over {MAX_SUBGROUPS} levels in all. Use several calls.")
    return subgroups


def with_modifier(modifier: pd.Series, blocks: list[Block]) -> tuple[list[Block], str]:
    """Make the modifier one factor, for a slope would leave its levels unbalanced; name that."""
    own = [block for block in blocks if block.variables == {modifier.name}]
    if len(own) == 1 and len(own[0].model.names) == modifier.nunique() - 1:
        return blocks, own[0].name
    factor = column_block(modifier.astype("category").cat.remove_unused_categories())
    return [*(block for block in blocks if block.variables != {modifier.name}), factor], factor.name
