"""The standardised difference, as R's cobalt defines it with ``binary="std"``."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Flags, Floats

STAGES = ["before", "after"]
SLAB_CELLS = 2**23  # a large table is summarised a few columns at a time, to spare copies of it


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
    slabs = np.array_split(values, min(1 + values.size // SLAB_CELLS, values.shape[1] or 1), axis=1)
    return ArmMoments(*np.concatenate([_moments(slab, weighting) for slab in slabs], axis=-1))


def _moments(values: Floats, weighting: Weighting) -> Floats:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    binary = ~((low < values) & (values < high)).any(axis=0)
    by_arm = []
    for rows in (~weighting.treated, weighting.treated):
        weights, arm = np.stack([weighting.before[rows], weighting.after[rows]]), values[rows]
        seen, first = 1.0 * ~np.isnan(arm), np.fmin.reduce(arm)
        shifted, total = np.where(seen, arm - first, 0), weights @ seen
        with np.errstate(invalid="ignore", divide="ignore"):  # an arm may have no value
            mean = weights @ shifted / total
            variance = np.maximum(weights @ shifted**2 / total - mean**2, 0)
            variance /= np.where(binary | (variance == 0), 1, 1 - weights**2 @ seen / total**2)
        by_arm.append((total, first + mean, variance))
    return np.transpose(by_arm, (1, 2, 0, 3))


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
