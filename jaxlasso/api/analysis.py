"""The trip that every causal function makes: design, method, result."""

from collections.abc import Callable

import jax

from jaxlasso.api.labelling import label
from jaxlasso.api.request import Request
from jaxlasso.api.running import computing, request_draws, warn
from jaxlasso.core.resampling import survey_bootstrap
from jaxlasso.core.weighting import EVERYONE, Target
from jaxlasso.data.design import Design
from jaxlasso.methods.draws import Draws, Fit
from jaxlasso.methods.effect import final_weights
from jaxlasso.methods.study import Study
from jaxlasso.results.effect import Effect

Method = Callable[[Study, Draws], Fit]


def analyse(title: str, method: Method, request: Request, design: Design) -> Effect:
    """Run a method on a design in float64, label what it finds, and give its warnings."""
    with computing():
        study = to_study(design, request.estimator == "aipw", request.population().target)
        fit = method(study, request_draws(request.draws, request.seed, request.progress))
        final = jax.device_get(final_weights(study, design.sample.weights, fit.logit, fit.model))
    title += " with fixed weights" * (request.refit is False)
    effect, warnings = label(title, request, design, fit, final)
    warn(warnings)
    return effect


def to_study(design: Design, augmented: bool, target: Target = EVERYONE) -> Study:
    """Keep the design's arrays."""
    sample, basis = design.sample, design.basis
    return Study.build(
        basis.matrix,
        sample.treatment.values,
        sample.outcome.values,
        sizes=[1, *basis.terms.values()],
        free=[True, *(term in design.forced for term in basis.terms)],
        binary=sample.outcome.event is not None,
        augmented=augmented,
        target=target,
        subgroups=list(sample.subgroups.values()),
        weights=sample.weights,
        scheme=None if sample.clusters is None else survey_bootstrap(*sample.clusters),
    )
