"""The rules that turn draws of the arms' means into standard errors and degrees of freedom."""

from typing import NamedTuple

import numpy as np

from jaxlasso.arrays import Flags, Floats
from jaxlasso.methods.causal.replicates import CausalFit
from jaxlasso.tuning import PRIOR_EVENTS


class Cells(NamedTuple):
    """Each row's groups, arm and final weight. The first group is everybody."""

    groups: Flags  # (groups, rows)
    treated: Floats
    weights: Floats

    def sums(self, power: int) -> Floats:
        """Sum a power of the weights by (group, arm)."""
        by_arm = self.weights * (self.treated == np.arange(2)[:, None])
        return self.groups @ by_arm.T**power

    def satterthwaite(self, gradients: Floats) -> Floats:
        """Count the degrees of freedom of quantities with (quantities, groups, 2) gradients.

        Each is a weighted sum of rows of equal variance. That gives the number of rows if the
        weights are equal, and few if some dominate.
        """
        shares = gradients / self.sums(1)
        variance = np.tensordot(shares**2, self.sums(2), 2)
        return variance**2 / np.tensordot(shares**4, self.sums(4), 2)


def design_degrees(of_groups: list[float], gradients: Floats) -> Floats:
    """Give each quantity the fewest degrees of freedom of any group that it depends on."""
    return np.where(gradients.any(axis=2), of_groups, np.inf).min(axis=1)


def with_prior_events(risks: Floats, cells: Cells, seed: int) -> Floats:
    """Add Jeffreys' prior to each draw of a risk, as half a row with the event and half without.

    Resampling alone never puts an event among heavy rows that had none. These two rows get
    Dirichlet weights too, and count as one of an arm's effective rows does.
    """
    sizes = cells.sums(1) ** 2 / cells.sums(2)
    prior = np.random.default_rng(seed).gamma(PRIOR_EVENTS, size=(*risks.shape, 2))
    if cells.treated[0]:  # so that swapping the arms' labels only swaps their draws
        prior = prior[:, :, ::-1]
    return (sizes * np.clip(risks, 0, 1) + prior[..., 0]) / (sizes + prior.sum(axis=-1))


def small_sample_factor(fit: CausalFit, rows: int, sizes: list[int], *, augmented: bool) -> float:
    """Correct the draws' SD for the number of coefficients fitted, in terms of these ``sizes``."""
    if fit.dirichlet:
        # The Bayesian bootstrap needs the usual correction for degrees of freedom.
        return float(np.sqrt(rows / (rows - 1 - np.dot(fit.model.kept, sizes))))
    # A resample repeats rows, so each of its models overfits more than the sample's own does.
    models = 3 if augmented else 1  # the propensity's, and each arm's outcome's
    return float(np.sqrt(rows / (rows + models * fit.replicates.details.mean(axis=0) @ sizes)))
