"""The steps of every causal function: design, method, result."""

from collections.abc import Callable

import jax
import numpy as np

from jaxlasso.api.causal.labelling import label
from jaxlasso.api.causal.preparation import Prepared
from jaxlasso.api.causal.request import Request
from jaxlasso.api.running import request_draws, warn
from jaxlasso.api.scope import computing
from jaxlasso.core.batching import compile_aside
from jaxlasso.methods.causal.effect import final_weights
from jaxlasso.methods.causal.replicates import CausalFit
from jaxlasso.methods.causal.study import Study
from jaxlasso.methods.draws import Draws
from jaxlasso.results.causal.effect import Effect

CausalMethod = Callable[[Study, Draws], CausalFit]


def analyse(title: str, method: CausalMethod, request: Request, prepared: Prepared) -> Effect:
    """Run a method in float64, label what it finds, and give its warnings."""
    design, study, index = prepared
    rows, censoring = len(design.sample.rows), None
    with computing():
        if study.sample.observed is not None:
            censoring = np.zeros(study.solver.censoring.coef.shape)
        with compile_aside(lambda: final_weights.compile(study, np.zeros(study.rows), censoring)):
            draws = request_draws(request.most_draws, request.seed, request.progress)
            fit = method(study, draws._replace(controlled=request.draws == "auto"))
        final = final_weights(study, fit.logit, fit.model.censoring)
        final = jax.tree.map(lambda values: np.asarray(values)[:rows], final)
        if request.refit is False:
            title += " with fixed weights"
        effect, warnings = label(title, request, design, index, fit, final)
    warn(warnings)
    return effect
