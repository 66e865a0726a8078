"""What a mixed model must remember to predict for new rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxlasso.api.scope import computing
from jaxlasso.arrays import Floats
from jaxlasso.core.programs import Program
from jaxlasso.data.encoding import Encoder
from jaxlasso.data.mixed.design import Fixed, read_numbers
from jaxlasso.data.mixed.subjects import Subjects
from jaxlasso.data.table import as_table
from jaxlasso.inputs import Data
from jaxlasso.methods.mixed.form import Form, parts
from jaxlasso.methods.mixed.panel import Panel
from jaxlasso.results.mixed.fit import FittedCurve

_parts = Program(parts, static=[0])


class Inputs(NamedTuple):
    """What a model's functions find in ``x``: the table's columns, and constants."""

    columns: dict[str, str]
    constants: dict[str, float]

    def of(self, rows: pd.DataFrame) -> dict[str, Floats]:
        """Give each a value per row."""
        values = {key: rows[name].to_numpy(float) for key, name in self.columns.items()}
        return values | {key: np.full(len(rows), value) for key, value in self.constants.items()}


@dataclass(frozen=True)
class NonlinearPredictor:
    """Evaluates ``a + b f(c)``."""

    form: Form
    inputs: Inputs
    fixed: list[Fixed]
    coef: Floats
    subjects: Subjects
    deviations: Floats
    curve: FittedCurve | None  # as the model sees it

    def __call__(self, data: Data) -> pd.Series:
        """Predict each row; one with a missing value gets NaN."""
        table = as_table(data)
        count = len(table.rows)
        rows = pd.DataFrame(read_numbers(table, self.inputs.columns.values()), range(count))
        design = np.hstack([np.ones((count, 1)), *(fixed.of(data) for fixed in self.fixed)])
        parameters = design @ self.coef + _own(self.deviations, self.subjects.find(table))
        columns = {key: values[None] for key, values in self.inputs.of(rows).items()}
        ones = np.ones((1, count))
        with computing():
            panel = Panel(columns, ones, ones, np.arange(count), ones[0])
            (a,), (b,), (c,) = jax.device_get(_parts(self.form, panel, parameters))
        mean = a if self.curve is None else a + b * self.curve.at(self.curve.values, c, 0)
        return pd.Series(mean, table.rows).mask(rows.isna().any(axis=1).to_numpy())


@dataclass(frozen=True)
class LinearPredictor:
    """Evaluates ``X (coef + a subject's own)``, where X is led by ones."""

    encoder: Encoder
    coef: Floats
    random: list[int]
    subjects: Subjects
    deviations: Floats

    def __call__(self, data: Data) -> pd.Series:
        """Predict each row; one with a missing value gets NaN."""
        encoded = self.encoder(data)
        matrix = np.column_stack([np.ones(len(encoded)), encoded])
        own = _own(self.deviations, self.subjects.find(as_table(data)))
        mean = matrix @ self.coef + (matrix[:, self.random] * own).sum(axis=1)
        return pd.Series(mean, encoded.index)


def _own(deviations: Floats, subject: Any) -> Floats:
    return np.where(subject[:, None] < 0, 0, deviations[subject])
