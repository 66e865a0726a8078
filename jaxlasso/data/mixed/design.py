"""From a long table to the checked design of a nonlinear mixed model."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxlasso.arrays import Floats
from jaxlasso.data.columns import clean, complete_rows
from jaxlasso.data.covariates import read_covariates
from jaxlasso.data.encoding import Encoded, Encoder, encode
from jaxlasso.data.mixed.subjects import Subjects, number_subjects
from jaxlasso.data.outliers import check_outliers
from jaxlasso.data.standardising import varies
from jaxlasso.data.survey import clean_labels
from jaxlasso.data.table import Table, as_table

MAX_ROWS = 10_000_000
MAX_FIXED_COLUMNS = 50


class Fixed(NamedTuple):
    """The covariates that act on one parameter, standardised over the subjects."""

    names: list[str]
    values: Floats  # (subjects, columns)
    centre: Floats
    scale: Floats
    encoder: Encoder

    def of(self, data: Any) -> Floats:
        """Encode new rows alike."""
        return (self.encoder(data).to_numpy() - self.centre) / self.scale


@dataclass(frozen=True)
class Longitudinal:
    """The complete rows, sorted by subject."""

    rows: pd.DataFrame  # every column used, cleaned
    index: pd.Index  # the rows' labels, in the table's order
    places: NDArray[np.int_]  # where each of those is in ``rows``
    outcome: str
    time: str | None
    subject: NDArray[np.int_]
    subjects: Subjects
    fixed: dict[str, Fixed]
    warnings: list[str]


def build_longitudinal(
    data: Any,
    outcome: Any,
    group: Any,
    time: Any,
    inputs: Iterable[Hashable],
    fixed: Mapping[str, Any],
) -> Longitudinal:
    """Check a table; ``inputs`` are the other columns that the model reads."""
    table = as_table(data)
    if len(table.rows) > MAX_ROWS:
        raise ValueError(f"The table has more than the limit of {MAX_ROWS:,} rows.")
    roles = {"outcome": outcome, "group": group} | ({} if time is None else {"time": time})
    verbatim = {role for role, given in roles.items() if table.unwrap(given, "I") is not given}
    roles = {role: table.as_name(table.unwrap(given, "I")) for role, given in roles.items()}
    given = table.variables(roles)
    names = {role: str(column.name) for role, column in given.items()}
    if len(set(names.values())) < len(names):
        raise ValueError(f"The {', '.join(names)} must be different columns.")
    if names["outcome"] in [table.unwrap(name, "I") for name in inputs]:
        raise ValueError(f"`{names['outcome']}` is the outcome. The model must not use it.")
    columns = {names["group"]: clean_labels(given.pop("group"))}
    columns |= {names[role]: numbers(column) for role, column in given.items()}
    others = [str(name) for name in inputs if name not in columns]
    columns |= read_numbers(table, others)
    acting = {name: read_covariates(table, terms, roles) for name, terms in fixed.items()}
    for covariates in acting.values():
        columns |= {str(name): column for name, column in covariates.frame.items()}

    frame = pd.DataFrame(columns)
    filled = [name for covariates in acting.values() for name in covariates.filled]
    required = frame.drop(columns=filled)
    used, warnings = complete_rows([], required, "Leave those columns out, or impute them.")
    checked = [names[role] for role in given if role not in verbatim]
    checked += [name for name in others if table.unwrap(name, "I") == name]
    warnings += check_outliers(frame.loc[used, checked], table.rows[used])
    for covariates in acting.values():
        warnings += covariates.check_values(used, table.rows)
    subject, subjects = number_subjects(frame.loc[used, names["group"]])
    values = frame.loc[used, names["outcome"]].to_numpy()
    if not varies(values.mean(), (values - values[_first_rows(subject)][subject]).std()):
        raise ValueError(f"`{names['outcome']}` never varies within a subject. An outcome must.")
    # By time and outcome too, so that the rows' order does not change the result.
    times = frame.loc[used, names.get("time", names["outcome"])].to_numpy()
    order = np.lexsort((values, times, subject))
    encoded = {name: encode(covariates, used, table.names) for name, covariates in acting.items()}
    return Longitudinal(
        rows=frame[used].iloc[order],
        index=table.rows[used],
        places=np.argsort(order),
        outcome=names["outcome"],
        time=names.get("time"),
        subject=subject[order],
        subjects=subjects,
        fixed={name: _by_subject(columns, subject) for name, columns in encoded.items()},
        warnings=warnings,
    )


def read_numbers(table: Table, names: Iterable[Hashable]) -> dict[str, pd.Series]:
    """Fetch and clean columns that must be numbers."""
    known = {str(name): name for name in table.names}
    plain = {str(name): table.unwrap(str(name), "I") for name in names}
    return {name: numbers(table.column(known.get(own, own))) for name, own in plain.items()}


def numbers(column: pd.Series) -> pd.Series:
    """Clean a column, and refuse a factor."""
    cleaned = clean(column)
    if cleaned.dtype != float:
        raise ValueError(f"`{column.name}` holds labels, and the model needs numbers there.")
    return cleaned


def _first_rows(subject: NDArray[np.int_]) -> NDArray[np.int_]:
    return np.unique(subject, return_index=True)[1]


def _by_subject(encoded: Encoded, subject: NDArray[np.int_]) -> Fixed:
    values = encoded.values[_first_rows(subject)]
    centre, scale = values.mean(axis=0), values.std(axis=0)
    changes = np.abs(encoded.values - values[subject]).max(axis=0) > 1e-9 * np.abs(values).max(0)
    if len(centre) > MAX_FIXED_COLUMNS:
        raise ValueError(f"`fixed` makes more than the limit of {MAX_FIXED_COLUMNS} columns.")
    standard = (values - centre) / np.where(varies(centre, scale), scale, np.inf)
    for column, name in enumerate(encoded.names):
        if changes[column]:
            raise ValueError(f"`{name}` changes within a subject, so it cannot be in `fixed`.")
        if np.linalg.matrix_rank(standard[:, : column + 1], 1e-7) <= column:
            raise ValueError(
                f"`{name}` is constant, or repeats other terms. Take it out of `fixed`."
            )
    if len(centre) + 1 >= len(values):
        raise ValueError(f"{len(values)} subjects are too few for `fixed`'s {len(centre)} columns.")
    return Fixed(encoded.names, standard, centre, scale, encoded.encoder)
