"""What the rows show with no adjustment: counts by arm, and the crude comparison."""

from functools import partial

import jax
import numpy as np
import pandas as pd

from jaxlasso.api.causal.arm_means import collect_replicates
from jaxlasso.api.causal.comparing import arm_means, on_every_scale
from jaxlasso.arrays import Flags
from jaxlasso.core import survey_bootstrap
from jaxlasso.data.causal.design import StudyRows
from jaxlasso.methods.causal import intervals
from jaxlasso.methods.causal.crude import crude_estimates
from jaxlasso.methods.causal.study import Study
from jaxlasso.results.causal.baseline import ARMS
from jaxlasso.results.causal.scales import ArmMeans, Scales
from jaxlasso.results.causal.uncertainty import Linearised


def count_rows(sample: StudyRows) -> pd.DataFrame:
    """Count the rows, and each arm's outcomes, events and time: overall, then in each subgroup."""
    groups, tallies = sample.groups, sample.kind.tallies(sample.outcome)
    counts = {"rows": groups.sum(axis=1)}
    for code, arm in enumerate(ARMS):
        own = groups & (sample.treatment.values == code)
        counts[f"{arm}_rows"] = (own & ~np.isnan(sample.outcome.values)).sum(axis=1)
        for name, values in tallies.items():
            totals = own @ values
            counts[f"{arm}_{name}"] = totals if name == "time" else totals.round().astype(int)
    return pd.DataFrame(counts, pd.MultiIndex.from_tuples([("", ""), *sample.subgroups]))


def compare_crudely(sample: StudyRows, study: Study, asked: str) -> Scales:
    """Compare the arms under the sampling weights alone, with the design's errors."""
    sample = sample._replace(subgroups={})
    centre, variation = jax.device_get(crude_estimates(study.sample, study.outcome))
    if sample.replicates is not None:
        return on_every_scale(sample, asked, variation[1:], collect_replicates(sample, variation))

    treated, weights = sample.treatment.values, sample.observed_weights
    influence = variation[:, 0, :, : len(treated)]
    if (clusters := sample.clusters) is None:
        rows = np.bincount(treated.astype(int), weights > 0)[treated.astype(int)]
        terms = list(influence * np.sqrt(rows / (rows - 1)))
        degrees = intervals.Cells.of_rows(sample.groups, treated, weights).satterthwaite
    else:
        scheme = survey_bootstrap(clusters.sizes, clusters.of_row)
        terms = [clusters.sd_factor * scheme.by_cluster(own) for own in influence]
        degrees = partial(intervals.design_degrees, [clusters.degrees(sample.groups[0])])

    def collect(usable: Flags, place: int) -> ArmMeans:
        uncertainty = Linearised(terms[place] @ terms[place].T)
        return arm_means(sample, place, centre[place], uncertainty, degrees)

    return on_every_scale(sample, asked, np.empty((0, *centre.shape)), collect)
