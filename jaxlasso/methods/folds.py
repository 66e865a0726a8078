"""Cross-validation's training sets, each a reweighting of the one sample."""

import operator
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxlasso.core.batching import MEMORY_BYTES, map_in_threads
from jaxlasso.core.solver import Moments, Problem
from jaxlasso.methods.paths import by_moments, by_rows
from jaxlasso.methods.sample import Sample
from jaxlasso.methods.study import Floats


class Fold(NamedTuple):
    """A training problem, each term's SD in it, and the rows held out of it."""

    problem: Problem | Moments
    spread: Floats
    held_out: NDArray[np.int_]


def assign(sample: Sample, count: int, seed: int) -> NDArray[np.int_]:
    """Deal the rows into folds at random; a binary outcome's events are dealt evenly."""
    order = np.random.default_rng(seed).permutation(len(sample.response))
    if sample.binary:
        order = order[np.argsort(sample.response[order], kind="stable")]
    return np.argsort(order) % count


def split(sample: Sample, labels: NDArray[np.int_] | None) -> tuple[Fold, list[Fold]]:
    """Return the whole sample, and what is left of it without each fold."""
    (rows, columns), count = sample.matrix.shape, 0 if labels is None else labels.max() + 1
    held = [np.flatnonzero(labels == label) for label in range(count)]
    # Summing out the rows makes every later step independent of their number.
    summed = not sample.binary and columns <= max(rows, 128)
    summed = summed and 8 * columns**2 * (1 + count) <= MEMORY_BYTES
    whole, problems, sums = (_by_subtraction if summed else _by_reweighting)(sample, held)
    totals = sums.sum(axis=0)

    def spread(label: int) -> Floats:
        mean, square = (totals - sums[label]) / (totals - sums[label])[0, 0]
        variance = sample.total(np.maximum(square - mean**2, 0))
        return np.sqrt(variance / np.maximum(sample.total(totals[1] / rows), 1e-300))

    folds = [Fold(problems[label], spread(label), held[label]) for label in range(count)]
    return Fold(whole, np.ones(len(sample.sizes)), np.empty(0, int)), folds


# Each returns the whole problem, the training problems, and the weighted sums of each column and of
# its square over each fold's held-out rows.
def _by_subtraction(sample: Sample, held: list[NDArray[np.int_]]) -> tuple[Any, list[Any], Floats]:
    def moments(label: int) -> Moments:
        rows = held[label] if held else slice(None)
        return by_moments(sample.matrix[rows], sample.response[rows], sample.weights[rows])

    parts = list(map_in_threads(moments, range(max(len(held), 1))))
    whole = jax.tree.map(lambda *values: sum(values), *parts)
    sums = np.array([[part.gram[0], part.gram.diagonal()] for part in parts])
    return whole, [jax.tree.map(operator.sub, whole, part) for part in parts], sums


def _by_reweighting(sample: Sample, held: list[NDArray[np.int_]]) -> tuple[Any, list[Any], Floats]:
    whole, problems, sums = by_rows(sample), [], []
    for rows in held:
        weights, matrix = whole.weights.copy(), sample.matrix[rows]
        sums.append([weights[rows] @ matrix, weights[rows] @ matrix**2])
        weights[rows] = 0
        problems.append(whole._replace(weights=weights))
    return whole, problems, np.array(sums)


def deviance(sample: Sample, rows: NDArray[np.int_], coef: Floats) -> Floats:
    """Average the squared error or the deviance over ``rows``, for each row of ``coef``."""
    used = coef.any(axis=0)
    matrix = sample.matrix[rows]
    predictor = coef @ matrix.T if used.mean() > 0.5 else coef[:, used] @ matrix[:, used].T
    response, weights = sample.response[rows], sample.weights[rows]
    if sample.binary:
        return 2 * np.logaddexp(0, (1 - 2 * response) * predictor) @ weights / weights.sum()
    return (predictor - response) ** 2 @ weights / weights.sum()
