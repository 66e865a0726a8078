"""From a request to a linear mixed model with selected covariates, and back."""

from dataclasses import replace

import numpy as np
import pandas as pd

from jaxlasso.api.mixed.prediction import LinearPredictor
from jaxlasso.api.mixed.request import MixedRequest
from jaxlasso.api.regression.shared import as_sample
from jaxlasso.api.running import failure_warnings
from jaxlasso.arrays import Floats, triangle
from jaxlasso.core import Terms
from jaxlasso.data.mixed.subjects import Subjects, number_subjects
from jaxlasso.data.regression.design import RegressionDesign, build_regression
from jaxlasso.methods.mixed import linear
from jaxlasso.methods.mixed.linear import MAX_LASSOS, Linear, coefficient_information
from jaxlasso.methods.mixed.selection import Rule
from jaxlasso.methods.regression.unpenalised import fit_unpenalised
from jaxlasso.results.mixed.result import Mixed


def analyse(request: MixedRequest) -> tuple[Mixed, list[str]]:
    """Fit the model; also return the warnings."""
    roles = {"outcome": request.outcome, "group": request.group}
    design = build_regression(
        request.data,
        roles,
        request.covariates,
        request.force,
        family="gaussian",
        standardize=request.standardize,
    )
    subject, subjects = number_subjects(design.columns["group"])
    names = ["level", *design.encoded.names]
    if "level" in names[1:]:
        raise ValueError("`level` is the name of the intercept. Rename that covariate.")
    random = [names.index(name) for name in request.random_among(names, ["level"])]
    if len(subject) <= len(random) * len(subjects.labels):
        raise ValueError(
            f"{len(subject)} rows cannot tell the noise from {len(random)} random effects for each "
            f"of {len(subjects.labels)} subjects. Narrow `random`."
        )
    # A slope that varies between subjects has a mean, which is never penalised.
    sloped = np.searchsorted(np.cumsum(design.encoded.sizes), [j for j in random if j])
    design = replace(design, forced=design.forced | np.isin(range(len(design.forced)), sloped))
    sample = as_sample(design, request.standardize)
    fit_unpenalised(sample, sample.free).required("Take it out of `force` or `random`.")
    if request.penalty == 0:
        fit_unpenalised(sample, sample.ranks > 0).required("Give a positive `penalty`.")

    ones, correlated = np.ones(len(subject)), request.covariance == "full"
    raw = np.column_stack([design.encoded.values[:, j - 1] if j else ones for j in random])
    to_raw = _conditioning(raw, [names[j] for j in random], correlated)
    factor = np.sqrt(sample.ranks) * (1 if sample.units is None else sample.units)
    factor = np.where(sample.ranks > 0, np.where(sample.free, 0, factor), np.inf)
    rule = Rule(Terms.of_sizes(sample.sizes), factor, request.penalty_choice(design.outcome.unit))
    counts = 1.0 * np.bincount(subject)
    model = Linear(
        sample.matrix, raw @ to_raw, sample.response, subject, counts, np.bool_(correlated), rule
    )
    return _label(request, design, subjects, model, random, design.outcome.unit * to_raw)


def _conditioning(columns: Floats, names: list[str], correlated: bool) -> Floats:
    """Find a map to columns of unit size, and orthogonal too if the covariance may change so."""
    factor = triangle(columns, weights=np.full(len(columns), 1 / len(columns)))
    sizes = np.linalg.norm(factor, axis=0)
    if (redundant := np.abs(np.diagonal(factor)) <= 1e-9 * sizes).any():
        name = names[redundant.argmax()]
        raise ValueError(f"`{name}` is constant or redundant. Take it out of `random`.")
    return np.linalg.inv(factor) if correlated else np.diag(1 / sizes)


def _label(
    request: MixedRequest,
    design: RegressionDesign,
    subjects: Subjects,
    model: Linear,
    random: list[int],
    to_raw: Floats,
) -> tuple[Mixed, list[str]]:
    found, replicates = linear.fit(model, request.resamples())
    variances, unit, names = found.variances, design.outcome.unit, ["level", *design.encoded.names]
    if not variances.noise_variance > 1e-12 or found.lassos == MAX_LASSOS:
        raise ValueError(
            "The fit leaves no noise, or does not settle. Raise `threshold` or `penalty`, or make "
            "fewer slopes random."
        )
    succeeded = np.asarray(np.isfinite(replicates).all(axis=1))
    warnings = [*design.warnings, *failure_warnings(succeeded, "a level")]

    def in_data_units(standard: Floats) -> Floats:
        intercept, slopes = design.to_data_units(standard)
        return np.concatenate([intercept[..., None], slopes], axis=-1)

    coef = in_data_units(found.selected.coef)
    kept = np.flatnonzero((found.selected.coef != 0) | (np.arange(len(coef)) == 0))
    information = coefficient_information(model, variances, model.fixed[:, kept])
    root = np.zeros((len(kept), len(coef)))
    root[:, kept] = np.linalg.inv(np.linalg.cholesky(information))
    errors = np.linalg.norm(in_data_units(root) - in_data_units(0 * root), axis=0)

    deviations, factor = variances.effects @ to_raw.T, to_raw @ variances.factor
    own = (model.random * variances.effects[model.subject]).sum(axis=1)
    residuals = pd.Series(
        unit * (model.response - model.fixed @ found.selected.coef - own), design.index
    )
    outcome, varying = design.outcome.origin + unit * model.response, [names[j] for j in random]
    terms = np.repeat([*design.encoded.terms], design.encoded.sizes)
    result = Mixed(
        method="Lasso in a linear mixed model",
        outcome=design.outcome.name,
        time=None,
        coef=pd.Series(coef, names),
        std_error=pd.Series(np.where(errors > 0, errors, np.nan), names),
        draws=pd.DataFrame(in_data_units(replicates[succeeded]), columns=names),
        failed=int((~succeeded).sum()),
        covariance=pd.DataFrame(variances.noise_variance * factor @ factor.T, varying, varying),
        noise_variance=float(unit**2 * variances.noise_variance),
        effects=pd.DataFrame(coef[random] + deviations, subjects.labels, varying),
        selected=[*dict.fromkeys(terms[coef[1:] != 0].tolist())],
        atoms=pd.Series(dtype=float),
        log_likelihood=float(variances.log_likelihood - len(outcome) * np.log(unit)),
        fitted=outcome - residuals,
        residuals=residuals,
        trace=pd.DataFrame(),
        notes=[*warnings, *design.notes],
        _candidates=len(design.encoded.terms),
        _curve=None,
        _rows=pd.DataFrame(),
        _subject=model.subject,
        _aligned=None,
        _predict=LinearPredictor(design.encoded.encoder, coef, random, subjects, deviations),
    )
    return result, warnings
