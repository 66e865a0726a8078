"""The kinds of regression, in NumPy, for every layer. Their losses are in ``core.losses``."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jaxlasso.arrays import Floats
from jaxlasso.hazards import cumulative_hazard
from jaxlasso.tuning import LOGISTIC_RIDGE


class Glm(NamedTuple):
    """A generalised linear model, or Cox's."""

    family: str  # the name of its loss
    title: str
    link: Callable[[Any], Any]  # of one mean, in NumPy or JAX
    mean: Callable[[Floats], Floats]
    variance: Callable[[Any], Any]  # at a mean, and for a dispersion of 1
    deviance: Callable[[Floats, Floats], Floats]  # of each response, at its linear predictor
    deviance_name: str
    has_dispersion: bool  # if not, the outcome is discrete, and the covariates can separate it
    ridge: float  # keeps a fit finite if they do
    columns_per_row: Callable[[float], float]  # that an unpenalised fit supports, at a mean
    # (time, weighted responses, weighted means) -> what multiplies each row's mean
    exposure: Callable[[Floats, Floats, Floats], Floats] = lambda time, events, means: time

    def expected(
        self, predictor: Floats, response: Floats, weights: Floats, time: Floats | None
    ) -> Floats:
        """Give each row's expected response, over its ``time`` at risk if it has one."""
        mean = self.mean(predictor)
        if time is None:
            return mean
        return mean * self.exposure(time, weights * response, weights * mean)

    def __reduce__(self) -> str:
        """Pickle as the constant that is named after the title."""
        return self.title.upper()


LINEAR = Glm(
    family="gaussian",
    title="Linear",
    link=lambda mean: mean,
    mean=lambda predictor: predictor,
    variance=lambda mean: 1 + 0 * mean,
    deviance=lambda response, predictor: (predictor - response) ** 2,
    deviance_name="Mean squared error",
    has_dispersion=True,
    ridge=0.0,
    columns_per_row=lambda mean: 1 / 2,
)


def _logit(risk: Any) -> Any:
    xp = risk.__array_namespace__()
    risk = xp.clip(risk, 1e-7, 1 - 1e-7)  # finite even if the response is constant
    return xp.log(risk / (1 - risk))


def _risk(logit: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logit))


LOGISTIC = Glm(
    family="binomial",
    title="Logistic",
    link=_logit,
    mean=_risk,
    variance=lambda risk: risk * (1 - risk),
    deviance=lambda response, logit: 2 * np.logaddexp(0, (1 - 2 * response) * logit),
    deviance_name="Binomial deviance",
    has_dispersion=False,
    ridge=LOGISTIC_RIDGE,
    columns_per_row=lambda risk: min(risk, 1 - risk) / 5,
)


def _log(mean: Any) -> Any:
    xp = mean.__array_namespace__()
    return xp.log(xp.maximum(mean, 1e-30))  # finite even if there is no event


def _poisson_deviance(count: Floats, log_mean: Floats) -> Floats:
    return 2 * (np.exp(log_mean) - count + count * (_log(count) - log_mean))


POISSON = Glm(
    family="poisson",
    title="Poisson",
    link=_log,
    mean=np.exp,
    variance=lambda mean: mean,
    deviance=_poisson_deviance,
    deviance_name="Poisson deviance",
    has_dispersion=False,
    ridge=LOGISTIC_RIDGE,
    columns_per_row=lambda mean: min(mean, 1) / 5,
)

# Given its baseline hazard, Cox's model is Poisson's, with the cumulative hazard as the exposure.
COX = POISSON._replace(
    family="cox",
    title="Cox",
    link=lambda mean: 0 * mean,
    deviance_name="Partial-likelihood deviance",
    exposure=cumulative_hazard,
)
