"""Putting a fit of ``a + b f(c)`` back in the user's names and units."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.api.mixed.diagnosis import (
    curve_warnings,
    drift_warnings,
    faint_warnings,
    undetermined_warnings,
)
from jaxlasso.api.mixed.prediction import Inputs, NonlinearPredictor
from jaxlasso.api.mixed.request import MixedRequest
from jaxlasso.api.running import failure_warnings
from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.mixed.design import Longitudinal
from jaxlasso.methods.mixed.form import Curve, Form
from jaxlasso.methods.mixed.nonlinear import NonlinearFit
from jaxlasso.methods.mixed.state import ModelData
from jaxlasso.methods.mixed.tabulation import Tabulated
from jaxlasso.results.mixed.fit import FittedCurve
from jaxlasso.results.mixed.result import Mixed


class MixedSetup(NamedTuple):
    """What was fitted."""

    design: Longitudinal
    inputs: Inputs
    form: Form
    data: ModelData
    table: Tabulated | None
    exact: bool


def label(request: MixedRequest, setup: MixedSetup, fit: NonlinearFit) -> tuple[Mixed, list[str]]:
    """Build the result, and list its warnings; raise ValueError if the fit broke down."""
    design, inputs, form, data, table, exact = setup
    state, random = fit.run.state, list(form.names[: form.random])
    if not np.isfinite(fit.log_likelihood):
        raise ValueError(
            "The fit broke down. Check that the outcome has noise, make fewer parameters random, "
            "or give the model a better `start`."
        )
    succeeded = np.asarray(np.isfinite(fit.replicates).all(axis=1))
    warnings = [*design.warnings, *failure_warnings(succeeded, "a level")]
    coef = state.coef[data.population.active]
    curves, coef_draws = np.hsplit(fit.replicates[succeeded], [-len(coef)])

    reported = _reported_coefficients(setup)
    errors = pd.Series(_std_errors(setup, fit.information, reported.to_numpy()), reported.index)
    covariance = pd.DataFrame(state.covariance, random, random, copy=True)
    unknown = _undetermined(setup, fit.information)
    covariance.loc[unknown] = covariance.loc[:, unknown] = np.nan
    means = data.population.design[data.panel.real] @ state.coef
    deviations = np.zeros_like(means)
    deviations[:, : form.random] = state.statistics.mean[data.panel.real] - means[:, : form.random]

    a, b, c, fitted = map(data.panel.unpack, fit.cells)
    outcome, origin = design.rows[design.outcome].to_numpy(), inputs.constants.get("origin", 0)
    atoms, curve, shown = pd.Series(dtype=float), None, None
    if table is not None and state.shape is not None:
        arguments = np.append(c, table.argument)
        curve = _fitted_curve(state.shape.curve, curves, arguments, form.periodic)
        shown = curve._replace(values=curve.values + origin, draws=curves + origin)
        atoms = pd.Series(state.shape.selected.coef / table.sizes, table.names)
        atoms = atoms[atoms != 0].add(origin * (atoms[atoms != 0].index == "constant"))
        warnings += curve_warnings(curve, atoms, c)
        warnings += [] if exact else faint_warnings(fitted - a, state.noise_variance, len(means))
    warnings += undetermined_warnings(unknown, errors)
    trace = np.asarray(fit.run.trace)[: fit.run.iterations]
    change = float(fit.run.change) if exact else None
    warnings += drift_warnings(trace[:, -1], change, request.iterations)

    kind = "Shape-invariant mixed model" if request.model is None else "Semiparametric mixed model"
    algorithm = "exact EM" if exact else "SAEM"
    if request.algorithm == "alternate" and table:
        algorithm += " in alternation with the lasso"
    result = Mixed(
        method=f"{kind if table else 'Nonlinear mixed model'}, by {algorithm}",
        outcome=design.outcome,
        time=design.time,
        coef=reported @ coef,
        std_error=errors,
        draws=pd.DataFrame(coef_draws @ reported.to_numpy().T, columns=reported.index),
        failed=int((~succeeded).sum()),
        covariance=covariance,
        noise_variance=float(state.noise_variance),
        effects=pd.DataFrame(means + deviations, design.subjects.labels, [*form.names]),
        selected=atoms.index.tolist(),
        atoms=atoms,
        log_likelihood=float(fit.log_likelihood),
        fitted=pd.Series(fitted[design.places], design.index),
        residuals=pd.Series((outcome - fitted)[design.places], design.index),
        trace=_trace_table(trace, reported, random),
        notes=warnings,
        _candidates=len(table.names) if table else 0,
        _curve=shown,
        _rows=design.rows,
        _subject=design.subject,
        _aligned=table and np.array([c, origin + (outcome - a) / np.where(b == 0, np.nan, b)]),
        _predict=NonlinearPredictor(
            form, inputs, [*design.fixed.values()], state.coef, design.subjects, deviations, curve
        ),
    )
    return result, warnings


def _fitted_curve(curve: Curve, draws: Floats, arguments: Floats, periodic: bool) -> FittedCurve:
    """Lay the curve on its grid. Unless it is periodic, it holds only among the ``arguments``."""
    grid = np.linspace(curve.low, curve.low + curve.span, len(curve.values))
    ends = grid[[0, -1]]
    support = ends if periodic else np.clip([arguments.min(), arguments.max()], *ends)
    return FittedCurve(grid, curve.values, draws, tuple(support), periodic)


def _trace_table(trace: Floats, reported: pd.DataFrame, random: list[str]) -> pd.DataFrame:
    coef, variances = np.hsplit(trace[:, :-1], [reported.shape[1]])
    names = [*reported.index, *(f"SD of {name}" for name in [*random, "the noise"])]
    return pd.DataFrame(np.c_[coef @ reported.to_numpy().T, np.sqrt(variances)], columns=names)


def _reported_coefficients(setup: MixedSetup) -> pd.DataFrame:
    """Map the flat coefficients to the data's units; a mean held for the curve is left out."""
    population, rows = setup.data.population, dict[str, Floats]()
    owner = population.active[1]
    for place, name in enumerate(setup.form.names):
        (mean, *own), slopes = np.eye(len(owner))[owner == place], {}
        if fixed := setup.design.fixed.get(name):
            scaled = np.array(own) / fixed.sd[:, None]
            mean = mean - fixed.centre @ scaled
            slopes = {f"{name}:{term}": row for term, row in zip(fixed.names, scaled, strict=True)}
        rows |= ({name: mean} if np.isnan(population.anchor[place]) else {}) | slopes
    return pd.DataFrame(np.array([*rows.values()]).reshape(-1, len(owner)), [*rows])


def _std_errors(setup: MixedSetup, information: Floats, reported: Floats) -> Floats:
    """Invert the information, with the centred means held; NaN where it is singular."""
    anchor, estimated = setup.data.population.anchor, np.ones(len(information), bool)
    estimated[: len(anchor)] = np.isnan(anchor)
    root, loose = _inverse_root(information * np.outer(estimated, estimated))
    count = reported.shape[1]
    errors = np.linalg.norm(reported @ root[:count], axis=1)
    return np.where(reported[:, loose[:count]].any(axis=1), np.nan, errors)


def _undetermined(setup: MixedSetup, information: Floats) -> list[str]:
    """Name the random parameters that do nothing, or only what others do."""
    size = setup.form.random
    _, loose = _inverse_root(information[:size, :size])
    return np.array(setup.form.names[:size])[loose].tolist()


def _inverse_root(information: Floats) -> tuple[Floats, Flags]:
    """Factor the pseudo-inverse, and flag the unknowns that have a part in the null space."""
    diagonal = np.diagonal(information)
    scale = np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    values, directions = np.linalg.eigh(information / np.outer(scale, scale))
    null = values < 1e-9
    root = directions[:, ~null] / np.outer(scale, np.sqrt(values[~null]))
    return root, np.asarray((np.abs(directions[:, null]) > 1e-2).any(axis=1))
