"""Judging the overlap between the arms, once the propensity is fitted."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.data.causal.design import Design
from jaxlasso.data.levels import Indicator
from jaxlasso.methods.causal.effect import FinalWeights
from jaxlasso.methods.causal.replicates import CausalFit
from jaxlasso.results.causal.balance import NOTABLE_DIFFERENCE

CLEAR_SCORE = 3
EXTREME_LOGIT = 4.6  # a propensity of 0.01 or 0.99
LARGE_DIFFERENCE = 0.25
MOST_NAMED = 5
REMEDY = (
    'Restrict the study to people who could have had either treatment: by `estimand="overlap"`, '
    "by `trim=`, or by filtering the rows."
)


def extreme_warnings(
    design: Design, fit: CausalFit, final: FinalWeights, target_arms: Collection[int]
) -> list[str]:
    """Warn of extreme propensities, and of heavy rows."""
    treated, kept, leading = (
        design.sample.treatment.values,
        ~final.trimmed,
        leading_term(design, fit),
    )
    extreme = _check_propensities(treated[kept], fit.logit[kept], target_arms, leading)
    return extreme + _check_weights(treated, pd.Series(final.uncapped, design.sample.rows))


def imbalance_warnings(balance: pd.DataFrame, terms: pd.DataFrame) -> list[str]:
    """Warn of clear predictors that weighting leaves unbalanced, from the most biasing down."""
    worst = balance["after"].abs().groupby(balance["term"].to_numpy()).max().reindex(terms.index)
    bias = terms["bias_after"].abs()
    uncorrected = (terms["in_outcome_model"] == 0) & (worst > NOTABLE_DIFFERENCE) & (bias > 1)
    faulty = (terms["score"] > CLEAR_SCORE) & (uncorrected | (worst > LARGE_DIFFERENCE))
    if not faulty.any():
        return []
    ranked = bias[faulty].nlargest(MOST_NAMED)
    first, *others = ranked.index
    finding = (
        f"`{first}` predicts the outcome, and the imbalance that weighting leaves in it could move "
        f"the estimate by {ranked[first]:.1f} standard errors"
    )
    if terms["in_outcome_model"][first]:
        finding += " if the outcome model is wrong"
    if others:
        finding += ". Next come " + ", ".join(f"`{name}` ({ranked[name]:.1f})" for name in others)
    return [f"Poor overlap: {finding}. {REMEDY}"]


def leading_term(design: Design, fit: CausalFit) -> str:
    """Name the term that drives the propensity most."""
    terms = design.basis.owners
    squares = pd.Series(np.square(fit.model.coef[1:]), terms).groupby(level=0).sum()
    return str(squares.idxmax()) if terms else ""


def refuse_separation(arms: Indicator, logit: Floats, leading: str) -> None:
    """Refuse a fit that separates the arms. ``leading`` names the term that drives it most."""
    if logit[arms.values == 0].max() < 0 < logit[arms.values == 1].min():
        raise ValueError(
            f"Together the covariates, chiefly `{leading}`, separate the arms completely, so no "
            "rows can be compared. Remove those that do not confound."
        )


def _check_propensities(
    treated: Floats, logit: Floats, target_arms: Collection[int], leading: str
) -> list[str]:
    """Warn if many of the target's rows had almost no chance of the other arm."""
    in_target = np.isin(treated, list(target_arms))
    extreme = sum((2 * arm - 1) * logit[in_target] > EXTREME_LOGIT for arm in target_arms)
    share = np.sum(extreme) / max(int(in_target.sum()), 1)
    if share <= 0.05:
        return []
    return [
        f"Poor overlap: {share:.0%} of rows have a propensity beyond 0.01 or 0.99, chiefly through "
        f"`{leading}`. The effect there is extrapolated, and the interval may miss. {REMEDY}"
    ]


def _check_weights(treated: Floats, weights: pd.Series) -> list[str]:
    """Warn of a row that dominates its arm."""
    return [
        f"Poor overlap: row {arm.idxmax()} carries {share:.0%} of its arm's weight. Check its "
        f"values. {REMEDY}"
        for arm in (weights[treated == 1], weights[treated == 0])
        if (share := arm.max() / arm.sum()) > max(0.2, 10 / (arm > 0).sum())
    ]
