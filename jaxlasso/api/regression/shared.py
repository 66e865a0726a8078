"""What the lasso and the Bayesian lasso share on the way in and out."""

from typing import Any, Literal

import numpy as np

from jaxlasso.data.rates import Rate
from jaxlasso.data.regression.design import OUTCOME_CODERS, RegressionDesign
from jaxlasso.data.survival import Survival
from jaxlasso.methods.regression.sample import RegressionArrays
from jaxlasso.options import require_choice

FamilyName = Literal["gaussian", "binomial", "poisson"]


def check_model(outcome: Any, family: Any, adaptive: Any, standardize: Any) -> None:
    """Check the settings that both regressions have."""
    require_choice("family", family, *OUTCOME_CODERS)
    fitting = ("gaussian", "poisson") if isinstance(outcome, Rate) else ("gaussian",)
    if isinstance(outcome, Rate | Survival) and family not in fitting:
        raise ValueError(f"`jl.{type(outcome).__name__}` sets the model. Leave `family` out.")
    require_choice("adaptive", adaptive, True, False)
    require_choice("standardize", standardize, True, False)


def as_sample(design: RegressionDesign, standardize: bool) -> RegressionArrays:
    """Strip a design of its names, and put the intercept first among its terms."""
    return RegressionArrays(
        matrix=design.scaled.matrix,
        response=design.outcome.values,
        weights=design.weights,
        glm=design.outcome.glm,
        response_unit=design.outcome.unit,
        names=["Intercept", *design.encoded.terms],
        sizes=np.append(1, design.encoded.sizes),
        ranks=np.append(1, design.scaled.ranks * design.usable),
        free=np.append(True, design.forced),
        units=None if standardize else np.append(1, design.scaled.units),
        time=design.outcome.time,
    )


def describe(design: RegressionDesign) -> dict[str, Any]:
    """Give the fields that every regression's result has."""
    terms = list(design.encoded.terms)
    return {
        "outcome": design.outcome.name,
        "event": design.outcome.event,
        "n": len(design.index),
        "forced": [terms[term] for term in np.flatnonzero(design.forced)],
        "_glm": design.outcome.glm,
        "_period": design.outcome.period,
        "_encode": design.encoded.encoder,
        "_column_sds": design.scaled.sd,
    }
