"""The ways in which the arms' means, and so all that is made of them, get a standard error."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxlasso.arrays import Floats
from jaxlasso.results.monte_carlo import Controls, Moments, moments


class Quantities(NamedTuple):
    """Some functions of the (groups, 2) means."""

    of: Callable[[Floats], Floats]  # (..., groups, 2) -> (..., quantities)
    centre: Floats
    gradients: Floats  # (quantities, groups, 2)


class Spread(NamedTuple):
    """How uncertain some quantities are."""

    std_error: Floats
    draws: Floats  # (draws, quantities)
    moments: Moments
    quantiles: bool = False  # whether an interval has the draws' shape


class RandomDraws(NamedTuple):
    """Draws of the means from a bootstrap."""

    draws: Floats
    controls: Callable[[Floats], Controls] | None  # for quantities with these gradients
    sd_factor: float  # turns the draws' SD into a standard error
    quantiles: bool
    exact_centre: bool  # whether the estimate is the whole sample's, and not the draws' mean

    def spread(self, quantities: Quantities) -> Spread:
        """Take the draws' SD, sharpened by any control variates."""
        draws = quantities.of(self.draws)
        controls = None if self.controls is None else self.controls(quantities.gradients)
        law = moments(draws, controls, quantiles=self.quantiles)
        law.errors[0] *= not self.exact_centre
        return Spread(self.sd_factor * law.sd, draws, law, self.quantiles)


class PublishedReplicates(NamedTuple):
    """The means under each of a survey's replicate weights."""

    draws: Floats
    coefficients: Floats
    mse: bool  # whether the squares are about the estimate, or about the replicates' mean

    def spread(self, quantities: Quantities) -> Spread:
        """Add up the replicates' squares."""
        draws = quantities.of(self.draws)
        middle = quantities.centre if self.mse else draws[self.coefficients > 0].mean(axis=0)
        std_error = np.sqrt(self.coefficients @ (draws - middle) ** 2)
        return Spread(std_error, draws, Moments.exact(quantities.centre, std_error))


class Linearised(NamedTuple):
    """The covariance of the flattened means."""

    covariance: Floats

    def spread(self, quantities: Quantities) -> Spread:
        """Apply the delta method."""
        flat = quantities.gradients.reshape(len(quantities.centre), len(self.covariance))
        std_error = np.sqrt(np.sum((flat @ self.covariance) * flat, axis=1))
        law = Moments.exact(quantities.centre, std_error)
        return Spread(std_error, np.empty((0, len(flat))), law)


Uncertainty = RandomDraws | PublishedReplicates | Linearised
