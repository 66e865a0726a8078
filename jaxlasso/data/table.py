"""One view of pandas, polars and Arrow tables, and of arrays."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from difflib import get_close_matches
from itertools import pairwise
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import is_into_dataframe

from jaxlasso.data.outcome import Log
from jaxlasso.data.outcome_records import Record

ALIGN = "Align the two, or pass `.to_numpy()` to match rows by position."


class Table(NamedTuple):
    """Column names, row labels, and a way to fetch some columns; the rest are never converted."""

    names: list[Hashable]
    rows: pd.Index
    fetch: Callable[[list[Hashable]], pd.DataFrame]
    has_index: bool = False
    has_names: bool = True  # an array's are made up

    def select(self, names: list[Hashable]) -> pd.DataFrame:
        """Fetch columns by name, each once, and label them with text."""
        counts = Counter(self.names)
        for name in names:
            if counts[name] == 0:
                raise ValueError(f"The table has no column `{name}`. {self._hint(name)}")
            if counts[name] > 1:
                raise ValueError(f"The table has several columns named `{name}`. Rename them.")
        labelled = {str(name): name for name in names}
        frame = self.fetch(list(labelled.values()))
        frame.index, frame.columns = pd.RangeIndex(len(frame)), pd.Index([*labelled], dtype=object)
        return frame

    def column(self, name: Hashable) -> pd.Series:
        """Fetch a column by name."""
        return self.select([name]).iloc[:, 0]

    def unwrap(self, given: Any, wrapper: str) -> Any:
        """Read ``"C(age)"`` as ``"age"``, for the ``wrapper`` C; leave all else as it is."""
        inside = isinstance(given, str) and re.fullmatch(rf"{wrapper}\(`?(.+?)`?\)", given)
        return (
            inside[1] if inside and inside[1] in self.names and given not in self.names else given
        )

    def variables(self, given: Mapping[str, Any]) -> dict[str, pd.Series]:
        """Fetch each role's column, or take its vector. Vectors must agree on the rows' order."""
        columns = {role: self._variable(value, role) for role, value in given.items()}
        indexes = [(role, v.index) for role, v in given.items() if isinstance(v, pd.Series)]
        for (first, labels), (second, others) in pairwise(indexes):
            if not labels.equals(others):
                raise ValueError(f"`{second}` has another index than `{first}`. {ALIGN}")
        return columns

    def beside(self, data: Any, role: str) -> Table:
        """Wrap more columns for the same rows."""
        other = as_table(data)
        if len(other.rows) != len(self.rows):
            raise ValueError(
                f"`{role}` has {len(other.rows)} rows, and the table {len(self.rows)}."
            )
        if other.has_index and self._conflicts_with(other.rows):
            raise ValueError(f"`{role}` has another index than the table. {ALIGN}")
        return other

    def _variable(self, given: Any, role: str) -> pd.Series:
        if is_name(given):
            return self.column(given)
        if isinstance(given, Log):
            raise ValueError(
                "`jl.Log` is for the outcome of `bayesian_oal`, `oal` and `ipw`. Here, make a "
                "column of logarithms."
            )
        if isinstance(given, Record):
            raise ValueError(
                f"`jl.{type(given).__name__}` cannot be the {role} here. It is an outcome for "
                "`bayesian_oal`, `oal`, `ipw` and `lasso`."
            )
        if isinstance(given, pd.Series) and self._conflicts_with(given.index):
            raise ValueError(f"`{role}` has another index than the table. {ALIGN}")
        typed = isinstance(given, list | pd.Series | pd.api.extensions.ExtensionArray)
        values = given if typed else np.asanyarray(given)
        if np.shape(values) != self.rows.shape:
            raise ValueError(
                f"`{role}` has shape {np.shape(values)}. Give a column name, or a vector with "
                f"one value for each of the table's {len(self.rows)} rows."
            )
        return pd.Series(values).reset_index(drop=True).rename(role)

    def as_name(self, given: Any) -> Any:
        """Treat ``table[name]`` as ``name``, so that it is not taken for another column as well."""
        name = getattr(given, "name", None)
        if not (self.has_names and isinstance(name, str) and self.names.count(name) == 1):
            return given
        return name if self.column(name).equals(self._variable(given, name)) else given

    def _hint(self, name: Hashable) -> str:
        if re.search(r"\w\(.*\)|\w[:*]\w", str(name)):
            return 'To compute a term, give `covariates` as one formula, such as "age + I(age**2)".'
        known = [str(known) for known in self.names]
        similar = get_close_matches(str(name), known, n=1)
        return f"Did you mean `{similar[0]}`?" if similar else f"Its first ones are {known[:5]}."

    def _conflicts_with(self, labels: pd.Index) -> bool:
        return self.has_index and len(labels) == len(self.rows) and not labels.equals(self.rows)


def is_name(given: Any) -> bool:
    """Tell a column's name from a vector of values."""
    return isinstance(given, str | int | np.integer)


def as_table(data: Any) -> Table:
    """Wrap a data frame or a 2-D array, whose columns are then named ``x0``, ``x1``, and so on."""
    if isinstance(data, pd.DataFrame):
        if isinstance(data.columns, pd.MultiIndex):
            raise ValueError(
                "The table's columns are a MultiIndex. Give each one name, as with "
                '`table.columns = ["_".join(map(str, parts)) for parts in table.columns]`.'
            )
        places = {name: place for place, name in enumerate(data.columns.tolist())}

        def take(names: list[Any]) -> pd.DataFrame:
            return data.take([places[name] for name in names], axis=1)  # quicker than by name

        return Table([*data.columns.tolist()], data.index, take, has_index=True)
    if isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame):
        raise ValueError("`data` is a lazy table. Compute it first, as with `.collect()`.")
    is_arrow = hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema")
    if is_arrow and not is_into_dataframe(data):
        data = nw.from_arrow(data, backend="pyarrow").to_native()  # such as a record batch
    if is_into_dataframe(data):
        frame = nw.from_native(data, eager_only=True)
        rows = pd.RangeIndex(len(frame))

        def fetch(names: list[Any]) -> pd.DataFrame:
            return pd.DataFrame({name: _to_pandas(frame[name]) for name in names}, rows)

        return Table(list(frame.columns), rows, fetch)
    if np.ndim(data) != 2:
        raise ValueError(
            f"`data` is a {type(data).__name__} with {np.ndim(data)} dimensions. Give a pandas, "
            "polars or Arrow table, or a 2-D array."
        )
    array = np.asanyarray(data)
    names = pd.Index([f"x{j}" for j in range(array.shape[1])], dtype=object)
    return as_table(pd.DataFrame(array, columns=names, copy=False))._replace(
        has_index=False, has_names=False
    )


def _to_pandas(series: nw.Series[Any]) -> pd.Series:
    if series.dtype.is_numeric():
        return pd.Series(series.to_numpy())
    if isinstance(series.dtype, nw.Enum):
        return pd.Series(pd.Categorical(series.to_list(), list(series.dtype.categories)))
    return pd.Series(series.to_list(), dtype="category" if series.dtype == nw.Categorical else None)
