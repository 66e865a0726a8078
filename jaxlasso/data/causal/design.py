"""From a table to a causal study's checked design."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Flags, Floats, join_columns
from jaxlasso.data import leakage
from jaxlasso.data.causal.basis import Basis, build_basis, fittable
from jaxlasso.data.causal.missing import indicator_name, with_indicators, with_missing_levels
from jaxlasso.data.causal.outcomes import KINDS
from jaxlasso.data.causal.outcomes.kind import Kind
from jaxlasso.data.causal.overlap import check_overlap
from jaxlasso.data.causal.replicate_weights import (
    Replicates,
    ReplicateWeights,
    read_replicates,
)
from jaxlasso.data.causal.size import check_clusters, check_rows, check_width
from jaxlasso.data.causal.subgroups import modifier_roles, split, with_modifier
from jaxlasso.data.covariates import Block, Covariates, forced_terms, other_columns, read_covariates
from jaxlasso.data.levels import Indicator, code_treatment
from jaxlasso.data.outcome import Log
from jaxlasso.data.outcome_records import AnyOutcome, as_record
from jaxlasso.data.roles import RoleColumns, read_roles
from jaxlasso.data.survey import Clusters, Lonely, number_clusters
from jaxlasso.data.table import Table, as_table, is_name
from jaxlasso.inputs import Data, Level, Modifiers, Names, Variable
from jaxlasso.outcomes import Outcome

TOO_MANY_MISSING = (
    'Leave those columns out, or impute them (see `jl.pool`). Or pass `missing="indicator"` to '
    'keep rows that lack a covariate, and `missing="censor"` for those that lack the outcome. '
    "Rows outside a survey's subsample need a weight of 0."
)
MAY_LACK = {"indicator": "covariates", "censor": "outcome"}


class Roles(NamedTuple):
    """The variables that a causal study gives a role."""

    outcome: AnyOutcome
    treatment: Variable
    by: Modifiers = None
    weights: Variable | None = None
    strata: Variable | None = None
    cluster: Variable | None = None
    replicates: ReplicateWeights | None = None


class StudyRows(NamedTuple):
    """All that a study knows of its rows, but for the covariates."""

    rows: pd.Index
    outcome: Outcome
    responses: list[Floats]  # that stand for the outcome in least squares
    treatment_name: str
    treatment: Indicator
    weights: Floats  # with mean 1
    clusters: Clusters | None
    replicates: Replicates | None
    subgroups: dict[tuple[str, str], Flags]  # by modifier and level

    @property
    def kind(self) -> Kind:
        """The outcome's kind."""
        return KINDS[self.outcome.glm.family]

    @property
    def groups(self) -> Flags:
        """Indicators of everybody, then of each subgroup."""
        return np.array([np.ones(len(self.rows), bool), *self.subgroups.values()])

    @property
    def observed_weights(self) -> Floats:
        """The weights, but zero where the outcome is missing."""
        return self.weights * ~np.isnan(self.outcome.values)

    def check_arms(self, among: Flags | bool = True) -> list[str]:
        """Refuse, or warn of, an arm that is too small: overall, or in a subgroup."""
        groups = {f" and `{by}` is {level}": rows for (by, level), rows in self.subgroups.items()}
        counted, warnings = among & ~np.isnan(self.outcome.values), []
        for group, members in ({"": counted} | groups).items():
            for code, level in enumerate(self.treatment.labels):
                arm = f"`{self.treatment_name}` is {level}{group}"
                rows = counted & members & (self.treatment.values == code)
                warnings += check_rows(arm, self.weights[rows])
                if self.clusters is not None:
                    warnings += check_clusters(arm, self.clusters.of_row[rows])
                warnings += self.kind.check_arm(self.outcome, rows, arm)
        return warnings


@dataclass(frozen=True)
class Design:
    """The rows that a study uses, as numbers, with what is needed to report on them."""

    sample: StudyRows
    variables: pd.DataFrame  # the columns that the covariates use, cleaned
    codes: tuple[str, ...]  # those that hold numbers, but stand for levels
    filled: tuple[str, ...]  # those whose gaps the user's formula deals with
    blocks: list[Block]
    given_terms: list[str]  # before any search adds to the blocks
    forced: list[str]
    basis: Basis
    counts: dict[str, int]
    warnings: list[str]
    notes: list[str]  # what deserves no warning


def build_design(
    data: Data,
    roles: Roles,
    covariates: Names,
    force: Names = None,
    treated: Level | None = None,
    event: Level | None = None,
    missing: Collection[str] = (),
    target_arms: Collection[int] = (0, 1),
    selects: bool = False,
    lonely: Lonely = "error",
) -> Design:
    """Check a table and encode it; raise ValueError, naming the column, if it cannot be used.

    ``target_arms`` are those whose positivity is checked. A method that ``selects`` terms
    may be given more columns than one regression could fit.
    """
    read, candidates = _read_variables(as_table(data), roles, covariates)
    columns, logged = read.columns, ["outcome"] if isinstance(roles.outcome, Log) else []
    may_lack = [MAY_LACK[choice] for choice in missing if choice != "drop"]
    selection = read.select_rows([candidates], TOO_MANY_MISSING, may_lack, logged)
    used, rows, weights, counts, warnings, notes = selection
    strata, cluster = columns.get("strata"), columns.get("cluster")
    modifiers = [column for role, column in columns.items() if role.startswith("by")]
    clusters = replicates = None
    if strata is not None or cluster is not None:
        clusters = number_clusters(strata, cluster, used, lonely)
    if roles.replicates is not None:
        replicates = read_replicates(roles.replicates, read.table, columns["weights"], used)
    treatment = code_treatment(columns["treatment"][used], treated)
    outcome = as_record(roles.outcome)._code(read.of_outcome(selection, event))
    sample = StudyRows(
        rows=rows,
        treatment_name=str(columns["treatment"].name),
        treatment=treatment,
        outcome=outcome,
        responses=KINDS[outcome.glm.family].responses(outcome, treatment.values, weights),
        weights=weights,
        clusters=clusters,
        replicates=replicates,
        subgroups=split([by[used] for by in modifiers]),
    )
    if "indicator" in missing:
        candidates = with_missing_levels(candidates)
    blocks = (
        with_indicators(candidates, used) if "indicator" in missing else candidates.blocks(used)
    )
    variables, codes = candidates.frame[used], candidates.codes
    forced = forced_terms(force, {block.name: block.variables for block in blocks})
    for by in modifiers:
        blocks, modifier = with_modifier(by[used], blocks)
        forced, codes = [*forced, modifier], (*codes, str(by.name))
        variables = variables.copy()
        variables[str(by.name)] = by
    marks = {indicator_name(v) for block in blocks if block.name in forced for v in block.variables}
    forced = [block.name for block in blocks if block.name in {*forced, *marks}]

    warnings += sample.check_arms()
    _check_terms(blocks, forced if selects else None, outcome)
    for values in outcome.recorded:
        leakage.refuse_transformations(values, variables)
    warnings += check_overlap(sample.treatment, blocks, target_arms)
    basis, observed = build_basis(blocks, forced, weights), sample.observed_weights > 0
    if len(basis.owners) <= fittable(int(observed.sum())):
        among = slice(None) if observed.all() else observed
        for values in outcome.recorded:
            leakage.refuse_sums(values[among], basis.matrix[among], basis.owners)
    filled, terms = candidates.filled, [block.name for block in blocks]
    return Design(
        sample, variables, codes, filled, blocks, terms, forced, basis, counts, warnings, notes
    )


def _read_variables(
    table: Table, roles: Roles, covariates: Names
) -> tuple[RoleColumns, Covariates]:
    main = as_record(roles.outcome)._roles() | {"treatment": roles.treatment}
    outcome = main["outcome"]
    survey = {role: getattr(roles, role) for role in ("weights", "strata", "cluster")}
    survey = {role: given for role, given in survey.items() if given is not None}
    read = read_roles(table, main | modifier_roles(table, roles.by) | survey)
    first_roles: dict[Hashable, str] = {}
    for role, column in read.columns.items():
        if (first := first_roles.setdefault(column.name, role)) != role and first in main:
            raise ValueError(f"`{column.name}` is both the {first} and the {role}.")
    if covariates is None:
        if is_name(outcome):
            raise ValueError(
                "List the `covariates`. Adjusting for every column would take in identifiers, "
                "and variables measured after the treatment."
            )
        taken = {read.columns[role].name for role in main | survey}
        if roles.replicates is not None:
            taken |= {*map(str, roles.replicates.names)}
        covariates = other_columns(read.table, outcome, taken)
    return read, read_covariates(read.table, covariates, {role: read.given[role] for role in main})


def _check_terms(blocks: list[Block], forced: list[str] | None, outcome: Outcome) -> None:
    """Refuse too many columns, and copies of the outcome; with no ``forced``, all are fitted."""
    observed = ~np.isnan(outcome.values)
    fitted, remedy = blocks, "Use fewer covariates, or `oal` or `bayesian_oal`, which screen them."
    if forced is not None:
        widest = max(blocks, key=lambda block: len(block.model.names))
        fitted = [block for block in blocks if block.name in forced or block is widest]
        remedy = "That counts the forced terms and the widest. Force fewer, or merge levels."
    check_width(blocks, fitted, int(observed.sum()), remedy)
    matrix = join_columns(block.model.values.compress(observed, axis=0) for block in blocks)
    matrix -= matrix.mean(axis=0)
    names = [block.name for block in blocks for _ in block.model.names]
    for values in outcome.recorded:
        leakage.refuse_copies(values[observed], matrix, names)
