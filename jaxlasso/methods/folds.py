"""Cross-validation's training sets, each a reweighting of the one sample."""

from typing import NamedTuple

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
    everything, nothing = np.ones(len(sample.sizes)), np.empty(0, int)

    def summarise(label: int) -> tuple[Moments | None, Floats]:
        matrix, weights = sample.matrix[held[label]], sample.weights[held[label]]
        if not summed:
            return None, np.stack([weights @ matrix, weights @ matrix**2])
        moments = by_moments(matrix, sample.response[held[label]], weights)
        return moments, np.stack([moments.gram[0], moments.gram.diagonal()])

    parts = list(map_in_threads(summarise, range(count)))
    if not summed:
        whole: Problem | Moments = by_rows(sample)
    elif parts:
        whole = Moments(*(sum(part[field] for part, _ in parts if part) for field in range(3)))
    else:
        whole = by_moments(sample.matrix, sample.response, sample.weights)
    totals = sum(sums for _, sums in parts)

    def leave_out(label: int) -> Fold:
        moments, sums = parts[label]
        weights = np.where(labels == label, 0, sample.weights)
        mean, square = (totals - sums) / weights.sum()
        variance = sample.total(np.maximum(square - mean**2, 0))
        reference = np.maximum(sample.total(totals[1] / rows), 1e-300)
        if moments is None:
            problem = whole._replace(weights=weights)
        else:
            problem = Moments(*(whole[field] - moments[field] for field in range(3)))
        return Fold(problem, np.sqrt(variance / reference), held[label])

    return Fold(whole, everything, nothing), [leave_out(label) for label in range(count)]


def deviance(sample: Sample, rows: NDArray[np.int_], coef: Floats) -> Floats:
    """Average the squared error or the binomial deviance over ``rows``, for each row of ``coef``."""
    used = coef.any(axis=0)
    matrix = sample.matrix[rows]
    predictor = coef @ matrix.T if used.mean() > 0.5 else coef[:, used] @ matrix[:, used].T
    response, weights = sample.response[rows], sample.weights[rows]
    if sample.binary:
        return 2 * np.logaddexp(0, (1 - 2 * response) * predictor) @ weights / weights.sum()
    return (predictor - response) ** 2 @ weights / weights.sum()
