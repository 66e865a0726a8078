"""What each term did in a fit, and how far its imbalance could move the estimate."""

import math

import numpy as np
import pandas as pd

from jaxlasso.arrays import Flags, Floats, triangle
from jaxlasso.data.causal.design import Design
from jaxlasso.methods.causal.replicates import CausalFit
from jaxlasso.results.causal.balance import STAGES, Weighting


def describe_terms(
    design: Design, fit: CausalFit, inclusion: Floats, weighting: Weighting, std_error: float
) -> pd.DataFrame:
    """Describe every term, in the user's order; those left out of the basis are NaN.

    ``std_error`` is that of the difference of the arms' means, in the standardised outcome.
    """
    model, weights, sizes = fit.model, design.sample.weights, design.basis.sizes
    size = weights.sum() * design.sample.observed_weights.sum() / (weights @ weights)
    starts, passed = np.cumsum(sizes) - sizes, np.isfinite(np.asarray(model.penalty))
    slopes = _outcome_slopes(design, np.repeat(passed, sizes))
    before, after = np.add.reduceat(slopes * _gaps(design, weighting) / std_error, starts, axis=1)
    modelled = np.zeros(sum(sizes)) if model.outcome is None else model.outcome[0, : sum(sizes)]
    columns = {
        "in_sample": model.kept,
        "in_outcome_model": np.logical_or.reduceat(modelled != 0, starts),
        "strength": model.strengths,
        "penalty": model.penalty,
        "inclusion": inclusion,
        "bias_before": before,
        "bias_after": after,
    }
    values = {name: np.asarray(column, float)[1:] for name, column in columns.items()}
    table = pd.DataFrame(values, list(design.basis.terms))
    table.loc[~passed[1:], ["strength", "penalty"]] = np.nan  # screened out
    table["score"] = np.sqrt(size) * table["strength"]
    return table.reindex([block.name for block in design.blocks])


def term_differences(design: Design, balance: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """Give each term one SMD: a variable's own from the baseline table, or its worst column's."""
    owners, variables = balance["term"].tolist(), baseline.index.get_level_values("variable")
    plain = {
        block.name: name
        for block in design.blocks
        for name in block.variables
        if block.name in (name, f"C({name})") and name in design.variables
    }
    columns = {}
    for stage in STAGES:
        worst, own = dict[str, float](), dict[str, float]()
        for term, smd in zip(owners, balance[stage].tolist(), strict=True):
            if abs(smd) >= abs(worst.get(term, 0)):  # never true of NaN
                worst[term] = smd
        for name, smd in zip(variables, baseline[stage, "SMD", "value"].tolist(), strict=True):
            if not math.isnan(smd):
                own.setdefault(name, smd)  # a later row is that of its missing values
        of_variables = {term: own[name] for term, name in plain.items() if name in own}
        columns[f"smd_{stage}"] = worst | of_variables
    return pd.DataFrame(columns, [block.name for block in design.blocks], dtype=float)


def _outcome_slopes(design: Design, fitted: Flags) -> Floats:
    """Regress the outcome on the treatment and the ``fitted`` columns, then on each of the rest."""
    matrix, sample = design.basis.matrix, design.sample
    weights, outcome = sample.observed_weights, np.nan_to_num(sample.responses[0])
    regressors, treated = matrix if fitted.all() else matrix[:, fitted], sample.treatment.values
    r_factor = triangle(regressors, treated, outcome, weights=weights)
    coef = np.linalg.lstsq(r_factor[:, :-1], r_factor[:, -1], rcond=1e-7)[0]
    residual = outcome - regressors @ coef[:-1] - coef[-1] * treated
    slopes = (weights * residual) @ matrix / weights.sum()
    slopes[fitted] = coef[:-1]
    return slopes


def _gaps(design: Design, weighting: Weighting) -> Floats:
    """Give each column's mean among the treated less that among the controls, at each stage."""
    arms = weighting.treated == np.arange(2)[:, None]
    weights = np.stack([weighting.before, weighting.after])[:, None] * arms
    shares = weights / weights.sum(axis=2, keepdims=True)
    return (shares[:, 1] - shares[:, 0]) @ design.basis.matrix
