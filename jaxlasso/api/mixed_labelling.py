"""Putting a fit of ``a + b f(c)`` back in the user's names and units."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.api.mixed_prediction import Inputs, NonlinearPredictor
from jaxlasso.api.mixed_request import MixedRequest
from jaxlasso.api.running import failure_warnings
from jaxlasso.data.columns import listing
from jaxlasso.data.longitudinal import Longitudinal
from jaxlasso.methods.mixed.form import Form
from jaxlasso.methods.mixed.nonlinear import Fit
from jaxlasso.methods.mixed.saem import Data
from jaxlasso.methods.mixed.tabulation import Tabulated
from jaxlasso.methods.study import Floats
from jaxlasso.results.mixed import FittedCurve, Mixed


class Problem(NamedTuple):
    """What was fitted."""

    design: Longitudinal
    inputs: Inputs
    form: Form
    data: Data
    table: Tabulated | None
    exact: bool


def label(request: MixedRequest, problem: Problem, fit: Fit) -> tuple[Mixed, list[str]]:
    """Build the result, and list its warnings; raise ValueError if the fit broke down."""
    design, inputs, form, data, table, exact = problem
    state, random = fit.run.state, list(form.names[: form.random])
    if not np.isfinite(fit.log_likelihood):
        raise ValueError(
            "The fit broke down. Check that the outcome has noise, make fewer parameters random, "
            "or give the model a better `start`."
        )
    succeeded = np.asarray(np.isfinite(fit.replicates).all(axis=1))
    warnings = [
        *design.warnings,
        *(failure_warnings(succeeded, "a level") if request.draws else []),
    ]
    curves, coef_draws = np.hsplit(fit.replicates[succeeded], [-state.coef.size])

    reported = _reported_coefficients(problem)
    errors, unknown = _std_errors(problem, fit.information, reported.to_numpy())
    covariance = pd.DataFrame(state.covariance, random, random)
    unknown_random = [name for name in random if name in unknown]
    covariance.loc[unknown_random] = covariance.loc[:, unknown_random] = np.nan
    means = data.population.design @ state.coef
    deviations = np.zeros_like(means)
    deviations[:, : form.random] = state.statistics.mean - means[:, : form.random]

    a, b, c, fitted = map(data.panel.unpack, fit.cells)
    outcome, origin = design.rows[design.outcome].to_numpy(), inputs.constants.get("origin", 0)
    atoms, curve, shown = pd.Series(dtype=float), None, None
    if table is not None and state.shape is not None:
        values, low, span = state.shape.curve
        curve = FittedCurve(
            np.linspace(low, low + span, len(values)), values, curves, form.periodic
        )
        shown = curve._replace(values=values + origin, draws=curves + origin)
        atoms = pd.Series(state.shape.selected.coef / table.sizes, table.names)
        atoms = atoms[atoms != 0].add(origin * (atoms[atoms != 0].index == "constant"))
        warnings += _curve_warnings(curve, atoms, c, unknown_random)
    elif unknown:
        warnings += [f"The data say nothing of {_names(unknown)}. Check the model, and `start`."]
    warnings += _drift_warnings(problem, fit, reported.to_numpy(), errors)

    steps, variances = np.hsplit(fit.run.trace[: fit.run.iterations], [state.coef.size])
    spreads = [f"SD of {name}" for name in [*random, "the noise"]]
    kind = "Shape-invariant mixed model" if request.model is None else "Semiparametric mixed model"
    algorithm = "exact EM" if exact else "SAEM"
    algorithm += " in alternation with the lasso" * (
        request.algorithm == "alternate" and bool(table)
    )
    result = Mixed(
        method=f"{kind if table else 'Nonlinear mixed model'}, by {algorithm}",
        outcome=design.outcome,
        time=design.time,
        coef=reported @ state.coef.ravel(),
        std_error=pd.Series(errors, reported.index),
        draws=pd.DataFrame(coef_draws @ reported.to_numpy().T, columns=reported.index),
        failed=int((~succeeded).sum()),
        covariance=covariance,
        noise_variance=float(state.noise_variance),
        effects=pd.DataFrame(means + deviations, design.roster.labels, [*form.names]),
        selected=atoms.index.tolist(),
        atoms=atoms,
        log_likelihood=float(fit.log_likelihood),
        fitted=pd.Series(fitted[design.places], design.index),
        residuals=pd.Series((outcome - fitted)[design.places], design.index),
        trace=pd.DataFrame(
            np.hstack([steps @ reported.to_numpy().T, np.sqrt(variances)]),
            columns=[*reported.index, *spreads],
        ),
        notes=warnings,
        _candidates=len(table.names) if table else 0,
        _curve=shown,
        _rows=design.rows,
        _subject=design.subject,
        _aligned=table and np.array([c, origin + (outcome - a) / np.where(b == 0, np.nan, b)]),
        _predict=NonlinearPredictor(
            form, inputs, [*design.fixed.values()], state.coef, design.roster, deviations, curve
        ),
    )
    return result, warnings


def _reported_coefficients(problem: Problem) -> pd.DataFrame:
    """Map the flat coefficients to the data's units; a mean held for the curve is left out."""
    population, names = problem.data.population, problem.form.names
    units = np.eye(population.acts.size).reshape(*population.acts.shape, -1)
    rows: dict[str, Floats] = {}
    for place, name in enumerate(names):
        mean, *own = units[population.acts[:, place], place]
        slopes = {}
        if fixed := problem.design.fixed.get(name):
            scaled = np.array(own) / fixed.scale[:, None]
            mean = mean - fixed.centre @ scaled
            slopes = {
                f"{name}:{column}": row for column, row in zip(fixed.names, scaled, strict=True)
            }
        rows |= ({name: mean} if np.isnan(population.anchor[place]) else {}) | slopes
    return pd.DataFrame(np.array([*rows.values()]).reshape(-1, units.shape[2]), [*rows])


def _std_errors(
    problem: Problem, information: Floats, reported: Floats
) -> tuple[Floats, list[str]]:
    """Invert the information; also name the parameters that it leaves undetermined."""
    acts = problem.data.population.acts
    scale = np.sqrt(np.maximum(np.diagonal(information), 0)) * acts.ravel()
    scale = np.where(scale > 0, scale, np.inf)
    values, directions = np.linalg.eigh(information / np.outer(scale, scale))
    null = values < 1e-9
    loose = (np.abs(directions[:, null]) > 1e-3).any(axis=1) & acts.ravel()
    root = (reported / scale) @ directions[:, ~null] / np.sqrt(values[~null])
    errors = np.where(reported[:, loose].any(axis=1), np.nan, np.linalg.norm(root, axis=1))
    unknown = loose.reshape(acts.shape).any(axis=0)
    return errors, np.array(problem.form.names)[unknown].tolist()


def _curve_warnings(
    curve: FittedCurve, atoms: pd.Series, argument: Floats, unknown: list[str]
) -> list[str]:
    warnings = []
    if unknown or atoms.empty:
        shape = "flat" if atoms.empty else "a straight line"
        plain = atoms.index.isin(["constant", "trend"]).all()
        finding = f"No atom stands out from the noise, so the curve is {shape}. " * bool(plain)
        remedy = f"The data cannot show how subjects differ in {_names(unknown)}; narrow `random`."
        warnings += [(finding + remedy * bool(unknown)).strip()]
    beyond = np.isnan(curve.at(curve.values, argument, 0)).sum()
    if beyond:
        warnings += [
            f"{beyond} rows are shifted or stretched beyond the curve's range, where it is taken "
            "as flat. Look for mistyped times, or make fewer parameters random."
        ]
    return warnings


def _drift_warnings(problem: Problem, fit: Fit, reported: Floats, errors: Floats) -> list[str]:
    """Compare the last estimates with those of a little earlier."""
    trace, size = fit.run.trace[: fit.run.iterations], reported.shape[1]
    if problem.exact:
        moving = fit.run.change * len(trace) > 0.01
    else:
        earlier = trace[len(trace) // 2 : 2 * len(trace) // 3].mean(axis=0)
        noise_error = trace[-1, -1] * np.sqrt(2 / len(problem.design.index))
        drift = np.abs(
            np.append(reported @ (earlier - trace[-1])[:size], (earlier - trace[-1])[-1])
        )
        moving = (drift > 2 * np.append(errors, noise_error)).any()
    remedy = 'Raise `iterations`, and look at `plot("trace")`.'
    return [f"The estimates were still moving at the end. {remedy}"] * bool(moving)


def _names(names: list[str]) -> str:
    return listing([f"`{name}`" for name in names])
