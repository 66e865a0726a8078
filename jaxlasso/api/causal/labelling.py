"""Putting a method's findings back in the user's names and units."""

from itertools import compress

import numpy as np
import pandas as pd

from jaxlasso.api.causal import account, diagnosis
from jaxlasso.api.causal.arm_means import resample
from jaxlasso.api.causal.crude import compare_crudely, count_rows
from jaxlasso.api.causal.flexible import curvature_warnings
from jaxlasso.api.causal.overlap import (
    extreme_warnings,
    imbalance_warnings,
    leading_term,
    refuse_separation,
)
from jaxlasso.api.causal.preparation import Prepared
from jaxlasso.api.causal.request import Request
from jaxlasso.api.causal.terms import describe_terms, term_differences
from jaxlasso.api.causal.unselected import without_selection
from jaxlasso.arrays import Flags
from jaxlasso.data.causal.design import Design, StudyRows
from jaxlasso.glms import LOGISTIC
from jaxlasso.methods.causal.effect import FinalWeights
from jaxlasso.methods.causal.replicates import CausalFit
from jaxlasso.results.causal.balance import Weighting
from jaxlasso.results.causal.effect import Effect
from jaxlasso.results.causal.labels import Labels
from jaxlasso.results.causal.scales import OnScale
from jaxlasso.results.chains import mixing_warnings, posterior_table
from jaxlasso.tuning import EXPONENTS

MIXING_REMEDY = "They are the propensity model's, and give `coef` and `weights`. Raise `sweeps`."


def label(
    function: str,
    request: Request,
    labels: Labels,
    prepared: Prepared,
    fit: CausalFit,
    final: FinalWeights,
) -> Effect:
    """Build the result; raise ValueError if it would mean nothing."""
    design, study, index = prepared
    sample, model, population = design.sample, fit.model, request.population()
    weights, trimmed = final.weights, final.trimmed
    (rows, columns), members, index_share = design.basis.matrix.shape, [], 0.0
    logit = fit.logit[:rows]
    if index is not None:
        members = [*compress(design.basis.terms, index.members[1:])]
        is_drawn = request.refit is not False and sample.replicates is None
        index_share = index.share if is_drawn else float(np.round(index.share))
        # An index of more columns than rows may separate the arms by chance alone.
        logit = logit - model.coef[columns] * (design.basis.matrix @ index.slopes)
        fit = fit.with_index_expanded(index.slopes)
    fit = fit.unpadded(rows, columns, 1 + len(design.basis.terms))
    refuse_separation(sample.treatment, logit, leading_term(design, fit))
    warnings = [*design.warnings, *_check_trimmed(sample, trimmed)]
    scales, curves, inclusion, controlled = resample(design, fit, request, weights)
    plainest = next(own for own in scales.values() if isinstance(own, OnScale))
    std_error = plainest.estimates.difference.std_error[0]

    treated = sample.treatment.values == 1
    weighting = Weighting(treated, sample.weights, weights, population.arms)
    terms = describe_terms(design, fit, inclusion, weighting, std_error)
    coef, posterior = _coefficients(design, fit)
    shown = diagnosis.shown_columns(design)
    balance = diagnosis.balance_tables(design, shown, weighting)
    uncensored = weighting._replace(before=final.uncensored)
    extremes = extreme_warnings(design, fit, final, population.arms)
    warnings += extremes or imbalance_warnings(balance[0], terms)
    warnings += diagnosis.follow_up_warnings(design, shown, uncensored, terms["score"])
    warnings += diagnosis.censoring_warnings(sample, final)
    del shown  # as large as the table
    warnings += diagnosis.subgroup_warnings(sample, weighting, balance)
    warnings += [] if posterior is None else mixing_warnings(posterior, MIXING_REMEDY)
    if not request.flexible:
        warnings += curvature_warnings(design, weighting, terms, std_error)
    baseline, shares = diagnosis.baseline(design, weighting), terms.pop("inclusion").dropna()
    return Effect(
        estimator=request.estimator,
        estimand=request.estimand,
        population=population.name,
        scale=request.scale,
        outcome=sample.outcome.name,
        treatment=sample.treatment_name,
        arms=sample.treatment.labels,
        survey=account.of_survey(sample),
        trim=request.bounds(),
        forced=shares.index.intersection(design.forced).tolist(),
        inclusion=shares,
        indexed=members if index_share else [],
        index_share=index_share,
        coef=coef,
        propensity=pd.Series(LOGISTIC.mean(fit.logit), sample.rows, name="propensity"),
        weights=pd.Series(weights, sample.rows, name="weight"),
        sampling_weights=pd.Series(sample.weights, sample.rows, name="sampling weight"),
        treated=pd.Series(treated, sample.rows, name="treated"),
        trimmed=pd.Series(trimmed, sample.rows, name="trimmed"),
        posterior=posterior,
        wamd=None if model.wamd is None else pd.Series(model.wamd, EXPONENTS, name="wamd"),
        counts=account.of_rows(design, trimmed),
        settings=request.settings(sample),
        _procedure=account.of_procedure(function, request, prepared, final, controlled),
        _labels=labels,
        _event=sample.outcome.event,
        _quantity=sample.outcome.quantity,
        _period=sample.outcome.period,
        _curves=curves,
        _scales=scales,
        _crude=compare_crudely(sample, study, request.scale),
        _unselected=None if function == "ipw" else without_selection(design, request.estimation()),
        _cells=count_rows(sample),
        _warnings=warnings,
        _remarks=account.notes(design, final),
        _terms=terms.join(term_differences(design, balance[0], baseline)),
        _given_terms=design.given_terms,
        _balance=balance,
        _baseline=baseline,
    )


def _check_trimmed(sample: StudyRows, trimmed: Flags) -> list[str]:
    if not trimmed.any():
        return []
    try:
        warnings = sample.check_arms(~trimmed)
    except ValueError as error:
        raise ValueError(f"After trimming, {error} Widen `trim`.") from None
    before = sample.check_arms()
    return [f"After trimming, {warning}" for warning in warnings if warning not in before]


def _coefficients(design: Design, fit: CausalFit) -> tuple[pd.Series, pd.DataFrame | None]:
    """Express the propensity model, and any chains, in the data's units."""
    to_data = design.basis.to_data_units
    names = np.array(["Intercept", *(n for block in design.blocks for n in block.model.names)])
    coef = pd.Series(fit.model.coef @ to_data, names.tolist(), name="coef")
    coef = coef[abs(to_data).sum(axis=0) > 0]
    if fit.chains is None:
        return coef, None
    columns, positions = fit.chains
    sampled = abs(to_data[columns]).sum(axis=0) > 0
    chains = positions @ to_data[columns][:, sampled].toarray()
    return coef, posterior_table(chains, names[sampled].tolist())
