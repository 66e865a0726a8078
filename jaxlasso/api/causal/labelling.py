"""Putting a method's findings back in the user's names and units."""

from itertools import compress

import numpy as np
import pandas as pd

from jaxlasso.api.causal import diagnosis
from jaxlasso.api.causal.arm_means import resample
from jaxlasso.api.causal.flexible import curvature_warnings
from jaxlasso.api.causal.overlap import leading_term, overlap_warnings, refuse_separation
from jaxlasso.api.causal.request import Request
from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.causal.design import Design, StudyRows
from jaxlasso.glms import LOGISTIC
from jaxlasso.methods.causal.effect import FinalWeights
from jaxlasso.methods.causal.index import Index
from jaxlasso.methods.causal.replicates import CausalFit
from jaxlasso.results.causal.balance import Weighting
from jaxlasso.results.causal.effect import Effect
from jaxlasso.results.causal.findings import CENSORED
from jaxlasso.results.chains import mixing_warnings, posterior_table
from jaxlasso.tuning import EXPONENTS

MIXING_REMEDY = "They are the propensity model's, and give `coef` and `weights`. Raise `sweeps`."


def label(
    title: str,
    request: Request,
    design: Design,
    index: Index | None,
    fit: CausalFit,
    final: FinalWeights,
) -> tuple[Effect, list[str]]:
    """Build the result, and list its warnings; raise ValueError if it would mean nothing."""
    sample, model, population = design.sample, fit.model, request.population()
    weights, trimmed = final.weights, final.trimmed
    (rows, columns), members, index_share = design.basis.matrix.shape, [], 0.0
    logit = fit.logit[:rows]
    if index is not None:
        members = [*compress(design.basis.terms, index.members[1:])]
        index_share = float(np.round(index.share)) if request.refit is False else index.share
        # An index of more columns than rows may separate the arms by chance alone.
        logit = logit - model.coef[columns] * (design.basis.matrix @ index.slopes)
        fit = fit.with_index_expanded(index.slopes)
    fit = fit.unpadded(rows, columns, 1 + len(design.basis.terms))
    refuse_separation(sample.treatment, logit, leading_term(design, fit))
    warnings = [*design.warnings, *_check_trimmed(sample, trimmed)]
    estimates, inclusion, failed, failures = resample(design, fit, request, weights)
    warnings += failures

    terms = _terms(design, fit, inclusion)
    fitted, scores = terms[terms["inclusion"].notna()], terms["score"]
    coef, posterior = _coefficients(design, fit)
    treated = sample.treatment.values == 1
    weighting = Weighting(treated, sample.weights, weights, population.arms)
    shown, uncapped = diagnosis.shown_columns(design), weighting._replace(after=final.uncapped)
    balance = diagnosis.balance_tables(design, shown, weighting)
    uncensored = weighting._replace(before=final.uncensored)
    warnings += overlap_warnings(design, fit, uncapped, trimmed, balance[0], scores)
    warnings += diagnosis.follow_up_warnings(design, shown, uncensored, scores)
    del shown  # as large as the table
    warnings += diagnosis.subgroup_warnings(sample, weighting, balance)
    warnings += [] if posterior is None else mixing_warnings(posterior, MIXING_REMEDY)
    if not request.flexible:
        std_error = estimates.difference.std_error[0]
        warnings += curvature_warnings(design, weighting, terms, std_error)
    counts = design.counts | {
        CENSORED: int(np.isnan(sample.outcome.values).sum()),
        "Trimmed, treated": int((trimmed & treated).sum()),
        "Trimmed, control": int((trimmed & ~treated).sum()),
    }
    sizes = {level: rows.sum() for level, rows in sample.subgroups.items()}
    counts_events = sample.outcome.is_risk or request.scale == "odds_ratio"
    effect = Effect(
        method=title,
        estimator=request.estimator,
        estimand=request.estimand,
        population=population.name,
        scale=request.scale,
        outcome=sample.outcome.name,
        event=sample.outcome.event if counts_events else None,
        treatment=sample.treatment_name,
        arms=sample.treatment.labels,
        survey=_describe_survey(sample),
        trim=request.bounds(),
        failed=failed,
        selected=fitted.index[fitted["kept"] > 0].tolist(),
        forced=fitted.index.intersection(design.forced).tolist(),
        inclusion=fitted["inclusion"],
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
        counts=pd.Series({step: count for step, count in counts.items() if count}, name="rows"),
        subgroup_sizes=pd.Series(sizes, name="rows", dtype=int).rename_axis(sample.by),
        settings=request.settings(),
        notes=[*warnings, *_notes(design, final)],
        _estimates=estimates,
        _terms=terms[["strength", "score", "penalty"]],
        _given_terms=design.given_terms,
        _balance=balance,
        _baseline=diagnosis.baseline(design, weighting),
    )
    return effect, warnings


def _notes(design: Design, final: FinalWeights) -> list[str]:
    notes = [*design.notes, *design.basis.notes]
    if capped := int((final.weights < final.uncapped * (1 - 1e-9)).sum()):
        largest = f"{final.uncapped.max():.1f}"
        notes += [f"Capped the weights of {capped} rows; the largest would have been {largest}."]
    return notes


def _check_trimmed(sample: StudyRows, trimmed: Flags) -> list[str]:
    if not trimmed.any():
        return []
    try:
        warnings = sample.check_arms(~trimmed)
    except ValueError as error:
        raise ValueError(f"After trimming, {error} Widen `trim`.") from None
    before = sample.check_arms()
    return [f"After trimming, {warning}" for warning in warnings if warning not in before]


def _terms(design: Design, fit: CausalFit, inclusion: Floats) -> pd.DataFrame:
    """Describe every term, in the user's order; those left out of the basis are NaN."""
    weights = design.sample.weights
    size = weights.sum() * design.sample.observed_weights.sum() / (weights @ weights)
    columns = {
        "kept": fit.model.kept,
        "strength": fit.model.strengths,
        "penalty": fit.model.penalty,
        "inclusion": inclusion,
    }
    values = {name: np.asarray(column, float)[1:] for name, column in columns.items()}
    table = pd.DataFrame(values, list(design.basis.terms))
    table.loc[np.isinf(table["penalty"]), ["strength", "penalty"]] = np.nan  # screened out
    table["score"] = np.sqrt(size) * table["strength"]
    return table.reindex([block.name for block in design.blocks])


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


def _describe_survey(sample: StudyRows) -> str:
    parts = ["sampling weights"] if np.ptp(sample.weights) else []
    if (clusters := sample.clusters) is not None:
        strata = f" in {len(clusters.sizes)} strata" if len(clusters.sizes) > 1 else ""
        degrees = clusters.degrees(np.ones(len(sample.rows), bool))
        parts += [f"{clusters.sizes.sum()} clusters{strata}", f"{degrees} degrees of freedom"]
    return "; ".join(parts)
