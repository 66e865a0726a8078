"""Cross-validation's training sets, each a reweighting of the one sample."""

import operator
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxlasso.arrays import Floats, Ints
from jaxlasso.core import Problem
from jaxlasso.core.batching import MEMORY_BYTES, map_in_threads, pad
from jaxlasso.core.solver import Moments
from jaxlasso.glms import LINEAR
from jaxlasso.methods.regression.paths import by_moments, by_rows
from jaxlasso.methods.regression.sample import RegressionArrays


class Split(NamedTuple):
    """The rows to test on, and those to train on. Rows may repeat.

    Folds that partition the rows need no ``training``, which is then all the other rows.
    """

    held_out: Ints
    training: Ints | None = None

    def counts(self, rows: int) -> Ints:
        """Count each row's appearances in the training set."""
        if self.training is None:
            return 1 - np.bincount(self.held_out, minlength=rows)
        return np.bincount(self.training, minlength=rows)


class Fold(NamedTuple):
    """A training problem, each term's SD in it, and the rows held out of it."""

    problem: Problem | Moments
    sd: Floats
    held_out: Ints


def assign(sample: RegressionArrays, count: int, seed: int) -> Ints:
    """Deal the rows into folds at random; a discrete outcome's values are dealt evenly."""
    order = np.random.default_rng(seed).permutation(len(sample.response))
    if not sample.glm.has_dispersion:
        order = order[np.argsort(sample.response[order], kind="stable")]
    return np.argsort(order) % count


def by_label(labels: Ints) -> list[Split]:
    """Hold out each label's rows in turn."""
    return [Split(np.flatnonzero(labels == label)) for label in range(labels.max() + 1)]


def split(sample: RegressionArrays, splits: list[Split]) -> tuple[Fold, list[Fold]]:
    """Return the whole sample, and each split's training set."""
    rows, columns = sample.matrix.shape
    # Summing out the rows makes every later step independent of their number.
    summed = sample.glm == LINEAR and columns <= max(rows, 128)
    summed = summed and 8 * columns**2 * (1 + len(splits)) <= MEMORY_BYTES
    (whole, totals), *training = (_by_moments if summed else _by_reweighting)(sample, splits)

    def sd(sums: Floats) -> Floats:
        mean, square = sums / sums[0, 0]
        variance = sample.total(np.maximum(square - mean**2, 0))
        return np.sqrt(variance / np.maximum(sample.total(totals[1] / rows), 1e-300))

    folds = [
        Fold(problem, sd(sums), held_out)
        for (problem, sums), (held_out, _) in zip(training, splits, strict=True)
    ]
    return Fold(whole, np.ones(len(sample.sizes)), np.empty(0, int)), folds


# Each gives the whole sample's problem and then every training set's, with the weighted sums of its
# columns and of their squares.
def _by_moments(sample: RegressionArrays, splits: list[Split]) -> list[tuple[Any, Floats]]:
    def moments(rows: Any) -> Moments:
        return by_moments(sample.matrix[rows], sample.response[rows], sample.weights[rows])

    if splits and all(training is None for _, training in splits):
        # The folds partition the rows, so one pass over the table serves them all.
        parts = list(map_in_threads(moments, [held_out for held_out, _ in splits]))
        whole = jax.tree.map(lambda *values: sum(values), *parts)
        problems = [whole, *(jax.tree.map(operator.sub, whole, part) for part in parts)]
    else:
        problems = list(map_in_threads(moments, [slice(None), *(rows for _, rows in splits)]))
    return [(own, np.array([own.gram[0], own.gram.diagonal()])) for own in problems]


def _by_reweighting(sample: RegressionArrays, splits: list[Split]) -> list[tuple[Any, Floats]]:
    whole, rows = by_rows(sample), len(sample.response)
    weights = sample.weights * np.array([np.ones(rows), *(own.counts(rows) for own in splits)])
    sums = np.stack([weights @ sample.matrix, weights @ sample.matrix**2], axis=1)
    problems = [whole._replace(weights=pad(own, len(whole.weights))) for own in weights]
    return list(zip(problems, sums, strict=True))
