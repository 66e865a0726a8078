"""Who each row belongs to."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Ints
from jaxlasso.data.survey import clean_labels
from jaxlasso.data.table import Table


class Subjects(NamedTuple):
    """The subjects of a fit."""

    labels: pd.Index  # named after their column

    def find(self, table: Table) -> Ints:
        """Find each new row's subject; -1 if it is not known, or not named."""
        names = [name for name in table.names if str(name) == self.labels.name]
        if not names:
            return np.full(len(table.rows), -1)
        codes, labels = _factorise(clean_labels(table.column(names[0])))
        known = {_text(label): code for code, label in enumerate(self.labels)}
        return np.array([*(known.get(_text(label), -1) for label in labels), -1])[codes]


def number_subjects(column: pd.Series) -> tuple[Ints, Subjects]:
    """List the subjects of a cleaned, complete column; refuse one that shows no repetition."""
    codes, labels = _factorise(column)
    if len(labels) < 2:
        raise ValueError(f"`{column.name}` names one subject. A mixed model needs several.")
    if len(labels) == len(codes):
        raise ValueError(
            f"Every subject in `{column.name}` has one row, so their differences cannot be told "
            "from noise. Give a long table, with a row per measurement."
        )
    return codes, Subjects(labels.rename(str(column.name)))


def _text(label: object) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def _factorise(column: pd.Series) -> tuple[Ints, pd.Index]:
    codes, found = pd.factorize(column, sort=True)
    labels = pd.Index(np.asarray(found))
    # One missing identifier turns a column of integers into floats.
    whole = labels.dtype == float and (labels % 1 == 0).all()
    return codes, labels.astype(int) if whole else labels
