"""Sums over the rows at risk, in NumPy, for the steps that run once on the whole sample."""

import numpy as np

from jaxlasso.arrays import Floats


def at_risk(time: Floats, values: Floats) -> Floats:
    """Sum (..., rows) values over all who are followed at least as long as each row."""
    order = np.argsort(-time)
    last = np.searchsorted(-time[order], -time, side="right") - 1
    return values.take(order, axis=-1).cumsum(axis=-1).take(last, axis=-1)


def jumps(time: Floats, events: Floats, relative: Floats) -> Floats:
    """Give each row's part in Breslow's hazard, from the weighted events and relative hazards."""
    return events / np.where(events > 0, at_risk(time, relative), 1)


def cumulative_hazard(time: Floats, events: Floats, relative: Floats) -> Floats:
    """Sum those parts up to each row's own time."""
    return at_risk(-time, jumps(time, events, relative))


def partial_deviance(time: Floats, events: Floats, weights: Floats, predictor: Floats) -> Floats:
    """Give Cox's deviance for each of the (..., rows) predictors. The ``events`` are weighted."""
    predictor = predictor - predictor.max(axis=-1, keepdims=True)
    has_event = events > 0
    relative = at_risk(time, weights * np.exp(predictor))[..., has_event]
    tied = np.bincount(np.unique(time[has_event], return_inverse=True)[1], events[has_event])
    saturated = tied @ np.log(tied)
    return np.asarray(2 * (np.log(relative) @ events[has_event] - predictor @ events - saturated))
