"""The two grids of time on which survival is estimated.

The curves step at every event time. The models work on coarser bins, each with a like share of
the rows that leave, and their predictions are constant over an interval of several bins.
"""

from typing import NamedTuple, Self

import numpy as np

from jaxlasso.arrays import Floats, Ints
from jaxlasso.core import RiskSets
from jaxlasso.core.batching import pad
from jaxlasso.core.linalg import AnyArray
from jaxlasso.outcomes import CURVE_STEPS, Period
from jaxlasso.tuning import BINS_PER_INTERVAL, INTERVALS

BINS = INTERVALS * BINS_PER_INTERVAL


class Timeline(NamedTuple):
    """Where each event time and each row lies. An event here is of any cause, unless stated."""

    sets: RiskSets  # one for each event time
    remaining: AnyArray  # per set: the share of the horizon that is still to come
    interval: AnyArray  # per set
    shares: AnyArray  # (2, sets): of their interval's events of interest, and of all its events
    ends: AnyArray  # per interval: the number of sets up to its end
    shown: AnyArray  # per time of the curves: the number of sets up to then
    last_interval: AnyArray  # per row: that of the last set that it is in
    exposure: AnyArray  # per row: the share of that interval's events that it could have had
    bins: RiskSets  # for the models of the events
    censoring_bins: RiskSets
    bin_shares: AnyArray  # (intervals, bins of each): of the interval's events

    @classmethod
    def build(cls, period: Period, time: Floats, of_cause: Floats, of_any: Floats) -> Self:
        """Lay out the padded rows, given who had the event of interest, and who had any."""
        sets, times = RiskSets.of_times(time, of_any), np.unique(time[of_any > 0])
        has_left = (of_any > 0) | ((time >= 0) & (time < period.horizon))
        exits = np.sort(time[has_left])

        def bin_of(times: Floats) -> Ints:
            return np.minimum(BINS * np.searchsorted(exits, times) // len(exits), BINS - 1)

        bins, interval = bin_of(time), bin_of(times) // BINS_PER_INTERVAL
        counts = np.array([np.bincount(sets.reached, own)[1:] for own in (of_cause, of_any)])
        totals = np.array([np.bincount(interval, own, INTERVALS) for own in counts])
        shares = counts / np.maximum(totals, 1)[:, interval]
        passed = np.cumsum(counts[1]) - (np.cumsum(totals[1]) - totals[1])[interval]
        exposure = np.append(0, passed / totals[1, interval])[sets.reached]
        by_bin = np.bincount(bins, of_any, BINS).reshape(INTERVALS, BINS_PER_INTERVAL)
        shown = pad(period.round_times(CURVE_STEPS), CURVE_STEPS + 1, fill=period.horizon)
        return cls(
            sets=sets,
            remaining=pad(1 - times / period.horizon, sets.count),
            interval=pad(interval, sets.count, fill=INTERVALS - 1),
            shares=pad(shares, 2, sets.count),
            ends=np.searchsorted(interval, np.arange(INTERVALS), side="right"),
            shown=np.searchsorted(times, shown, side="right"),
            last_interval=np.append(0, interval)[sets.reached].astype(np.int32),
            exposure=np.where(of_any > 0, 1, exposure),
            bins=RiskSets((bins + 1).astype(np.int32), BINS),
            # An event comes before any censoring that is tied with it.
            censoring_bins=RiskSets((bins + 1 - of_any).astype(np.int32), BINS),
            bin_shares=by_bin / np.maximum(totals[1], 1)[:, None],
        )
