"""Judging a fit's weights: balance, the baseline table, follow-up and subgroups."""

from typing import Any

import numpy as np
import pandas as pd

from jaxlasso.api.causal.overlap import CLEAR_SCORE, LARGE_DIFFERENCE
from jaxlasso.arrays import Floats, effective_size, join_columns
from jaxlasso.data.causal.design import Design, StudyRows
from jaxlasso.data.causal.missing import MISSING
from jaxlasso.data.covariates import Block
from jaxlasso.data.levels import label
from jaxlasso.hazards import jumps
from jaxlasso.methods.causal.effect import FinalWeights
from jaxlasso.results.causal.balance import Weighting, balance_table, moments
from jaxlasso.results.causal.baseline import Characteristic, describe

CLEAR_IMBALANCE = 3.5  # standard errors
LEAST_FOLLOW_UP = 0.01  # as for a propensity

Shown = tuple[Floats, pd.MultiIndex]  # columns, and the name and term of each


def balance_tables(design: Design, shown: Shown, weighting: Weighting) -> list[pd.DataFrame]:
    """Tabulate the terms' balance overall, and then in each subgroup."""
    values, index = shown
    groups: list[Any] = [slice(None), *design.sample.subgroups.values()]
    return [balance_table(values[rows], index, weighting.among(rows)) for rows in groups]


def baseline(design: Design, weighting: Weighting) -> pd.DataFrame:
    """Describe the user's own variables, not the terms made from them."""
    variables = []
    for name, column in design.variables.items():
        values, gaps = column.to_numpy(), pd.isna(column.array)
        is_factor = column.dtype != float or name in design.codes
        if is_factor or _is_binary(values[~gaps]):
            codes, found = pd.factorize(column, sort=True)
            levels = [*map(label, found)]
            if is_factor and gaps.any():  # one more level, as in the models
                codes, levels = np.where(gaps, len(levels), codes), [*levels, MISSING]
            indicators = np.where(codes[:, None] < 0, np.nan, codes[:, None] == range(len(levels)))
            variables.append(Characteristic(str(name), levels, indicators))
        else:
            variables.append(Characteristic(str(name), [""], values[:, None]))
        if gaps.any() and not is_factor:
            variables.append(Characteristic(str(name), [MISSING], gaps[:, None].astype(float)))
    return describe(variables, weighting)


def follow_up_warnings(
    design: Design, shown: Shown, weighting: Weighting, scores: pd.Series
) -> list[str]:
    """Warn if censoring weights leave the observed rows unlike all rows, weighted as ``before``."""
    if not np.isnan(design.sample.outcome.values).any():
        return []
    values, index = shown
    _, mean, variance = moments(values, weighting)
    sd = np.sqrt(np.where(variance[0] > 1e-12 * mean[0] ** 2, variance[0], np.inf))
    drift = np.abs(mean[1] - mean[0]) / sd
    # A level with no outcome at all cannot show that it predicts it.
    lost = variance[1] < 1e-9 * variance[0]
    predictive = scores[index.get_level_values("term")].to_numpy() > CLEAR_SCORE
    faulty = (lost & (drift > 0.1)) | (predictive & (drift > LARGE_DIFFERENCE))
    if not faulty.any():
        return []
    name = index[np.where(faulty, drift, 0).max(axis=0).argmax()][0]
    return [
        f"Poor follow-up: even when weighted, the rows with an outcome differ from the others in "
        f"`{name}`. The effect is extrapolated, and the interval may miss. Restrict the study to "
        "people who could have been followed."
    ]


def censoring_warnings(sample: StudyRows, final: FinalWeights) -> list[str]:
    """Warn if many rows had almost no chance of being followed to the horizon."""
    if sample.outcome.follow_up is None or final.censoring is None:
        return []
    period, time, competing, _ = sample.outcome.follow_up
    had_event = sample.outcome.values + (0 if competing is None else competing) > 0
    censored = (time < period.horizon) & ~had_event
    relative, hazard = np.exp(final.censoring - final.censoring.max()), np.zeros(len(time))
    for arm in (sample.treatment.values == 0, sample.treatment.values == 1):
        weights = sample.weights * arm
        baseline = jumps(time, weights * censored, weights * relative).sum()
        hazard[arm] = baseline * relative[arm]
    share = np.mean(np.exp(-hazard[~final.trimmed]) < LEAST_FOLLOW_UP)
    if share <= 0.05:
        return []
    return [
        f"Poor follow-up: {share:.0%} of rows had a chance below {LEAST_FOLLOW_UP:.0%} of staying "
        "uncensored until the `horizon`. Their risk is extrapolated, and the interval may miss. "
        "Choose an earlier one, or restrict the study to people who could be followed so long."
    ]


def subgroup_warnings(
    sample: StudyRows, weighting: Weighting, balance: list[pd.DataFrame]
) -> list[str]:
    """Warn of a column that goes with the treatment in one way here, and in another overall."""
    for ((by, level), rows), table in zip(sample.subgroups.items(), balance[1:], strict=True):
        sizes = [effective_size(weighting.after[rows & (weighting.treated == a)]) for a in (0, 1)]
        chance = CLEAR_IMBALANCE * np.sqrt(np.reciprocal(sizes).sum())
        excess = (table["after"] - balance[0]["after"]).abs().dropna()
        if (excess > max(LARGE_DIFFERENCE, chance)).any():
            name = str(excess.idxmax())
            return [
                f"Where `{by}` is {level}, the standardised difference in `{name}` is "
                f"{table['after'][name]:.2f} after weighting, so that subgroup's effect may be "
                f"biased. Add their interaction to `covariates`, and `force` it."
            ]
    return []


def shown_columns(design: Design) -> Shown:
    """Line up the columns whose balance is judged, without the values that were filled in."""
    gaps = design.variables.drop(columns=list(design.filled)).isna()
    gaps = gaps.loc[:, gaps.any()]
    values = join_columns(_as_observed(block, gaps) for block in design.blocks)
    labels = [(name, block.name) for block in design.blocks for name in block.shown.names]
    return values, pd.MultiIndex.from_tuples(labels, names=[None, "term"])


def _as_observed(block: Block, gaps: pd.DataFrame) -> Floats:
    """Blank the values that were filled in."""
    if block.variables.isdisjoint(gaps.columns):
        return block.shown.values
    filled = gaps[gaps.columns.intersection(list(block.variables))].any(axis=1).to_numpy()
    return np.where(filled[:, None], np.nan, block.shown.values)


def _is_binary(values: Floats) -> bool:
    return len(values) > 0 and bool(((values == values.min()) | (values == values.max())).all())
