"""Running a causal method on a study."""

from collections.abc import Callable

import jax
import numpy as np

from jaxlasso.api.causal.request import Estimation
from jaxlasso.api.running import request_draws
from jaxlasso.core.batching import compile_aside
from jaxlasso.methods.causal.effect import FinalWeights, final_weights
from jaxlasso.methods.causal.replicates import CausalFit
from jaxlasso.methods.causal.study import Study
from jaxlasso.methods.draws import Draws

CausalMethod = Callable[[Study, Draws], CausalFit]


def run(
    method: CausalMethod, estimation: Estimation, study: Study
) -> tuple[CausalFit, FinalWeights]:
    """Fit the whole sample, weigh its rows, and make the draws ready."""
    rows, censoring = int(study.sample.n_rows), None
    if study.outcome.censoring(study.sample):
        censoring = np.zeros(study.solver.censoring.coef.shape)
    controlled = estimation.draws == "auto" and not study.sample.has_published_replicates
    with compile_aside(lambda: final_weights.compile(study, np.zeros(study.rows), censoring)):
        draws = request_draws(estimation.most_draws, estimation.seed, estimation.progress)
        fit = method(study, draws._replace(controlled=controlled))
    final = final_weights(study, fit.logit, fit.model.censoring)
    return fit, jax.tree.map(lambda values: np.asarray(values)[:rows], final)
