"""Telling a number that codes categories, such as a site's, from one that measures something."""

import numpy as np
from scipy.special import chdtrc

from jaxlasso.arrays import Floats, Ints
from jaxlasso.methods.causal.flexible.residuals import ResidualFit

MOST_LEVELS = 200  # as for any factor
LEAST_LEVELS = 4  # with fewer, a line and one step fit every level


def category_p_value(codes: Ints, outcome: ResidualFit, treatment: ResidualFit) -> float:
    """Test whether the outcome's and the treatment's residuals differ by level, in no order.

    At most half of the evidence may be the treatment's, so that an instrument stays a number.
    """
    together = _roughness_p_value(codes, [outcome, treatment])
    return max(together, _roughness_p_value(codes, [outcome]) ** 2)


def has_overlap(codes: Ints, treated: Floats) -> bool:
    """Say whether most rows share their level with the other arm.

    They do not if whole sites were treated, and then indicators would only separate the arms.
    """
    shares = np.bincount(codes, treated) / np.bincount(codes)
    return bool(np.mean((shares[codes] > 0) & (shares[codes] < 1)) > 0.5)


def determines(codes: Ints, others: Ints) -> bool:
    """Say whether the ``others`` are constant within each level, as a site's size is."""
    return len(np.unique(others * MOST_LEVELS + codes)) == int(codes.max()) + 1


def _roughness_p_value(codes: Ints, fits: list[ResidualFit]) -> float:
    """Test the levels' scores, less what a few atoms would fit.

    That is a curve, which makes neighbouring levels alike, and a spike at one level, as at zero.
    """
    scores = [_without_largest(_level_scores(codes, fit)) for fit in fits]
    degrees = len(fits) * (int(codes.max()) - 2)  # less the line's two, and the largest
    chi_square = sum(score @ score for score in scores)
    lag_product = sum(score[1:] @ score[:-1] for score in scores)
    # In a smooth curve, neighbours share all that is beyond chance; in categories, none of it.
    if lag_product > (chi_square - degrees) / 2:
        return 1.0
    # What they do not share has, by chance alone, 3 / 2 times the variance of a χ².
    return float(chdtrc(degrees * 2 / 3, (chi_square - max(lag_product, 0)) * 2 / 3))


def _level_scores(codes: Ints, fit: ResidualFit) -> Floats:
    """Give each level's mean residual as a z score."""
    variance = fit.residual @ fit.residual / fit.degrees + 1e-12
    sums = np.bincount(codes, fit.root * fit.residual)
    return sums / np.sqrt(variance * np.bincount(codes, fit.root**2))


def _without_largest(scores: Floats) -> Floats:
    return np.where(np.abs(scores) < np.abs(scores).max(), scores, 0)
