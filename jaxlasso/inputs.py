"""The types of what users pass. Nothing here is evaluated unless a type checker asks."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

lazy from narwhals.typing import IntoDataFrame, IntoSeries
lazy from numpy.typing import ArrayLike

type Data = IntoDataFrame | ArrayLike  # a pandas, polars or Arrow table, or a 2-D array
type Variable = str | int | ArrayLike | IntoSeries  # a column's name, or a value for each row
type Names = str | Iterable[Hashable] | None  # a formula, or a list of columns
type Modifiers = Variable | Sequence[Variable] | None
type Wording = Mapping[Any, str] | None  # for columns, levels, and (column, level) pairs
type Level = str | float  # one of a column's values
