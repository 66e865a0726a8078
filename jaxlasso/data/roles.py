"""The first step of every analysis: reading the columns given a role, and choosing the rows."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.columns import clean, complete_rows
from jaxlasso.data.covariates import Covariates
from jaxlasso.data.outcome import TIME, OutcomeColumns
from jaxlasso.data.outliers import check_outliers
from jaxlasso.data.survey import clean_labels, row_weights
from jaxlasso.data.table import Table
from jaxlasso.inputs import Level, Variable

LABELS = {"strata", "cluster", "group"}
MEASUREMENTS = {"outcome", "time"}


class Selection(NamedTuple):
    """The rows used, their labels and sampling weights, and an account of the others."""

    used: Flags
    rows: pd.Index
    weights: Floats  # with mean 1
    counts: dict[str, int]
    warnings: list[str]
    notes: list[str]


class RoleColumns(NamedTuple):
    """A table, and its cleaned column for each role, such as the outcome."""

    table: Table
    given: dict[str, Variable]  # a column's name wherever the table has that column
    columns: dict[str, pd.Series]
    verbatim: set[str]  # the roles written as I(name), whose values are not questioned

    def select_rows(
        self,
        covariates: list[Covariates],
        remedy: str,
        may_lack: Collection[str] = (),
        logged: Collection[str] = (),
    ) -> Selection:
        """Leave out the rows of weight zero, then the incomplete ones; check the others' values.

        A row is kept if all that it lacks is in ``may_lack``, which lists roles or "covariates".
        The ``logged`` roles get no warning of a large value.
        """
        columns, eligible = self.columns, np.ones(len(self.table.rows), bool)
        if "weights" in columns and (known := columns["weights"].notna().to_numpy()).any():
            eligible = (row_weights(columns["weights"], known) > 0) | ~known
        needed = [column.to_frame() for role, column in columns.items() if role not in may_lack]
        if "covariates" not in may_lack:
            needed += [own.required for own in covariates]
        used, warnings = complete_rows(needed, eligible, remedy)
        rows = self.table.rows[used]
        for role in sorted((MEASUREMENTS & columns.keys()) - self.verbatim):
            if columns[role].dtype == float:
                far_out = check_outliers(columns[role][used].to_frame(), rows)
                warnings += [] if role in logged else far_out
        for own in covariates:
            warnings += own.check_values(used, rows)
        weights = row_weights(columns.get("weights", pd.Series(1.0 * used)), used)[used]
        weightless = int((~eligible).sum())
        counts = {
            "In the table": len(used),
            "Of weight zero": weightless,
            "Dropped for missing values": len(used) - weightless - len(rows),
            "Used": len(rows),
        }
        notes = [f"Left out {weightless} rows of weight zero."] if weightless else []
        return Selection(used, rows, weights / weights.mean(), counts, warnings, notes)

    def of_outcome(self, selection: Selection, event: Level | None) -> OutcomeColumns:
        """Take the outcome and any time at risk, in the rows used."""
        outcome, time = self.columns["outcome"], self.columns.get(TIME)
        lacking = 0 if time is None else int((outcome.isna() | time.isna()).sum())
        used, weights = selection.used, selection.weights
        time = None if time is None else time[used]
        return OutcomeColumns(outcome[used], time, weights, event, self.verbatim, lacking)


def read_roles(table: Table, roles: Mapping[str, Variable]) -> RoleColumns:
    """Fetch and clean each role's column, or take its vector."""
    verbatim = {role for role, given in roles.items() if table.unwrap(given, "I") is not given}
    given = {role: table.as_name(table.unwrap(given, "I")) for role, given in roles.items()}
    columns = table.variables(given)
    for role in (role for role in columns if role != "folds"):  # any value may label a fold
        columns[role] = clean_labels(columns[role]) if role in LABELS else clean(columns[role])
    return RoleColumns(table, given, columns, verbatim)
