"""Covariates as one matrix, and new rows encoded the same way."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from formulaic.errors import DataMismatchWarning

from jaxlasso.arrays import Flags, Floats, Ints
from jaxlasso.data.columns import clean_frame, factor_names
from jaxlasso.data.covariates import (
    Block,
    Columns,
    Covariates,
    column_block,
    evaluate,
    formula_blocks,
)
from jaxlasso.data.levels import label
from jaxlasso.data.table import as_table
from jaxlasso.inputs import Data


class Encoder(NamedTuple):
    """What a fit must remember of its table to predict for another."""

    variables: list[str]
    levels: dict[str, pd.Index]  # of each factor
    numeric: dict[str, Any]  # the type of each of those that was given as numbers
    specification: Any  # the formula's, if there is one
    table_columns: list[str]
    filled: list[str]  # the variables whose gaps the formula deals with
    unstable: tuple[str, ...] = ()  # terms whose value in a row depends on the other rows

    def __call__(self, data: Data) -> pd.DataFrame:
        """Encode new rows; one with a missing value is all NaN."""
        if self.unstable:
            raise ValueError(
                f"The term `{self.unstable[0]}` depends on the other rows, so new ones cannot "
                "be predicted. Make it a column first, or use `center()` or `scale()`."
            )
        table = as_table(data)
        names = [str(name) for name in table.names]
        if not table.has_names:
            names = self._name_array(len(names))
        given = dict(zip(names, table.names, strict=True))
        frame = table.select([given.get(name, name) for name in self.variables])
        frame = clean_frame(frame.set_axis(self.variables, axis=1), self.levels)
        if text := [name for name in factor_names(frame) if name not in self.levels]:
            raise ValueError(f"`{text[0]}` held numbers in the fitted table, and now has text.")
        for name, levels in self.levels.items():
            frame[name] = _recode(frame[name], levels)
        complete = np.flatnonzero(frame.drop(columns=self.filled).notna().all(axis=1))
        values = self._encode(frame.iloc[complete])
        encoded = pd.DataFrame(np.where(np.isinf(values), np.nan, values), complete)
        return encoded.reindex(range(len(frame))).set_axis(table.rows)

    def _name_array(self, width: int) -> list[str]:
        for names in (self.table_columns, self.variables):
            if len(names) == width:
                return names
        raise ValueError(f"The array has {width} columns; the model uses {len(self.variables)}.")

    def _encode(self, frame: pd.DataFrame) -> Floats:
        if self.specification is None:
            return _expand(frame)[0]
        with warnings.catch_warnings():  # a computed factor's unseen level would become its first
            warnings.simplefilter("error", DataMismatchWarning)
            terms, _ = evaluate(self.specification, frame.astype(self.numeric))
        return np.hstack([_at_least_one(columns, "").values for columns in terms.values()])


class Encoded(NamedTuple):
    """A (rows, columns) matrix whose terms are consecutive blocks."""

    values: Floats
    names: list[str]
    terms: dict[str, frozenset[str]]  # the variables that each is made from
    sizes: Ints
    encoder: Encoder


def encode(covariates: Covariates, used: Flags, table_columns: list[Any]) -> Encoded:
    """Encode the ``used`` rows."""
    frame, specification = covariates.restricted(used), None
    variables = frame.columns.tolist()
    if covariates.formula is None:
        values, names, sizes = _expand(frame)
        terms = dict.fromkeys(variables, frozenset[str]())
    else:
        blocks, specification = formula_blocks(covariates.formula, frame)
        models = [_at_least_one(block.model, block.name) for block in blocks]
        values = np.hstack([model.values for model in models])
        names = [name for model in models for name in model.names]
        sizes = np.array([len(model.names) for model in models])
        terms = {block.name: block.variables for block in blocks}
    factors = {*factor_names(frame), *covariates.codes}
    levels = {name: frame[name].astype("category").cat.categories for name in factors}
    numeric = {name: frame[name].dtype for name in factors if frame[name].dtype != "category"}
    columns = [str(name) for name in table_columns]
    encoder = Encoder(variables, levels, numeric, specification, columns, [*covariates.filled])
    if specification is not None:
        encoder = encoder._replace(unstable=_unstable_terms(specification, frame, blocks))
    return Encoded(values, names, terms, sizes, encoder)


def _unstable_terms(
    specification: Any, frame: pd.DataFrame, blocks: list[Block]
) -> tuple[str, ...]:
    """Find terms such as ``I(x - x.mean())``, by encoding some telling rows one at a time."""
    unstable = []
    for term, block in zip((t for t in specification.terms if t.degree), blocks, strict=True):
        if block.model.names and any(f.eval_method.value == "python" for f in term.factors):
            own, values = specification.subset([term]), block.model.values
            rows = _telling_rows(frame[sorted(block.variables)], values[:, -1])
            if not all(_encodes_alone(own, frame.iloc[[row]], values[row]) for row in rows):
                unstable.append(block.name)
    return tuple(unstable)


def _telling_rows(variables: pd.DataFrame, term: Floats) -> set[int]:
    """Pick the rows where the term or a number is least or greatest, and each one's first gap."""
    numbers = variables.drop(columns=factor_names(variables)).fillna(0).assign(**{"": term})
    gaps = variables.isna().to_numpy().argmax(axis=0)
    return {*numbers.to_numpy().argmin(axis=0), *numbers.to_numpy().argmax(axis=0), *gaps}


def _encodes_alone(specification: Any, row: pd.DataFrame, expected: Floats) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            (alone,) = evaluate(specification, row)[0].values()
    except ValueError:
        return False
    return np.allclose(alone.values[0], expected, rtol=1e-9, atol=1e-9 * np.abs(expected).max())


def _expand(frame: pd.DataFrame) -> tuple[Floats, list[str], Ints]:
    """Replace each factor by its indicators, leaving the runs of numbers between them whole."""
    pieces, names, sizes, done = [], [], np.ones(frame.shape[1], int), 0
    for position in [*frame.columns.get_indexer(pd.Index(factor_names(frame))), frame.shape[1]]:
        numbers = frame.iloc[:, done:position]
        pieces.append(numbers.to_numpy(float))
        names += numbers.columns.tolist()
        if position < frame.shape[1]:
            block = column_block(frame.iloc[:, position])
            indicators = _at_least_one(block.model, block.name)
            pieces.append(indicators.values)
            names += indicators.names
            sizes[position], done = len(indicators.names), position + 1
    return pieces[0] if len(pieces) == 1 else np.hstack(pieces), names, sizes


def _at_least_one(columns: Columns, term: str) -> Columns:
    """Give a factor of one level a constant column, so that it is dropped like any constant."""
    return columns if columns.names else Columns([term], np.zeros((len(columns.values), 1)))


def _recode(column: pd.Series, levels: pd.Index) -> pd.Categorical:
    """Match values to the fit's levels by their labels, so that 1, 1.0 and "1" are one level."""
    codes = {label(level): code for code, level in enumerate(levels)}
    found = column.astype("category").cat
    if unseen := {label(level) for level in found.categories} - codes.keys():
        raise ValueError(
            f"`{column.name}` has the level {min(unseen)!r}, which the fit never saw. Filter out "
            "those rows, or merge the level with another."
        )
    recoded = np.array([*(codes[label(level)] for level in found.categories), -1])[found.codes]
    return pd.Categorical.from_codes(recoded, levels)
