"""The algorithms differ only in what each iteration of the one loop does."""

from typing import NamedTuple

import numpy as np

from jaxlasso.core.linalg import AnyArray

# The curve and the marginal step each cost several iterations of the rest.
CURVE_EVERY = 5
ANNEALED_SHARE = 0.005
ALTERNATIONS = 8
# An exact iteration is cheap, and the loop stops once they converge.
EXACT_MULTIPLE = 10
EXACT_FIT = 30


class Schedule(NamedTuple):
    """One value per iteration."""

    gain: AnyArray  # the weight of the new statistics
    floor: AnyArray  # the least share of its first value that a variance may take
    curve_gain: AnyArray  # 0 leaves the curve as it is
    marginal_gain: AnyArray
    settled: AnyArray  # whether a refitted curve keeps its atoms
    plug_in: AnyArray  # whether the curve is fitted at the subjects' means, not at their draws


class Plan(NamedTuple):
    """A choice of algorithm."""

    exact: bool
    alternate: bool
    periodic: bool  # such a curve has no trend to mimic, and needs fewer marginal steps

    def schedule(self, iterations: int, *, anneal: bool = True) -> Schedule:
        """Lay out the iterations. A start that is already close needs no annealing."""
        if not self.alternate:
            return _em(iterations) if self.exact else self._saem(iterations, anneal)
        if self.exact:
            whole, length = _em(iterations), EXACT_FIT
        else:
            fits = [self._saem(iterations, anneal and not turn) for turn in range(ALTERNATIONS)]
            whole, length = Schedule(*map(np.concatenate, zip(*fits, strict=True))), iterations
        index = np.arange(len(whole.gain))
        due = 1.0 * (index % length == 0)
        return whole._replace(curve_gain=due, settled=index > 60 * length, plug_in=index >= 0)

    def _saem(self, iterations: int, anneal: bool) -> Schedule:
        """Anneal for a third of the iterations, run freely for a third, and average the rest."""
        index, third = np.arange(iterations), iterations // 3
        averaged = np.maximum(index - 2 * third + 1, 1)
        floor = anneal * (index < third) * ANNEALED_SHARE ** (index / third)
        seldom = CURVE_EVERY * (1 + self.periodic)
        curve_gain, marginal_gain = (
            (index % every == 0) / np.ceil(averaged / every)
            for every in (np.where(floor > 0, seldom, CURVE_EVERY), seldom)
        )
        return Schedule(1 / averaged, floor, curve_gain, marginal_gain, index < 0, index < 0)


def _em(iterations: int) -> Schedule:
    """Take whole steps on everything."""
    index = np.arange(EXACT_MULTIPLE * iterations)
    ones = np.ones(len(index))
    return Schedule(ones, 0 * ones, ones, ones, index > 60, index < 0)
