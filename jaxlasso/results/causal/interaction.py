"""One test of whether an effect differs between a modifier's levels."""

import numpy as np
lazy from scipy.special import fdtrc

from jaxlasso.arrays import Floats
from jaxlasso.results.causal.scales import pairs
from jaxlasso.results.estimates import Estimates


def interaction_p_values(contrasts: Estimates, modifiers: list[str]) -> Floats:
    """Give each subgroup its modifier's P value, from the ``contrasts`` of every pair."""
    first, second = np.array(pairs(modifiers)).T
    gaps, variances = np.zeros((2, len(modifiers), len(modifiers)))
    gaps[first, second] = contrasts.centre
    variances[first, second] = variances[second, first] = contrasts.std_error**2
    p_values = np.empty(len(modifiers))
    for modifier in set(modifiers):
        own = np.flatnonzero(np.equal(modifiers, modifier))
        degrees = contrasts.degrees[np.isin(first, own)].min()
        p_values[own] = _wald(gaps[own[0], own[1:]], variances[np.ix_(own, own)], degrees)
    return p_values


def _wald(gaps: Floats, variances: Floats, degrees: float) -> float:
    """Test the ``gaps`` from the first level by Hotelling's F, given each pair's variance."""
    # The variance of a difference is the sum of the variances, less twice the covariance.
    covariance = (variances[:1, 1:] + variances[1:, :1] - variances[1:, 1:]) / 2
    statistic = gaps @ np.linalg.pinv(covariance, hermitian=True) @ gaps
    count, degrees = len(gaps), min(degrees, 1e9)
    if (left := degrees - count + 1) <= 0:
        return np.nan  # too few clusters to estimate that covariance
    return float(fdtrc(count, left, statistic * left / (count * degrees)))
