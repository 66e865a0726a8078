"""From a table to a causal study's checked design."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from jaxlasso.data.basis import Basis, Floats, standardise
from jaxlasso.data.binary import Indicator, code_event, code_treatment
from jaxlasso.data.columns import clean, complete_rows, refuse_copies
from jaxlasso.data.covariates import Block, forced_terms, read_covariates
from jaxlasso.data.overlap import check_overlap
from jaxlasso.data.size import check_arms, check_width
from jaxlasso.data.table import as_table, is_name


@dataclass(frozen=True)
class Design:
    """The complete rows of a study, as numbers, with what is needed to report on them."""

    index: pd.Index
    variables: pd.DataFrame  # the columns that the covariates use, cleaned
    outcome_name: str
    outcome: Floats  # standardised, or 0 and 1
    raw_outcome: Floats  # in the user's unit
    outcome_unit: float  # one of those units, in the user's
    event: str | None  # the level counted, if the outcome is binary
    treatment_name: str
    treatment: Indicator
    blocks: list[Block]
    forced: list[str]
    basis: Basis
    warnings: list[str]


def build_design(
    data: Any,
    outcome: Any,
    treatment: Any,
    covariates: str | Iterable[Hashable] | None,
    force: str | Iterable[Hashable] | None,
    treated: Any,
) -> Design:
    """Check a table and encode it; raise ValueError, naming the column, if it cannot be used."""
    table = as_table(data)
    roles = {"outcome": outcome, "treatment": treatment}
    response, exposure = (clean(table.variable(given, role)) for role, given in roles.items())
    if response.name == exposure.name:
        raise ValueError(f"`{outcome}` is both the outcome and the treatment.")
    if covariates is None and is_name(outcome):
        raise ValueError(
            "List the `covariates`. Adjusting for every column would take in identifiers, "
            "and variables measured after the treatment."
        )
    candidates = read_covariates(table, covariates, roles)
    used, warnings = complete_rows([response, exposure], candidates.frame)
    arms = code_treatment(exposure[used], treated)
    values, unit, event = _code_outcome(response[used])
    blocks = candidates.blocks(used)
    warnings += check_arms(
        arms, str(exposure.name), None if event is None else values, str(response.name)
    )
    check_width(blocks, len(values))
    for name, (_, matrix), *_ in blocks:
        refuse_copies(values, matrix - matrix.mean(axis=0), [name] * matrix.shape[1])
    warnings += check_overlap(arms, blocks)
    forced = forced_terms(force, {block.name: block.variables for block in blocks})
    return Design(
        index=table.rows[used],
        variables=candidates.frame[used],
        outcome_name=str(response.name),
        outcome=values,
        raw_outcome=response[used].to_numpy() if response.dtype == float else values,
        outcome_unit=unit,
        event=event,
        treatment_name=str(exposure.name),
        treatment=arms,
        blocks=blocks,
        forced=forced,
        basis=standardise(blocks, forced),
        warnings=warnings,
    )


def _code_outcome(column: pd.Series) -> tuple[Floats, float, str | None]:
    if column.dtype == float and column.nunique() > 2:
        values = column.to_numpy()
        return (values - values.mean()) / values.std(), float(values.std()), None
    event = code_event(column)
    unit = column.max() - column.min() if column.dtype == float else 1
    return event.values, float(unit), event.labels[1]
