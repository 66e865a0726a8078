"""The estimate that adjusts for every covariate, which is made only if it is asked for."""

from dataclasses import replace
from functools import partial

import jax
import pandas as pd

from jaxlasso.api.causal.arm_means import resample
from jaxlasso.api.causal.overlap import extreme_warnings, leading_term, refuse_separation
from jaxlasso.api.causal.preparation import to_study
from jaxlasso.api.causal.request import Estimation
from jaxlasso.api.causal.running import run
from jaxlasso.api.scope import computing
from jaxlasso.data.causal.basis import fittable
from jaxlasso.data.causal.design import Design
from jaxlasso.methods.causal import ipw
from jaxlasso.results.causal.scales import Scales
from jaxlasso.results.deferred import Deferred

TOO_WIDE = "There are too many covariates for one model to hold."


def without_selection(design: Design, estimation: Estimation) -> Deferred[Scales | str]:
    """Put off what ``ipw`` would find, or the reason that it finds nothing."""
    if len(design.basis.owners) > fittable(int((design.sample.observed_weights > 0).sum())):
        return Deferred(partial(str, TOO_WIDE))
    lean = replace(design, blocks=[], variables=pd.DataFrame())  # the basis alone is fitted
    deferred = Deferred(partial(_estimate, lean, estimation))
    if jax.process_count() > 1:
        deferred.get()  # all must take part, and only one may go on to write a report
    return deferred


def _estimate(design: Design, estimation: Estimation) -> Scales | str:
    augmented, target = estimation.estimator == "aipw", estimation.population().target
    method = partial(ipw.fit, refit=estimation.refit is not False)
    rows, columns = design.basis.matrix.shape
    with computing():
        study = to_study(design, augmented, target, censoring_by_arm=estimation.flexible)
        try:
            fit, final = run(method, estimation, study)
            fit = fit.unpadded(rows, columns, len(design.basis.sizes))
            refuse_separation(design.sample.treatment, fit.logit, leading_term(design, fit))
            scales = resample(design, fit, estimation, final.weights).scales
        except ValueError as error:
            return str(error)
    extremes = extreme_warnings(design, fit, final, estimation.population().arms)
    return {
        scale: own if isinstance(own, str) else own._replace(warnings=extremes + own.warnings)
        for scale, own in scales.items()
    }
