"""The trip that every causal function makes: design, method, result."""

from collections.abc import Callable

import jax

from jaxlasso.api.labelling import label
from jaxlasso.api.request import Request
from jaxlasso.api.running import computing, request_draws, warn
from jaxlasso.data.design import Design
from jaxlasso.methods.draws import Draws, Fit
from jaxlasso.methods.effect import final_weights
from jaxlasso.methods.study import Study
from jaxlasso.results.effect import Effect

Method = Callable[[Study, Draws], Fit]


def analyse(title: str, method: Method, request: Request, design: Design, study: Study) -> Effect:
    """Run a method in float64, label what it finds, and give its warnings."""
    with computing():
        fit = method(study, request_draws(request.draws, request.seed, request.progress))
        final = jax.device_get(final_weights(study, fit.logit, fit.model))
        title += " with fixed weights" * (request.refit is False)
        effect, warnings = label(title, request, design, fit, final)
    warn(warnings)
    return effect
