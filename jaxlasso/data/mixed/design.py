"""From a long table to the checked design of a nonlinear mixed model."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats, Ints
from jaxlasso.data.columns import clean
from jaxlasso.data.covariates import Covariates, read_covariates
from jaxlasso.data.encoding import Encoded, Encoder, encode
from jaxlasso.data.mixed.subjects import Subjects, number_subjects
from jaxlasso.data.roles import read_roles
from jaxlasso.data.table import Table, as_table
from jaxlasso.inputs import Data, Names, Variable
from jaxlasso.standardising import standardise, varies

MAX_ROWS = 10_000_000
MAX_FIXED_COLUMNS = 50


class Fixed(NamedTuple):
    """The covariates that act on one parameter, standardised over the subjects."""

    names: list[str]
    values: Floats  # (subjects, columns)
    centre: Floats
    sd: Floats
    encoder: Encoder

    def of(self, data: Data) -> Floats:
        """Encode new rows alike."""
        return (self.encoder(data).to_numpy() - self.centre) / self.sd


@dataclass(frozen=True)
class Longitudinal:
    """The complete rows, sorted by subject."""

    rows: pd.DataFrame  # every column used, cleaned
    index: pd.Index  # the rows' labels, in the table's order
    places: Ints  # where each of those is in ``rows``
    outcome: str
    time: str | None
    subject: Ints
    subjects: Subjects
    fixed: dict[str, Fixed]
    warnings: list[str]


def build_longitudinal(
    data: Data, roles: dict[str, Variable], inputs: Collection[str], fixed: Mapping[str, Names]
) -> Longitudinal:
    """Check a table; ``inputs`` are the other columns that the model reads."""
    table = as_table(data)
    if len(table.rows) > MAX_ROWS:
        raise ValueError(f"The table has more than the limit of {MAX_ROWS:,} rows.")
    read = read_roles(table, roles)
    names = {role: str(column.name) for role, column in read.columns.items()}
    if len(set(names.values())) < len(names):
        raise ValueError(f"The {', '.join(names)} must be different columns.")
    if names["outcome"] in [table.unwrap(name, "I") for name in inputs]:
        raise ValueError(f"`{names['outcome']}` is the outcome. The model must not use it.")
    columns = {names[r]: c if r == "group" else _as_numbers(c) for r, c in read.columns.items()}
    others = read_numbers(table, [name for name in inputs if name not in columns])
    verbatim = tuple(name for name in others if table.unwrap(name, "I") != name)
    acting = {name: read_covariates(table, terms, read.given) for name, terms in fixed.items()}
    own = Covariates(pd.DataFrame(others, range(len(table.rows))), verbatim=verbatim)
    covariates = [own, *acting.values()]
    remedy = "Leave those columns out, or impute them."
    used, index, _, _, warnings, _ = read.select_rows(covariates, remedy)

    columns |= {str(name): column for part in covariates for name, column in part.frame.items()}
    frame = pd.DataFrame(columns)
    subject, subjects = number_subjects(frame.loc[used, names["group"]])
    values = frame.loc[used, names["outcome"]].to_numpy()
    if not varies(values.mean(), (values - values[_first_rows(subject)][subject]).std()):
        raise ValueError(f"`{names['outcome']}` never varies within a subject. An outcome must.")
    # By time and outcome too, so that the rows' order does not change the result.
    times = frame.loc[used, names.get("time", names["outcome"])].to_numpy()
    order = np.lexsort((values, times, subject))
    encoded = {name: encode(terms, used, table.names) for name, terms in acting.items()}
    return Longitudinal(
        rows=frame[used].iloc[order],
        index=index,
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
    return {
        name: _as_numbers(clean(table.column(known.get(own, own)))) for name, own in plain.items()
    }


def _as_numbers(column: pd.Series) -> pd.Series:
    if column.dtype != float:
        raise ValueError(f"`{column.name}` holds labels, and the model needs numbers there.")
    return column


def _first_rows(subject: Ints) -> Ints:
    return np.unique(subject, return_index=True)[1]


def _by_subject(encoded: Encoded, subject: Ints) -> Fixed:
    values = encoded.values[_first_rows(subject)]
    matrix, centre, sd, _ = standardise(values, np.ones(len(values)))
    changes = np.abs(encoded.values - values[subject]).max(axis=0) > 1e-9 * np.abs(values).max(0)
    if len(centre) > MAX_FIXED_COLUMNS:
        raise ValueError(f"`fixed` makes more than the limit of {MAX_FIXED_COLUMNS} columns.")
    for column, name in enumerate(encoded.names):
        if changes[column]:
            raise ValueError(f"`{name}` changes within a subject, so it cannot be in `fixed`.")
        if np.linalg.matrix_rank(matrix[:, 1 : column + 2], 1e-7) <= column:
            raise ValueError(
                f"`{name}` is constant, or repeats other terms. Take it out of `fixed`."
            )
    if len(centre) + 1 >= len(values):
        raise ValueError(f"{len(values)} subjects are too few for `fixed`'s {len(centre)} columns.")
    return Fixed(encoded.names, matrix[:, 1:], centre, sd, encoded.encoder)
