"""From a table to a regression's checked design."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.columns import listing
from jaxlasso.data.covariates import forced_terms, read_covariates
from jaxlasso.data.encoding import Encoded, encode
from jaxlasso.data.leakage import refuse_copies, refuse_transformations
from jaxlasso.data.outcome import code_binary, code_measurement
from jaxlasso.data.outcome_records import AnyOutcome
from jaxlasso.data.rates import Rate, code_counts
from jaxlasso.data.regression.scaling import Scaled, scale_terms
from jaxlasso.data.roles import read_roles
from jaxlasso.data.survival import Survival
from jaxlasso.data.table import as_table
from jaxlasso.glms import LOGISTIC
from jaxlasso.inputs import Data, Level, Names
from jaxlasso.outcomes import Outcome
from jaxlasso.standardising import find_repeats

MAX_VALUES = 500_000_000
TOO_MANY_MISSING = (
    "Leave those columns out, impute them, or give their missing values a level of their own."
)


@dataclass(frozen=True)
class RegressionDesign:
    """The complete rows of a regression, standardised, with what is needed to report on them."""

    index: pd.Index
    used: Flags  # per row of the table
    outcome: Outcome
    weights: Floats  # with mean 1
    columns: dict[str, pd.Series]  # of each role
    encoded: Encoded
    scaled: Scaled
    forced: Flags  # per term
    usable: Flags  # per term: neither constant nor a repeat
    notes: list[str]
    warnings: list[str]

    def to_data_units(self, coef: Floats) -> tuple[Floats, Floats]:
        """Map standardised (..., 1 + columns) coefficients to the intercept and the slopes."""
        intercept, slopes = self.scaled.scaling.to_data_units(coef)
        return self.outcome.origin + self.outcome.unit * intercept, self.outcome.unit * slopes


def build_regression(
    data: Data,
    roles: Mapping[str, AnyOutcome],
    covariates: Names,
    force: Names,
    *,
    family: str,
    standardize: bool,
    event: Level | None = None,
    keep_repeats: bool = False,
) -> RegressionDesign:
    """Check a table and encode it; raise ValueError, naming the column, if it cannot be used.

    The ``roles`` are the outcome, and any of weights, folds and group.
    """
    table = as_table(data)
    timed = roles["outcome"] if isinstance(roles["outcome"], Rate | Survival) else None
    variables: dict[str, Any] = {**roles, **(timed._roles() if timed else {})}
    read = read_roles(table, variables)
    candidates = read_covariates(table, covariates, read.given, optional="group" in roles)
    if candidates.frame.size > MAX_VALUES:
        raise ValueError(f"The covariates hold more than the limit of {MAX_VALUES:,} values.")
    selection = read.select_rows([candidates], TOO_MANY_MISSING)
    used, index, weights, _, warnings, notes = selection
    columns = {role: column[used] for role, column in read.columns.items()}
    if timed is None:
        outcome = OUTCOME_CODERS[family](columns["outcome"], weights, event)
    else:  # a log link needs no unit
        outcome = timed._code(read.of_outcome(selection, event))._replace(unit=1.0)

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
        # A classifier may find a real boundary between its classes.
        source, suspects = getattr(roles["outcome"], "name", None), candidates.frame
        suspects = suspects.filter(items=[source]) if outcome.glm == LOGISTIC else suspects
        for values in outcome.recorded:
            refuse_copies(values, scaled.matrix[:, 1:], encoded.names)
            refuse_transformations(values, suspects if used.all() else suspects[used])
    if terms and not usable.any():
        raise ValueError(f"Every covariate is constant in the rows used: {listing(constant)}.")
    dropped = {"constant": constant, "repeats": repeated}
    notes += [f"Dropped as {why}: {listing(names)}." for why, names in dropped.items() if names]
    return RegressionDesign(
        index=index,
        used=used,
        outcome=outcome,
        weights=weights,
        columns=columns,
        encoded=encoded,
        scaled=scaled,
        forced=forced & usable,
        usable=usable,
        notes=notes,
        warnings=warnings,
    )


def _gaussian_outcome(column: pd.Series, weights: Floats, event: Level | None) -> Outcome:
    if event is not None:
        raise ValueError('`event` is for `family="binomial"`. Leave it out, or set the family.')
    if column.dtype != float:
        raise ValueError(
            f'`{column.name}` is not a number. For two levels, use `family="binomial"`.'
        )
    return code_measurement(column, weights)


def _binomial_outcome(column: pd.Series, weights: Floats, event: Level | None) -> Outcome:
    if (count := column.nunique()) != 2:
        raise ValueError(
            f"`{column.name}` has {count} {'class' if count == 1 else 'classes'} in the rows used; "
            '`family="binomial"` needs 2.'
        )
    return code_binary(column, event)


OUTCOME_CODERS = {
    "gaussian": _gaussian_outcome,
    "binomial": _binomial_outcome,
    "poisson": code_counts,
}


def _repeated_terms(
    encoded: Encoded, scaled: Scaled, forced: Flags, standardize: bool
) -> dict[int, int]:
    """Map each one-column term that repeats another to the one that the lasso would prefer."""
    terms = np.flatnonzero((encoded.sizes == 1) & (scaled.ranks > 0))
    cost = np.where(forced, 0, 1 if standardize else scaled.units)
    terms = terms[np.argsort(cost[terms], kind="stable")]
    columns = np.cumsum(encoded.sizes)[terms]
    repeats = find_repeats(scaled.matrix, columns, encoded.sizes[terms], window=1e-8)
    return dict(sorted(terms[np.array([*repeats.items()], int)].tolist()))
