"""The steps of every causal function: design, method, result."""

from functools import partial

from jaxlasso.api.causal.labelling import label
from jaxlasso.api.causal.preparation import Prepared
from jaxlasso.api.causal.request import Request
from jaxlasso.api.causal.running import CausalMethod, run
from jaxlasso.api.causal.user_labels import read_labels
from jaxlasso.api.running import warn
from jaxlasso.api.scope import computing
from jaxlasso.core.batching import compile_aside
from jaxlasso.methods.causal.crude import crude_estimates
from jaxlasso.results.causal.effect import Effect


def analyse(function: str, method: CausalMethod, request: Request, prepared: Prepared) -> Effect:
    """Run a public ``function``'s method in float64, label what it finds, and give its warnings."""
    labels = read_labels(request.labels, prepared.design)
    study = prepared.study
    with computing():
        with compile_aside(partial(crude_estimates.compile, study.sample, study.outcome)):
            fit, final = run(method, request, study)
        effect = label(function, request, labels, prepared, fit, final)
    warn(effect.warnings)
    return effect
