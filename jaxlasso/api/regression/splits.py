"""Reading ``lasso``'s ``folds``: a count, a label for each row, or (training, test) pairs."""

from typing import Any

import numpy as np
import pandas as pd

from jaxlasso.arrays import Flags, Ints
from jaxlasso.data.regression.design import RegressionDesign
from jaxlasso.methods.regression.lasso.folds import Split, assign, by_label
from jaxlasso.methods.regression.sample import RegressionArrays
from jaxlasso.options import require_count

MAX_FOLDS = 10_000


def is_pairs(folds: Any) -> bool:
    """Tell a list of (training, test) rows from a list of labels."""
    first = folds[0] if isinstance(folds, list | tuple) and folds else None
    return isinstance(first, list | tuple) and len(first) == 2 and np.ndim(first[0]) == 1


def read_splits(
    design: RegressionDesign, sample: RegressionArrays, folds: Any, seed: int
) -> list[Split]:
    """Make the splits, among the rows that the design uses."""
    if is_pairs(folds):
        splits = _from_pairs(folds, design.used)
    elif "folds" in design.columns:
        labels = pd.factorize(design.columns["folds"])[0]
        if not 1 <= labels.max() < MAX_FOLDS:
            raise ValueError(f"`folds` has {labels.max() + 1} labels. Give 2 to {MAX_FOLDS:,}.")
        splits = by_label(labels)
    else:
        require_count("folds", folds, 2, min(len(design.index), MAX_FOLDS))
        splits = by_label(assign(sample, folds, seed))
    rows, values = len(design.index), design.outcome.values
    if not sample.glm.has_dispersion and any(
        sample.glm.variance(values[own.counts(rows) > 0].mean()) == 0 for own in splits
    ):
        raise ValueError(
            f"One level of `{design.outcome.name}` is found in one fold only, or is missing from a "
            "training set, so it cannot be cross-validated. Give a fixed `penalty`, or other "
            "`folds`."
        )
    return splits


def _from_pairs(pairs: Any, used: Flags) -> list[Split]:
    if len(pairs) > MAX_FOLDS:
        raise ValueError(f"`folds` lists {len(pairs):,} splits. The limit is {MAX_FOLDS:,}.")
    places = np.where(used, np.cumsum(used) - 1, -1)

    def among_used(rows: Any) -> Ints:
        try:
            found = places[np.asarray(rows)]
        except IndexError as error:
            raise ValueError(f"`folds` must hold positions of the table's rows: {error}") from None
        return found[found >= 0]

    splits = [Split(among_used(test), among_used(training)) for training, test in pairs]
    splits = [own for own in splits if len(own.held_out)]  # a test set may have no weight
    rows = int(used.sum())
    if not splits or not all(own.counts(rows).any() for own in splits):
        raise ValueError("A split in `folds` has no usable row to train on, or none has a test.")
    return [Split(own.held_out) for own in splits] if _is_partition(splits, rows) else splits


def _is_partition(splits: list[Split], rows: int) -> bool:
    """Say whether each row is tested once, and otherwise trained on once."""
    tested = np.bincount(np.concatenate([own.held_out for own in splits]), minlength=rows)
    others = (np.array_equal(own.counts(rows), Split(own.held_out).counts(rows)) for own in splits)
    return bool((tested == 1).all()) and all(others)
