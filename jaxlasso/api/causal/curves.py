"""From the draws of a time to event to each arm's curve, with its band."""

import numpy as np

from jaxlasso.api.causal.comparing import Collect
from jaxlasso.arrays import Floats
from jaxlasso.data.causal.design import StudyRows
from jaxlasso.outcomes import CURVE_STEPS, PLACE_OF_SCALE
from jaxlasso.results.causal.curves import Curves
from jaxlasso.results.causal.uncertainty import Linearised, Quantities
from jaxlasso.results.estimates import Estimates

FIRST_TIME = 1 + len(PLACE_OF_SCALE)  # the place at which a method's curves begin


def with_curves_following(draws: Floats, risks: Floats) -> Floats:
    """Replace the drawn risks, and spread each one's change over any curve that leads up to it."""
    changed, finite = draws.copy(), np.isfinite(risks).all(axis=(1, 2))
    changed[:, 0] = risks
    totals = draws[finite].sum(axis=0)
    progress = np.clip(totals[FIRST_TIME:] / np.maximum(totals[0], 1e-300), 0, 1)
    changed[:, FIRST_TIME:] += progress * (risks - draws[:, 0])[:, None]
    return changed


def estimate_curves(
    sample: StudyRows, draws: Floats, of_sample: Floats | None, collect: Collect
) -> Curves | None:
    """Treat the risk at each time as that at the horizon is treated, with its control variates.

    The estimates are those ``of_sample`` if it is given, and otherwise the draws' mean.
    """
    if draws.shape[1] <= FIRST_TIME:
        return None
    assert sample.outcome.follow_up is not None
    period, time, *_ = sample.outcome.follow_up
    times, usable = period.round_times(CURVE_STEPS), np.isfinite(draws[:, 0]).all(axis=(1, 2))
    places, risks = slice(FIRST_TIME, FIRST_TIME + len(times)), collect(usable, 0)
    assert not isinstance(risks.uncertainty, Linearised)
    cells = np.eye(risks.centre.size).reshape(-1, *risks.centre.shape)
    gradients = np.tile(cells, (len(times), 1, 1))
    centre = np.zeros(len(gradients)) if of_sample is None else of_sample[places].ravel()
    uncertainty = risks.uncertainty._replace(draws=draws[usable, places])
    std_error, drawn, law, quantiles = uncertainty.spread(
        Quantities(lambda curves: curves.reshape(len(curves), -1), centre, gradients)
    )
    centre, degrees = law.mean if of_sample is None else centre, risks.degrees(gradients)
    kept = drawn if quantiles and law.skewness is None else drawn[:0]  # only quantiles need them
    estimates = Estimates(centre, std_error, kept, degrees, quantiles, law, limits=risks.bounds)
    arms = sample.treatment.values == np.arange(2)[:, None]
    at_risk = [
        [len(own) - np.searchsorted(own, times) for own in (np.sort(time[rows & a]) for a in arms)]
        for rows in sample.groups
    ]
    return Curves(times, estimates, np.moveaxis(np.array(at_risk), -1, 0))
