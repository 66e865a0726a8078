"""From a table to a regression's checked design."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxlasso.arrays import Floats
from jaxlasso.data.columns import clean, complete_rows, listing
from jaxlasso.data.covariates import forced_terms, read_covariates
from jaxlasso.data.encoding import Encoded, encode
from jaxlasso.data.leakage import refuse_copies, refuse_source_column, refuse_transformations
from jaxlasso.data.levels import code_event
from jaxlasso.data.outliers import check_outliers
from jaxlasso.data.regression.scaling import Scaled, find_repeats, scale_terms
from jaxlasso.data.standardising import varies
from jaxlasso.data.survey import clean_labels, row_weights
from jaxlasso.data.table import as_table

MAX_VALUES = 500_000_000
TOO_MANY_MISSING = (
    "Leave those columns out, impute them, or give their missing values a level of their own."
)


@dataclass(frozen=True)
class RegressionDesign:
    """The complete rows of a regression, standardised, with what is needed to report on them."""

    index: pd.Index
    used: NDArray[np.bool_]  # per row of the table
    outcome_name: str
    outcome: Floats  # standardised, or 0 and 1
    outcome_centre: float
    outcome_unit: float
    event: str | None  # the level counted, if the outcome is binary
    weights: Floats  # with mean 1
    labels: dict[str, pd.Series]  # each row's fold or group, if the user gave them
    encoded: Encoded
    scaled: Scaled
    forced: NDArray[np.bool_]  # per term
    usable: NDArray[np.bool_]  # per term: neither constant nor a repeat
    notes: list[str]
    warnings: list[str]

    def to_data_units(self, coef: Floats) -> tuple[Floats, Floats]:
        """Map standardised (..., 1 + columns) coefficients to the intercept and the slopes."""
        intercept, slopes = self.scaled.scaling.to_data_units(coef)
        return self.outcome_centre + self.outcome_unit * intercept, self.outcome_unit * slopes


def build_regression(
    data: Any,
    outcome: Any,
    covariates: str | Iterable[Hashable] | None,
    force: str | Iterable[Hashable] | None,
    *,
    binary: bool,
    standardize: bool,
    event: Any = None,
    weights: Any = None,
    labels: Mapping[str, Any] | None = None,
    keep_repeats: bool = False,
) -> RegressionDesign:
    """Check a table and encode it; raise ValueError, naming the column, if it cannot be used."""
    table = as_table(data)
    roles = {"outcome": table.unwrap(outcome, "I"), "weights": weights, **(labels or {})}
    verbatim = roles["outcome"] is not outcome
    roles = {
        role: table.as_name(given)
        for role, given in roles.items()
        if given is not None or role in ("outcome", "group")
    }
    given = table.variables(roles)
    if covariates is None:
        refuse_source_column(table, roles["outcome"])
    cleaners: dict[str, Any] = {"folds": pd.Series, "group": clean_labels}
    columns = {role: cleaners.get(role, clean)(column) for role, column in given.items()}
    candidates = read_covariates(table, covariates, roles, optional="group" in roles)
    if candidates.frame.size > MAX_VALUES:
        raise ValueError(f"The covariates hold more than the limit of {MAX_VALUES:,} values.")

    used, warnings = complete_rows(list(columns.values()), candidates.required, TOO_MANY_MISSING)
    weights = row_weights(columns["weights"], used) if "weights" in columns else used * 1.0
    used = weights > 0
    weights = weights[used] / weights[used].mean()
    response = columns["outcome"][used]
    if response.dtype == float and not verbatim:
        warnings += check_outliers(response.to_frame(), table.rows[used])
    warnings += candidates.check_values(used, table.rows)
    values, centre, unit, event = _code_outcome(response, weights, binary, event)

    encoded = encode(candidates, used, table.names)
    terms, named = list(encoded.terms), set(forced_terms(force, encoded.terms))
    forced = np.array([term in named for term in terms], bool)
    scaled = scale_terms(encoded, weights, rotate=standardize)
    repeats = {} if keep_repeats else _repeated_terms(encoded, scaled, forced, standardize)
    usable = scaled.ranks > 0
    constant = [f"`{terms[term]}`" for term in np.flatnonzero(~usable)]
    repeated = [f"`{terms[later]}` (of `{terms[first]}`)" for later, first in repeats.items()]
    usable[list(repeats)] = False
    if table.has_names:
        refuse_copies(values, scaled.matrix[:, 1:], encoded.names)
        # A classifier may find a real boundary between its classes.
        source = getattr(outcome, "name", None)
        suspects = candidates.frame.filter(items=[source]) if binary else candidates.frame
        refuse_transformations(values, suspects if used.all() else suspects[used])
    if terms and not usable.any():
        raise ValueError(f"Every covariate is constant in the rows used: {listing(constant)}.")
    dropped = {"constant": constant, "repeats": repeated}
    return RegressionDesign(
        index=table.rows[used],
        used=used,
        outcome_name=str(columns["outcome"].name),
        outcome=values,
        outcome_centre=centre,
        outcome_unit=unit,
        event=event,
        weights=weights,
        labels={role: column[used] for role, column in columns.items() if role in cleaners},
        encoded=encoded,
        scaled=scaled,
        forced=forced & usable,
        usable=usable,
        notes=[f"Dropped as {why}: {listing(names)}." for why, names in dropped.items() if names],
        warnings=warnings,
    )


def _code_outcome(
    column: pd.Series, weights: Floats, binary: bool, event: Any
) -> tuple[Floats, float, float, str | None]:
    if binary:
        if (count := column.nunique()) != 2:
            raise ValueError(
                f"`{column.name}` has {count} class{'es' * (count > 1)} in the rows used; "
                '`family="binomial"` needs 2.'
            )
        coded = code_event(column, event)
        return coded.values, 0.0, 1.0, coded.labels[1]
    if event is not None:
        raise ValueError('`event` is for `family="binomial"`. Leave it out, or set the family.')
    if column.dtype != float:
        raise ValueError(
            f'`{column.name}` is not a number. For two levels, use `family="binomial"`.'
        )
    values = column.to_numpy()
    centre = weights @ values / len(values)
    unit = np.sqrt(weights @ (values - centre) ** 2 / len(values))
    if not varies(centre, unit):
        raise ValueError(f"`{column.name}` is constant in the rows used. An outcome must vary.")
    return (values - centre) / unit, float(centre), float(unit), None


def _repeated_terms(
    encoded: Encoded, scaled: Scaled, forced: NDArray[np.bool_], standardize: bool
) -> dict[int, int]:
    """Map each one-column term that repeats another to the one that the lasso would prefer."""
    terms = np.flatnonzero((encoded.sizes == 1) & (scaled.ranks > 0))
    cost = np.where(forced, 0, 1 if standardize else scaled.units)
    terms = terms[np.argsort(cost[terms], kind="stable")]
    ends = np.cumsum(encoded.sizes)
    pairs = find_repeats(scaled.matrix, ends[terms])
    return dict(np.searchsorted(ends, sorted(pairs.items())).tolist())
