"""Nonlinear confounding: adding curves and interactions to the terms, or warning of the need."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxlasso.data.causal.basis import build_basis
from jaxlasso.data.causal.design import Design
from jaxlasso.data.causal.overlap import check_overlap
from jaxlasso.data.columns import listing
from jaxlasso.data.covariates import Block, Columns, unused
from jaxlasso.methods.causal.flexible.curvature import find_curvature
from jaxlasso.methods.causal.flexible.search import Feature, OutcomeRegression, search
from jaxlasso.results.causal.balance import Weighting

MOST_ROWS = 100_000
MOST_CHECKED = 100
CLEAR_IMBALANCE = 3  # standard errors


def expand(design: Design, target_arms: Collection[int], columns: Any = slice(None)) -> Design:
    """Add what predicts the outcome beyond these ``columns`` of the basis.

    A variable's curves join its own term. Each pair's products make one term.
    """
    owners = _owners(design)
    features = {
        block.name: [
            Feature(name, block.variables, (values.__getitem__,))
            for name, values in zip(block.shown.names, block.shown.values.T, strict=True)
        ]
        for block in owners.values()
    }
    parents = [feature for own in features.values() for feature in own]
    numbers = [own[0] for own in features.values() if len(own) == 1]
    additions = defaultdict(list)
    # Unweighted, since the search's tests take the rows to have equal variances.
    regression = _regression(design, columns)
    regression = regression._replace(weights=np.ones(len(regression.rows)))
    for feature in search(regression, parents, numbers):
        additions[tuple(sorted(feature.variables))].append(feature)
    if not additions:
        return design

    blocks, nothing = {block.factors: block for block in design.blocks}, _columns(design, [])
    changed, new_columns = dict[str, int](), list[Block]()
    for variables, added in sorted(additions.items()):
        factors = frozenset().union(*(owners[variable].factors for variable in variables))
        name = ":".join(owners[variable].name for variable in variables)
        name = unused(name, [block.name for block in blocks.values()])
        block = blocks.get(factors, Block(name, nothing, nothing, frozenset(variables), factors))
        new = _columns(design, added)
        model, shown = _join(block.model, new), _join(block.shown, new)
        new_columns.append(block._replace(shown=new))
        blocks[factors] = block._replace(model=model, shown=shown)
        changed[block.name] = len(variables)
    expanded = list(blocks.values())
    basis = build_basis(expanded, design.forced, design.sample.weights)
    warnings = design.warnings + check_overlap(design.sample.treatment, new_columns, target_arms)
    notes = [*design.notes, _describe(changed)]
    return replace(design, blocks=expanded, basis=basis, warnings=warnings, notes=notes)


def curvature_warnings(
    design: Design, weighting: Weighting, terms: pd.DataFrame, std_error: float
) -> list[str]:
    """Warn if squares or products predict the outcome, and their imbalance would move the estimate.

    ``std_error`` is that of the difference of the arms' means, in the standardised outcome.
    """
    owner = design.basis.owners
    kept, scores = (terms[name].reindex(owner).to_numpy() for name in ("in_sample", "score"))
    regression = _regression(design, np.r_[True, kept > 0])
    if len(weighting.arms) == 1:  # the ATT and ATC predict the other arm's outcomes only
        own = regression.treated == weighting.arms[0]
        regression = regression._replace(weights=regression.weights * np.where(own, 1e-6, 1))
    checked = np.argsort(-scores, kind="stable")[:MOST_CHECKED]
    arms = weighting.after[regression.rows] * regression.arms
    if not (len(checked) and arms.any(axis=1).all()):
        return []
    contrast = np.diff(arms / arms.sum(axis=1, keepdims=True), axis=0)[0]
    columns = design.basis.matrix[np.ix_(regression.rows, 1 + checked)]
    found = find_curvature(regression, columns, contrast)
    if found is None or abs(found.bias) < max(CLEAR_IMBALANCE * found.noise, std_error / 2):
        return []
    first, second = sorted(owner[checked[place]] for place in found.pair)
    shape = f"a curve in `{first}`" if first == second else f"`{first}` times `{second}`"
    return [
        f"Nonlinear confounding: {shape} predicts the outcome, and the weights leave it "
        f"unbalanced. The estimate may be off by {abs(found.bias) / std_error:.1f} standard errors "
        "or more. Add such terms to `covariates`, or leave `flexible=True` to find them."
    ]


def _regression(design: Design, columns: Any) -> OutcomeRegression:
    """Take the rows with an outcome: all, or of very many a sample that spares the smaller arm."""
    sample, rng = design.sample, np.random.default_rng(0)
    treated, weights = sample.treatment.values, sample.observed_weights
    arms = [np.flatnonzero((weights > 0) & (treated == arm)) for arm in (0, 1)]
    most = max(MOST_ROWS // 2, MOST_ROWS - min(map(len, arms)))
    rows = np.concatenate([rng.choice(arm, min(len(arm), most), replace=False) for arm in arms])
    rows.sort()
    matrix, outcome = design.basis.matrix[rows][:, columns], sample.outcome.values[rows]
    clusters = None if sample.clusters is None else sample.clusters.of_row[rows]
    glm, time = sample.outcome.glm, sample.outcome.time
    arrays = rows, matrix, treated[rows], outcome, weights[rows]
    return OutcomeRegression(*arrays, glm, clusters, None if time is None else time[rows])


def _owners(design: Design) -> dict[str, Block]:
    """Choose each variable's plainest term."""
    usable = (block for block in design.blocks if block.name in design.basis.terms)
    own = [block for block in usable if len(block.variables) == len(block.factors) == 1]
    own.sort(key=lambda block: (len(block.name), block.name), reverse=True)
    return {min(block.variables): block for block in own}


def _columns(design: Design, features: list[Feature]) -> Columns:
    values = np.array([feature.at(slice(None)) for feature in features])
    shape = len(features), len(design.sample.rows)
    taken = [name for block in design.blocks for name in block.shown.names]
    return Columns([unused(feature.name, taken) for feature in features], values.reshape(shape).T)


def _join(first: Columns, second: Columns) -> Columns:
    return Columns(first.names + second.names, np.hstack([first.values, second.values]))


def _describe(changed: dict[str, int]) -> str:
    """List the terms that gained columns, given the number of variables in each."""
    names = {
        kind: listing([f"`{name}`" for name, count in changed.items() if count == size])
        for size, kind in enumerate(["curves or categories in", "the interactions"], 1)
    }
    added = "; and ".join(f"{kind} {listed}" for kind, listed in names.items() if listed)
    return f"`flexible` added {added}."
