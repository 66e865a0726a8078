"""What can be wrong with a fit of ``a + b f(c)``."""

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.data.columns import listing
from jaxlasso.results.mixed.fit import FittedCurve

LEAST_CELLS = 40
FAINT = 6  # the squared z score of the curve in one subject


def curve_warnings(curve: FittedCurve, atoms: pd.Series, argument: Floats) -> list[str]:
    """Warn of a grid that does not suit the rows, and of a curve with no shape."""
    warnings, (low, high) = [], np.quantile(argument, [0.05, 0.95])
    if not curve.periodic and high - low < LEAST_CELLS * (curve.grid[1] - curve.grid[0]):
        warnings += [
            f"Most rows lie from {low:.4g} to {high:.4g}, too small a part of the times' range for "
            "the curve to resolve. Look for a mistyped time, or take their logarithm."
        ]
    if beyond := np.isnan(curve.at(curve.values, argument, 0)).sum():
        warnings += [
            f"{beyond} rows are shifted or stretched beyond the curve's range, where it is taken "
            "as flat. Look for mistyped times, or make fewer parameters random."
        ]
    if atoms.index.isin(["constant", "trend"]).all():
        shape = "flat" if atoms.empty else "a straight line"
        warnings += [f"No atom stands out from the noise, so the curve is {shape}."]
    return warnings


def faint_warnings(signal: Floats, noise_variance: float, subjects: int) -> list[str]:
    """Warn if a subject's rows barely show the curve, for then noise can be aligned into one."""
    faint = 0 < signal.var() * len(signal) / subjects < FAINT * noise_variance
    warning = (
        "The curve is faint beside the noise, so its shape and how subjects differ in it may be "
        "chance. Compare a fit with only the level random."
    )
    return [warning] if faint else []


def undetermined_warnings(random: list[str], std_errors: pd.Series) -> list[str]:
    """Name the variances and the fixed effects of which the data say nothing."""
    fixed = [name for name in std_errors.index[std_errors.isna()] if name not in random]
    remedies = {
        "the variance of {}. Narrow `random`.": random,
        "the value of {}. Check the model, its `start` and its `centred`.": fixed,
    }
    return [
        "The data do not identify " + remedy.format(listing([f"`{name}`" for name in names]))
        for remedy, names in remedies.items()
        if names
    ]


def drift_warnings(log_likelihoods: Floats, change: float | None, iterations: int) -> list[str]:
    """Warn if exact EM's last ``change`` was large, or SAEM still climbed before averaging."""
    if change is None:
        unaveraged = log_likelihoods[-iterations:][iterations // 3 : 2 * iterations // 3]
        _, _, earlier, later = np.array_split(unaveraged, 4)
        moving = bool(later.mean() - earlier.mean() > 1 + 3 * np.diff(later).std())
    else:
        moving = change * len(log_likelihoods) > 0.01
    remedy = 'Raise `iterations`, and look at `plot("trace")`.'
    return [f"The estimates were still moving at the end. {remedy}"] if moving else []
