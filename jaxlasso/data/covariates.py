"""Turning a list of columns, or a formula, into blocks of numbers."""

import math
from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.columns import clean_frame, factor_names, require_few_levels
from jaxlasso.data.formula import read_formula, variables
from jaxlasso.data.levels import label
from jaxlasso.data.outliers import check_outliers
from jaxlasso.data.table import Table, is_name
from jaxlasso.inputs import Names
from jaxlasso.options import require_memory

BYTES_PER_CELL = 6 * 8  # the copies that checking, standardising and fitting hold at once


class Columns(NamedTuple):
    """A (rows, columns) matrix and its columns' names."""

    names: list[str]
    values: Floats


class Block(NamedTuple):
    """One term: a number, a factor, a spline or an interaction."""

    name: str
    model: Columns
    shown: Columns  # for balance: a factor of three or more levels shows its reference too
    variables: frozenset[str]
    factors: frozenset[str]  # what an interaction multiplies


class Covariates(NamedTuple):
    """The cleaned columns that the covariates use, and their formula if there is one."""

    frame: pd.DataFrame
    formula: Any = None
    codes: tuple[str, ...] = ()  # the columns that the formula wraps in C()
    verbatim: tuple[str, ...] = ()  # those wrapped in I(), whose values are not questioned
    filled: tuple[str, ...] = ()  # those whose gaps the formula deals with
    numbers: tuple[float, ...] = ()  # written in the formula, which may recode them

    @property
    def required(self) -> pd.DataFrame:
        """The columns in which a gap leaves the row without a term."""
        return self.frame.drop(columns=list(self.filled)) if self.filled else self.frame

    def check_values(self, used: Flags, index: pd.Index) -> list[str]:
        """Refuse codes for missing values in the ``used`` rows, and warn of far-out values."""
        exempt = [*factor_names(self.frame), *self.codes, *self.verbatim]
        frame = self.frame.drop(columns=exempt) if exempt else self.frame
        return check_outliers(frame if used.all() else frame[used], index, self.numbers)

    def restricted(self, used: Flags) -> pd.DataFrame:
        """Keep the ``used`` rows, and the levels found in them."""
        frame = self.frame.copy(deep=False) if used.all() else self.frame[used].copy()
        for name in factor_names(frame):
            require_few_levels(frame[name])
            frame[name] = frame[name].cat.remove_unused_categories()
        # As integers, their levels read 1 and not 1.0.
        whole = [c for c in self.codes if frame[c].dtype == float and (frame[c] % 1 == 0).all()]
        self._require_room(frame)
        # As plain text, they can be filled with a new level.
        text = [name for name in self.filled if frame[name].dtype != float]
        types = dict.fromkeys(whole, int) | dict.fromkeys(text, object)
        return frame.astype(types) if types else frame

    def _require_room(self, frame: pd.DataFrame) -> None:
        """Count the columns before they are made. A spline or the like counts as one."""
        levels = {name: frame[name].nunique() for name in {*factor_names(frame), *self.codes}}
        columns = frame.shape[1] + sum(levels.values()) - len(levels)
        if self.formula is not None:
            terms = ({v for f in term.factors for v in variables(f)} for term in self.formula)
            columns = sum(math.prod(levels.get(name, 1) for name in term) for term in terms) - 1
        require_memory(
            BYTES_PER_CELL * len(frame) * columns,
            f"{len(frame):,} rows of {columns:,} columns",
            "Use fewer covariates, merge levels, or sample the rows.",
        )

    def blocks(self, used: Flags) -> list[Block]:
        """Encode the ``used`` rows."""
        frame = self.restricted(used)
        if self.formula is None:
            return [column_block(column) for _, column in frame.items()]
        return formula_blocks(self.formula, frame)[0]


def read_covariates(
    table: Table, covariates: Names, roles: Mapping[str, Any], *, optional: bool = False
) -> Covariates:
    """Fetch and clean the columns named by a list or by a formula's right-hand side.

    None means every column that does not have one of the ``roles``, such as the outcome. If
    they are ``optional``, there may be none.
    """
    named = {str(given): role for role, given in roles.items() if is_name(given)}
    if covariates is None:
        covariates = other_columns(table, roles["outcome"], named)
    if isinstance(covariates, str) and covariates not in table.names:
        is_empty = covariates.strip("~ ") == "1"
        found = _from_list(table, []) if is_empty else _from_formula(table, covariates)
    else:
        found = _from_list(table, as_list(covariates))
    if found.frame.columns.empty and not optional:
        raise ValueError("`covariates` is empty. Name at least one column.")
    for name, role in named.items():
        if name in found.frame:
            raise ValueError(f"`{name}` is the {role}. Remove it from `covariates`.")
    return found


def other_columns(table: Table, outcome: Any, taken: Collection[Hashable]) -> list[Any]:
    """List the columns that are not ``taken``, unless the outcome's Series is named after one."""
    source = getattr(outcome, "name", None)
    if table.has_names and isinstance(source, str) and source in table.names:
        raise ValueError(
            f"The outcome comes from the column `{source}`, which would also be a covariate. List "
            "the `covariates`, or drop that column from the table."
        )
    return [name for name in table.names if str(name) not in taken]


def _from_formula(table: Table, text: str) -> Covariates:
    terms, names, codes, verbatim, filled, numbers = read_formula(text, table.names)
    frame = clean_frame(table.select([*names]), codes)
    for name in codes:
        require_few_levels(frame[name])
    return Covariates(frame, terms, codes, verbatim, filled, numbers)


def _from_list(table: Table, entries: list[Any]) -> Covariates:
    """Read names, and ``C(name)`` and ``I(name)``. Nothing in a list is run as code."""
    factors, verbatim = (
        [name for entry in entries if (name := table.unwrap(entry, wrapper)) is not entry]
        for wrapper in "CI"
    )
    names = [table.unwrap(table.unwrap(entry, "C"), "I") for entry in entries]
    frame = clean_frame(table.select(names), factors)
    if factors:
        frame = frame.astype(dict.fromkeys(factors, "category"))
    return Covariates(frame, verbatim=tuple(verbatim))


def forced_terms(force: Names, terms: Mapping[str, frozenset[str]]) -> list[str]:
    """Match each name to a term, or else to every term made from that column alone."""
    forced = set()
    for name in map(str, as_list([] if force is None else force)):
        matches = [name] if name in terms else [t for t in terms if _parts(t) == _parts(name)]
        matches = matches or [term for term, used in terms.items() if used == {name}]
        matches = matches or [term for term in terms if name in (f"C({term})", f"I({term})")]
        if not matches:
            raise ValueError(f"`force` names `{name}`, which is not one term of the `covariates`.")
        forced.update(matches)
    return [term for term in terms if term in forced]


def as_list(names: Any) -> list[Any]:
    """Allow one name in place of a list."""
    if is_name(names):
        return [names]
    is_table = isinstance(names, Mapping) or len(getattr(names, "shape", ())) > 1
    entries = [] if is_table else list(names)
    if is_table or not all(isinstance(entry, Hashable) for entry in entries):
        raise ValueError(
            "`covariates` takes column names, as `force` does. Put the values in `data`, and "
            "list their names, as with `list(table.columns)`."
        )
    return entries


def unused(name: str, taken: list[Any]) -> str:
    """Lengthen a name until it is not taken."""
    return unused(f"{name}_", taken) if name in taken else name


def _parts(term: str) -> set[str]:
    return set(term.replace(" ", "").split(":"))


def column_block(column: pd.Series) -> Block:
    """Encode a number as it is, and a factor by an indicator for each level but the first."""
    name = str(column.name)
    if column.dtype == float:
        model = shown = Columns([name], column.to_numpy()[:, None])
    else:
        levels = [label(level) for level in column.cat.categories]
        indicators = np.eye(len(levels))[column.cat.codes]
        model = Columns([f"{name}[T.{level}]" for level in levels[1:]], indicators[:, 1:])
        shown = _shown(Columns([f"{name}[{level}]" for level in levels], indicators), model)
    return Block(name, model, shown, frozenset([name]), frozenset([name]))


def _shown(every_level: Columns, model: Columns) -> Columns:
    two_levels = len(every_level.names) == 2 and len(model.names) == 1
    mirrored = two_levels and (every_level.values.sum(axis=1) == 1).all()
    return Columns(every_level.names[1:], every_level.values[:, 1:]) if mirrored else every_level


def formula_blocks(formula: Any, frame: pd.DataFrame) -> tuple[list[Block], Any]:
    """Encode a formula's terms; also return the specification that encodes new rows alike."""
    model, specification = evaluate(formula, frame, ensure_full_rank=True)
    shown, _ = evaluate(formula, frame, ensure_full_rank=False)
    blocks = []
    for term, columns in model.items():
        used = frozenset(name for f in term.factors for name in variables(f) if name in frame)
        name = ":".join(factor.expr for factor in term.factors)
        if not np.isfinite(columns.values).all():
            raise ValueError(
                f"The term `{name}` is infinite or undefined in some rows. Change it, or "
                "filter the rows."
            )
        factors = frozenset(factor.expr for factor in term.factors)
        blocks.append(Block(name, columns, _shown(shown[term], columns), used, factors))
    return blocks, specification


def evaluate(formula: Any, frame: pd.DataFrame, **options: Any) -> tuple[dict[Any, Columns], Any]:
    """Run a formula or its specification; return each term's columns, and the specification."""
    try:
        with np.errstate(all="ignore"):
            matrix = formula.get_model_matrix(
                frame, context={}, output="numpy", na_action="raise", **options
            )
        values = np.asarray(matrix, float)
    except Exception as error:  # a formula runs the user's code, which may raise anything
        message = f"The formula in `covariates` cannot be evaluated: {error}"
        if isinstance(error.__cause__, NameError):
            message += " (A name with a dot or a space needs backticks.)"
        raise ValueError(message) from error
    names = matrix.model_spec.column_names
    terms = {
        term: Columns([names[j] for j in positions], values[:, positions])
        for term, positions in matrix.model_spec.term_indices.items()
        if term.degree > 0
    }
    return terms, matrix.model_spec
