"""From a request to a fit of ``a + b f(c)``."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jaxlasso.api.mixed.labelling import MixedSetup, label
from jaxlasso.api.mixed.prediction import Inputs
from jaxlasso.api.mixed.request import MixedRequest
from jaxlasso.data.mixed.design import Longitudinal
from jaxlasso.methods.mixed import nonlinear
from jaxlasso.methods.mixed.form import Form
from jaxlasso.methods.mixed.model import SHAPE_PARAMETERS, Column, Model, shape_invariant
from jaxlasso.methods.mixed.panel import Panel
from jaxlasso.methods.mixed.population import Population
from jaxlasso.methods.mixed.probing import columns_used, probe
from jaxlasso.methods.mixed.state import ModelData
from jaxlasso.methods.mixed.tabulation import tabulate
from jaxlasso.results.mixed.result import Mixed


class _Setup(NamedTuple):
    design: Longitudinal
    model: Model
    random: list[str]
    inputs: Inputs


def analyse(request: MixedRequest) -> tuple[Mixed, list[str]]:
    """Fit the built-in model or the user's; also return the warnings."""
    setup = _own(request, request.model) if request.model else _built_in(request)
    design, model, random, inputs = setup
    names = (*random, *(name for name in model.start if name not in random))
    form = Form(model.a, model.b, model.c, names, len(random), request.period is not None)
    outcome = design.rows[design.outcome].to_numpy()
    panel = Panel.pack(inputs.of(design.rows), outcome, design.subject)
    start = np.array([model.start[name] for name in names], float)
    found = probe(form, panel, start, request.period)
    form = form._replace(smooth=found.smooth)
    if request.algorithm == "em" and not found.normal:
        raise ValueError(
            "Exact EM needs a mean that is affine in the random parameters, and a curve whose "
            'argument is free of them. Use `algorithm="auto"`.'
        )

    table = None
    if form.c is not None:
        options = {"warped": found.warped, "standardize": request.standardize}
        table = tabulate(
            request.dictionary, found.argument, request.period, request.penalty_choice(), **options
        )
    anchor = np.where(np.isin(names, [*(model.centred or ())]), start, np.nan)
    population = _population(design, panel, names, anchor, request.covariance == "full")
    data = ModelData(panel, population, table and table.atoms)
    exact = found.normal and request.algorithm != "saem"
    fit = nonlinear.fit(
        form,
        data,
        nonlinear.first_state(data, start, found.sd[: form.random], table and table.flat),
        exact=exact,
        alternate=request.algorithm == "alternate" and table is not None,
        iterations=request.iterations,
        draws=request.resamples(),
    )
    return label(request, MixedSetup(design, inputs, form, data, table, exact), fit)


def _built_in(request: MixedRequest) -> _Setup:
    random = request.random_among(SHAPE_PARAMETERS, SHAPE_PARAMETERS[:3])
    design = request.longitudinal(())
    outcome, time = design.rows[design.outcome].mean(), design.rows[design.time].mean()
    names = [*random, *design.fixed, *(["level"] if request.period else [])]
    model = shape_invariant(names, outcome if request.period else None)
    # Where subjects have levels, amplitudes act about the mean, so that the origin does not matter.
    origin = outcome if "level" in names and not request.period else 0.0
    inputs = Inputs({"time": str(design.time)}, {"origin": origin, "pivot": time})
    return _Setup(design, model, random, inputs)


def _own(request: MixedRequest, model: Model) -> _Setup:
    if model.b is None and model.c is None:
        request.refuse("the model has no curve", "period", "dictionary", "threshold", "penalty")
    elif model.c is None and request.time is None:
        raise ValueError("The curve needs an argument. Give `time`, or the model's `c`.")
    random = request.random_among(model.start, model.start)
    used = columns_used([part for part in (model.a, model.b, model.c) if part], [*model.start])
    design = request.longitudinal(used)
    if design.time and model.b and not model.c:
        model, used = replace(model, c=Column(design.time)), [*used, design.time]
    return _Setup(design, model, random, Inputs({name: name for name in used}, {}))


def _population(
    design: Longitudinal, panel: Panel, names: tuple[str, ...], anchor: np.ndarray, correlated: bool
) -> Population:
    blocks = [np.ones((len(design.subjects.labels), 1)), *(f.values for f in design.fixed.values())]
    acting = [names.index(name) for name, fixed in design.fixed.items() for _ in fixed.names]
    columns = np.append(np.zeros(len(names), int), 1 + np.arange(len(acting)))
    active = columns, np.array([*range(len(names)), *acting])
    copied = np.arange(len(panel.real)) * panel.real  # a spare subject is like the first
    return Population(np.hstack(blocks)[copied], active, anchor, np.bool_(correlated))
