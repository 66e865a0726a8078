"""Reading the columns that a causal study gives a role, and choosing the rows to use."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxlasso.arrays import Floats
from jaxlasso.data.columns import clean, complete_rows
from jaxlasso.data.covariates import Covariates, read_covariates
from jaxlasso.data.leakage import refuse_source_column
from jaxlasso.data.outcome import Log
from jaxlasso.data.survey import clean_labels, row_weights
from jaxlasso.data.table import Table, is_name

TOO_MANY_MISSING = (
    'Leave those columns out, or impute them (see `jl.pool`). Or pass `missing="indicator"` to '
    'keep rows that lack a covariate, and `missing="censor"` for those that lack the outcome. '
    "Rows outside a survey's subsample need a weight of 0."
)


class Roles(NamedTuple):
    """Each a column's name or a vector."""

    outcome: Any
    treatment: Any
    by: Any = None
    weights: Any = None
    strata: Any = None
    cluster: Any = None


class Selection(NamedTuple):
    """The rows used, their sampling weights with mean 1, and an account of the others."""

    used: NDArray[np.bool_]
    weights: Floats
    counts: dict[str, int]
    warnings: list[str]


def read_roles(
    table: Table, roles: Roles, covariates: str | Iterable[Hashable] | None
) -> tuple[dict[str, pd.Series], Covariates]:
    """Fetch and clean the column of each role given, and the covariates."""
    outcome = roles.outcome.outcome if isinstance(roles.outcome, Log) else roles.outcome
    main = {"outcome": table.unwrap(outcome, "I"), "treatment": roles.treatment}
    others = {
        role: table.as_name(given)
        for role, given in roles._asdict().items()
        if role not in main and given is not None
    }
    columns: dict[str, pd.Series] = {}
    for role, column in table.variables(main | others).items():
        for taken in (t for t in main if t in columns and columns[t].name == column.name):
            raise ValueError(f"`{column.name}` is both the {taken} and the {role}.")
        is_label = role in ("strata", "cluster")
        columns[role] = clean_labels(column) if is_label else clean(column)
    if covariates is None:
        if is_name(outcome):
            raise ValueError(
                "List the `covariates`. Adjusting for every column would take in identifiers, "
                "and variables measured after the treatment."
            )
        refuse_source_column(table, outcome)
        named = {column.name for role, column in columns.items() if role != "by"}
        covariates = [name for name in table.names if str(name) not in named]
    return columns, read_covariates(table, covariates, main)


def select_rows(
    columns: dict[str, pd.Series], covariates: pd.DataFrame, missing: Collection[str]
) -> Selection:
    """Leave out the rows of weight zero, then those that lack what ``missing`` does not allow."""
    eligible = np.ones(len(covariates), bool)
    if "weights" in columns and len(eligible):
        known = columns["weights"].notna().to_numpy()
        eligible = (row_weights(columns["weights"], known) > 0) | ~known
    needed = [c for role, c in columns.items() if role != "outcome" or "censor" not in missing]
    complete, warnings = complete_rows(
        [column[eligible] for column in needed],
        covariates.loc[eligible, [] if "indicator" in missing else slice(None)],
        TOO_MANY_MISSING,
    )
    used = eligible.copy()
    used[eligible] = complete
    weights = row_weights(columns.get("weights", pd.Series(1.0 * used)), used)[used]
    counts = {
        "In the table": len(used),
        "Of weight zero": int((~eligible).sum()),
        "Dropped for missing values": int((~complete).sum()),
        "Used": int(used.sum()),
    }
    return Selection(used, weights / weights.mean(), counts, warnings)
