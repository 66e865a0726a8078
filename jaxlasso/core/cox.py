"""Cox's partial likelihood, with Breslow's ties."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from jaxlasso.core.families import bounded_exp
from jaxlasso.core.problem import Problem
from jaxlasso.core.risk_sets import RiskSets, divide


@dataclass(frozen=True)
class Cox:
    """A loss whose response is 1 for an event, and whose problem has ``RiskSets`` as its offset.

    The partial likelihood ignores the intercept. So the loss adds ``(events + 1) m² / 2``, for the
    weighted mean m of the predictor. A free intercept makes that zero, and leaves the slopes Cox's.
    """

    def loss(self, problem: Problem, coef: Array) -> Array:
        """Evaluate minus the weighted partial log-likelihood, and that term."""
        sets, predictor = _sets(problem), problem.predict(coef)
        events = problem.weights * problem.response
        at_risk = sets.at_risk(problem.weights * bounded_exp(predictor))
        partial = sets.leaving(events) @ jnp.log(jnp.where(at_risk > 0, at_risk, 1))
        return partial - events @ predictor + (_centring(problem) @ predictor) ** 2 / 2

    def fitted(self, problem: Problem, coef: Array) -> tuple[Array, Array]:
        """Give each row's expected number of events, which is also its variance."""
        sets, relative = _sets(problem), bounded_exp(problem.predict(coef))
        hazards = sets.hazards(problem.weights * problem.response, problem.weights * relative)
        expected = relative * sets.accumulate(hazards.astype(relative.dtype))
        return expected, expected

    def slopes(self, problem: Problem, coef: Array) -> Array:
        """Differentiate the loss with respect to each row's predictor."""
        residual, centring = problem.response - self.fitted(problem, coef)[0], _centring(problem)
        return centring * (centring @ problem.predict(coef)) - problem.weights * residual

    def hessian(self, problem: Problem, coef: Array) -> Array:
        """Sum the columns' covariance within the risk set of each event."""
        sets, regressors = _sets(problem), problem.regressors
        relative = problem.weights * bounded_exp(problem.predict(coef))
        totals = sets.at_risk(relative[:, None] * regressors.matrix[:, : regressors.width])
        means = divide(totals, sets.at_risk(relative)[:, None])
        events = sets.leaving(problem.weights * problem.response)
        squares = regressors.gram(problem.weights * self.fitted(problem, coef)[0])
        squared_means = (means.T @ (events[:, None] * means)).astype(squares.dtype)
        centring = regressors.correlate(_centring(problem))
        return squares - squared_means + jnp.outer(centring, centring)


def _sets(problem: Problem) -> RiskSets:
    if not isinstance(problem.offset, RiskSets):
        raise ValueError("`COX` needs `RiskSets` as the problem's `offset`.")
    return problem.offset


def _centring(problem: Problem) -> Array:
    """Scale the weights, so that the intercept is about as well determined as a slope."""
    weights = problem.weights
    return weights * (jnp.sqrt(weights @ problem.response + 1) / weights.sum())


COX = Cox()
