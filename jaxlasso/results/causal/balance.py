"""The standardised difference, as R's cobalt defines it with ``binary="std"``."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Flags, Floats

STAGES = ["before", "after"]
NOTABLE_DIFFERENCE = 0.1  # the usual bar
SLAB_CELLS = 2**16  # a table is summarised a few rows at a time, which stay in cache


class Weighting(NamedTuple):
    """Each row's arm, its sampling weight, and its final weight."""

    treated: Flags
    before: Floats
    after: Floats
    arms: tuple[int, ...]  # those of the target population

    def among(self, rows: Any) -> Weighting:
        """Keep some of the rows."""
        return Weighting(self.treated[rows], self.before[rows], self.after[rows], self.arms)


class ArmMoments(NamedTuple):
    """Weighted summaries of columns, each (stage, arm, column)."""

    total: Floats  # of the weights, where the column is not missing
    mean: Floats
    variance: Floats

    @property
    def difference(self) -> Floats:
        """The treated arm's mean less the control arm's, at each stage."""
        return self.mean[:, 1] - self.mean[:, 0]


def moments(values: Floats, weighting: Weighting) -> ArmMoments:
    """Summarise the values that are not NaN. A two-valued column's variance is ``p (1 - p)``."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    binary, by_arm = np.ones(values.shape[1], bool), []
    for rows in (np.flatnonzero(weighting.treated == arm) for arm in (0, 1)):
        slabs = np.array_split(rows, 1 + len(rows) * values.shape[1] // SLAB_CELLS)
        # Measured from one of its own values, a constant has a variance of exactly zero.
        origin = np.fmin.reduce([np.fmin.reduce(values[slab], initial=np.nan) for slab in slabs])
        sums = np.zeros((4, 2, values.shape[1]))
        for slab in slabs:
            weights, own = np.stack([weighting.before[slab], weighting.after[slab]]), values[slab]
            binary &= ~((low < own) & (own < high)).any(axis=0)
            seen = 1.0 * ~np.isnan(own)
            shifted = np.fmax(own - origin, 0)  # and 0 where it is missing
            sums += weights @ seen, weights**2 @ seen, weights @ shifted, weights @ shifted**2
        by_arm.append((origin, sums))
    origin, sums = (np.stack(parts, axis=-2) for parts in zip(*by_arm, strict=True))
    total, squared_weights, first, second = sums
    with np.errstate(invalid="ignore", divide="ignore"):  # an arm may have no value
        mean = first / total
        variance = np.maximum(second / total - mean**2, 0)
        variance /= np.where(binary | (variance == 0), 1, 1 - squared_weights / total**2)
    return ArmMoments(total, origin + mean, variance)


def scale_shares(variance: Floats, arms: tuple[int, ...]) -> Floats:
    """Say how much each arm's (arm, column) variance counts towards a difference's scale.

    A target of one arm uses that arm's, unless it is zero. Otherwise the two are averaged.
    """
    if len(arms) != 1:
        return np.full(variance.shape, 0.5)
    return np.where(variance[arms[0]] > 0, np.eye(2)[arms[0]][:, None], 0.5)


def standardised_differences(summary: ArmMoments, arms: tuple[int, ...]) -> Floats:
    """Divide each stage's differences by the SD before weighting; NaN if that is zero."""
    variance = (scale_shares(summary.variance[0], arms) * summary.variance[0]).sum(axis=0)
    return summary.difference / np.sqrt(np.where(variance > 0, variance, np.nan))


def factor_differences(summary: ArmMoments, arms: tuple[int, ...]) -> Floats:
    """Measure a factor's difference at each stage, by Yang and Dalton's Mahalanobis distance."""
    shares = scale_shares(summary.variance[0].min(axis=1, keepdims=True), arms)[:, 0]
    covariances = [np.diag(levels) - np.outer(levels, levels) for levels in summary.mean[0]]
    covariance = np.nan_to_num(np.tensordot(shares, covariances, 1))
    precision = np.linalg.pinv(covariance, 1e-12, hermitian=True)
    return np.sqrt(np.abs(((summary.difference @ precision) * summary.difference).sum(axis=1)))


def balance_table(values: Floats, labels: pd.MultiIndex, weighting: Weighting) -> pd.DataFrame:
    """Tabulate the differences of the columns that vary; ``labels`` are their names and terms."""
    differences = standardised_differences(moments(values, weighting), weighting.arms)
    return pd.DataFrame(differences.T, labels, STAGES).dropna(how="all").reset_index("term")
