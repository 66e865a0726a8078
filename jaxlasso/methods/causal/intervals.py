"""The rules that turn draws of the arms' means into standard errors and degrees of freedom."""

from typing import NamedTuple, Self

import numpy as np

from jaxlasso.arrays import Flags, Floats
from jaxlasso.methods.causal.replicates import CausalFit
from jaxlasso.tuning import PRIOR_EVENTS


class Cells(NamedTuple):
    """Sums of the final weights' powers, by (group, arm). The first group is everybody."""

    totals: Floats
    squares: Floats
    fourth_powers: Floats

    @classmethod
    def of_rows(cls, groups: Flags, treated: Floats, weights: Floats) -> Self:
        """Sum over the rows, given (groups, rows) indicators."""
        by_arm = weights * (treated == np.arange(2)[:, None])
        return cls(*(groups @ by_arm.T**power for power in (1, 2, 4)))

    def satterthwaite(self, gradients: Floats) -> Floats:
        """Count the degrees of freedom of quantities with (quantities, groups, 2) gradients.

        Each is a weighted sum of rows of equal variance. That gives the number of rows if the
        weights are equal, and few if some dominate.
        """
        shares = gradients / self.totals
        variance = np.tensordot(shares**2, self.squares, 2)
        return variance**2 / np.tensordot(shares**4, self.fourth_powers, 2)


def design_degrees(of_groups: list[float], gradients: Floats) -> Floats:
    """Give each quantity the fewest degrees of freedom of any group that it depends on."""
    return np.where(gradients.any(axis=2), of_groups, np.inf).min(axis=1)


def with_prior_events(risks: Floats, cells: Cells, seed: int, *, swap: bool) -> Floats:
    """Add Jeffreys' prior to each draw of a risk, as half a row with the event and half without.

    Resampling alone never puts an event among heavy rows that had none. These two rows get
    Dirichlet weights too, and count as one of an arm's effective rows does.
    """
    sizes = cells.totals**2 / cells.squares
    prior = np.random.default_rng(seed).gamma(PRIOR_EVENTS, size=(*risks.shape, 2))
    if swap:
        prior = prior[:, :, ::-1]
    return (sizes * np.clip(risks, 0, 1) + prior[..., 0]) / (sizes + prior.sum(axis=-1))


def small_sample_factor(
    fit: CausalFit, kept: Flags, rows: int, sizes: list[int], *, augmented: bool
) -> float:
    """Correct the draws' SD for the number of coefficients fitted, in terms of these ``sizes``.

    ``kept`` says which terms each draw kept.
    """
    if fit.dirichlet:
        # The Bayesian bootstrap needs the usual correction for degrees of freedom.
        return float(np.sqrt(rows / (rows - 1 - np.dot(fit.model.kept, sizes))))
    # A resample repeats rows, so each of its models overfits more than the sample's own does.
    models = 3 if augmented else 1  # the propensity's, and each arm's outcome's
    return float(np.sqrt(rows / (rows + models * kept.mean(axis=0) @ sizes)))
