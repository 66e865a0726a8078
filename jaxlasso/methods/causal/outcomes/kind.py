"""What a causal method asks of any kind of outcome."""

from typing import Any, NamedTuple, Protocol

from jax import Array

from jaxlasso.core import RiskSets
from jaxlasso.core.weighting import Weighted
from jaxlasso.glms import Glm
from jaxlasso.methods.causal.observations import Observations


class Regression(NamedTuple):
    """A model on the terms and the treatment, but for the rows' weights."""

    glm: Glm
    response: Array
    ridge: float  # on each of the terms' slopes
    offset: Array | RiskSets | None = None


class OutcomeKind(Protocol):
    """A pytree of an outcome's arrays, with the steps that estimate each arm's result from them."""

    @property
    def n_estimates(self) -> int:
        """How many of the leading results get control variates."""

    @property
    def footprint(self) -> int:
        """A replicate's memory, as a multiple of what a mean needs."""

    def regressions(self, sample: Observations) -> list[Regression]:
        """List the outcome's models."""

    def censoring(self, sample: Observations) -> Regression | None:
        """Give the model of who is lost, if there is one."""

    def predict(
        self, sample: Observations, weights: Array, by_arm: Array | None, censoring: Array | None
    ) -> Any:
        """Turn the predictors of the models that were fitted into what ``estimate`` needs.

        Those of the regressions are (regressions, 2, rows), and that of censoring is (rows,).
        """

    def estimate(self, sample: Observations, weighted: Weighted, predicted: Any) -> Array:
        """Give the (results, groups, 2) estimates, under control and under treatment."""
