"""What the rows show with no adjustment: counts by arm, and the crude comparison."""

from functools import partial

import numpy as np
import pandas as pd

from jaxlasso.api.causal.arm_means import arm_means, compare_replicates
from jaxlasso.api.causal.scale_faults import scale_faults
from jaxlasso.core import survey_bootstrap
from jaxlasso.data.causal.design import StudyRows
from jaxlasso.methods.causal import intervals
from jaxlasso.results.causal.baseline import ARMS
from jaxlasso.results.causal.scales import OnScale, Scales, compare_arms
from jaxlasso.results.causal.uncertainty import Linearised


def count_rows(sample: StudyRows) -> pd.DataFrame:
    """Count all the rows, and each arm's outcomes and events: overall, then in each subgroup."""
    groups, outcome = sample.groups, sample.outcome.values
    counts = {"rows": groups.sum(axis=1)}
    for code, arm in enumerate(ARMS):
        own = groups & (sample.treatment.values == code)
        counts[f"{arm}_rows"] = (own & ~np.isnan(outcome)).sum(axis=1)
        if sample.outcome.event is not None:
            counts[f"{arm}_events"] = (own & (outcome == 1)).sum(axis=1)
    return pd.DataFrame(counts, pd.MultiIndex.from_tuples([("", ""), *sample.subgroups]))


def compare_crudely(sample: StudyRows, asked: str) -> Scales:
    """Compare the arms' means under the sampling weights alone, with the design's errors."""
    sample = sample._replace(subgroups={})
    treated, outcome = sample.treatment.values, np.nan_to_num(sample.outcome.values)
    weights = sample.observed_weights * (treated == np.arange(2)[:, None])
    shares = weights / weights.sum(axis=1, keepdims=True)
    centre = shares @ outcome
    if sample.replicates is not None:
        factors = sample.replicates.factors
        with np.errstate(invalid="ignore"):  # a replicate may lose an arm
            replicated = factors @ (weights * outcome).T / (factors @ weights.T)
        return compare_replicates(sample, asked, np.vstack([centre, replicated])[:, None])

    influence = shares * (outcome - centre[:, None])
    if (clusters := sample.clusters) is None:
        rows = np.count_nonzero(weights, axis=1)[:, None]
        terms = influence * np.sqrt(rows / (rows - 1))
        degrees = intervals.Cells.of_rows(sample.groups, treated, weights.sum(axis=0)).satterthwaite
    else:
        scheme = survey_bootstrap(clusters.sizes, clusters.of_row)
        terms = clusters.sd_factor * scheme.by_cluster(influence)
        degrees = partial(intervals.design_degrees, [clusters.degrees(sample.groups[0])])
    means = arm_means(sample, centre[None], Linearised(terms @ terms.T), degrees)
    return {
        scale: fault or OnScale(compare_arms(means, scale, []), 0, [])
        for scale, fault in scale_faults(sample, asked).items()
    }
