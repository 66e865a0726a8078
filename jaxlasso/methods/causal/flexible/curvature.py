"""A cheap check for confounding through squares and products."""

from typing import NamedTuple

import numpy as np

from jaxlasso.arrays import Floats
from jaxlasso.methods.causal.flexible.search import OutcomeRegression

SHORTLIST = 8
FALSE_ALARMS = 0.01


class Curvature(NamedTuple):
    """The bias that some products would explain, its noise, and the columns of the chief one."""

    bias: float
    noise: float
    pair: tuple[int, int]


def find_curvature(
    regression: OutcomeRegression, columns: Floats, contrast: Floats
) -> Curvature | None:
    """Find the products of ``columns`` that clearly predict the outcome, and weigh their imbalance.

    ``contrast`` holds the rows' weights, which sum to 1 in the treated and to -1 in the controls.
    """
    fit = regression.fit()
    scores = np.triu(fit.product_scores(columns, fit.residual[None]))
    left, right = np.unravel_index(np.argsort(-scores, axis=None)[:SHORTLIST], scores.shape)
    products = columns[:, left] * columns[:, right]
    added = fit.residualise(products)
    fits = added * fit.residual[:, None]
    threshold = 2 * np.log(scores.size / 2 / FALSE_ALARMS)
    clear = fits.sum(axis=0) ** 2 > threshold * (fits**2).sum(axis=0) + 1e-12
    if not clear.any():
        return None
    added, products = added[:, clear], fit.root[:, None] * products[:, clear]
    slopes = np.linalg.lstsq(added.T @ products, fit.residual @ added)[0]
    # The linear model adjusts for its share of them, but what goes with the treatment is bias.
    linear = fit.root[:, None] * regression.columns
    products -= linear @ np.linalg.lstsq(linear, products)[0]
    shares = (contrast * fit.root / regression.weights)[:, None] * products * slopes
    chief = np.flatnonzero(clear)[np.abs(shares.sum(axis=0)).argmax()]
    noise = float(np.linalg.norm(shares.sum(axis=1)))
    return Curvature(shares.sum(), noise, (int(left[chief]), int(right[chief])))
