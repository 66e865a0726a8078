"""Numbers that lie apart from the rest of their column: codes for missing, and typing errors."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.columns import listing
from jaxlasso.data.levels import label

FAR = 2  # a gap of so many times the range of the other values
MOST_APART = 3  # distinct codes, as in 7, 8 and 9; or far-out rows
LEAST_REPEATS = 3
MANY_VALUES = 20
CHANCE = 1e-3
SAMPLED_ROWS = 1000


class _Tail(NamedTuple):
    """A column's distinct values, split into the outermost few and the rest.

    Both run outwards, so they fall if the tail is the lower one.
    """

    outer: Floats
    rest: Floats
    outer_rows: int
    typical_rows: float  # of one of the other values

    @property
    def gap(self) -> float:
        return float(abs(self.outer[0] - self.rest[-1]))

    @property
    def is_far(self) -> bool:
        return bool(self.gap > FAR * np.ptp(self.rest))

    @property
    def is_far_from_most(self) -> bool:
        """Whether it is far once the next few values, which might hide that, are left aside."""
        spared = (MOST_APART - len(self.outer)) * (len(self.rest) > MANY_VALUES)
        return bool(self.gap > FAR * np.ptp(self.rest[: len(self.rest) - spared]))

    @property
    def is_code(self) -> bool:
        """Whether it is an isolated code of all nines, or another outlying value that repeats.

        The levels of a design, such as weeks 0, 1, 2 and 12, may be as isolated, but are not rare.
        """
        outermost, step = self.outer[-1], np.abs(np.diff(self.rest[-5:])).max()
        alike = bool(np.all(np.abs(self.outer - outermost) <= 0.25 * abs(outermost)))
        if alike and re.fullmatch(r"-?9+(\.9+)?", label(outermost)):
            return self.is_far or bool(self.outer_rows * np.log(step / self.gap) < np.log(CHANCE))
        if self.outer_rows < LEAST_REPEATS or not self.outer.all() or (self.outer % 1).any():
            return False
        rare = len(self.rest) > MANY_VALUES or self.outer_rows < self.typical_rows / 2
        only_negatives = self.outer[0] < 0 <= self.rest.min()
        continues_scale = np.isclose(self.gap, abs(self.rest[-1] - self.rest[-2]))
        return bool(rare and ((alike and self.is_far) or (only_negatives and not continues_scale)))


def check_outliers(frame: pd.DataFrame, rows: pd.Index, known: Collection[float] = ()) -> list[str]:
    """Refuse codes for missing values, but for the ``known`` ones; warn of a few far-out rows.

    ``frame`` holds numbers, and ``rows`` its rows' labels.
    """
    values, codes, far_out = frame.to_numpy(float), dict[str, list[float]](), []
    for place in np.flatnonzero(_suspects(values)).tolist():
        name, column = str(frame.columns[place]), values[:, place]
        tails = _tails(column)
        if found := {value for tail in tails if tail.is_code for value in tail.outer}:
            codes |= {} if found <= set(known) else {name: sorted(found)}
        elif far := [
            tail for tail in tails if tail.is_far_from_most and _is_few(tail, len(column))
        ]:
            far_out += [
                f"`{name}` is {label(column[row])} in row {rows[row]}"
                for row in np.flatnonzero(np.isin(column, far[-1].outer)).tolist()
            ]
    if codes:
        raise ValueError(_describe_codes(frame, codes))
    if not far_out:
        return []
    return [
        f"{listing(far_out)}: far from the column's other values. One row can then decide a "
        "slope. Correct it if it is a mistake; otherwise consider the column's logarithm."
    ]


def _suspects(values: Floats) -> Flags:
    """Flag the columns that deserve sorting: their ends are round, or their outer parts empty."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    sample, near = values[:: 1 + len(values) // SAMPLED_ROWS], (high - low) / (1 + FAR)
    outside = np.minimum((sample > low + near).sum(axis=0), (sample < high - near).sum(axis=0))
    whole = (low % 1 == 0) & (high % 1 == 0)
    round_end = [(np.round(100 * end, 6) % 1 == 0) & (end != 0) for end in (low, high)]
    return (np.any(round_end, axis=0) | (outside <= MOST_APART)) & (high - low > 2 * whole)


def _tails(column: Floats) -> list[_Tail]:
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return [
        _Tail(ordered[-size:], ordered[:-size], int(rows[-size:].sum()), rows[:-size].mean())
        for ordered, rows in [(levels, counts), (levels[::-1], counts[::-1])]
        for size in range(1, min(MOST_APART, len(levels) - 2) + 1)
    ]


def _is_few(tail: _Tail, rows: int) -> bool:
    return tail.outer_rows <= min(MOST_APART, rows // 10)


def _describe_codes(frame: pd.DataFrame, codes: dict[str, list[float]]) -> str:
    (name, found), *others = codes.items()
    coded, written = frame[name].isin(found), ", ".join(map(label, found))
    rest = frame.loc[~coded, name]
    also = f" So do values of {listing([f'`{other}`' for other, _ in others])}." if others else ""
    return (
        f"`{name}` holds {written} in {coded.sum()} of its rows, apart from its other values "
        f"({rest.min():.4g} to {rest.max():.4g}), which looks like a code for missing.{also} "
        f"Recode it, as with `table[{name!r}].replace([{written}], np.nan)`. To keep it as a real "
        f"value, write `I({name})` in place of the column's name."
    )
