"""What each of the causal functions' options costs, beside the default call."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import jaxlasso as jl
from benchmarks.timings.timing import measure


def report() -> pd.DataFrame:
    """Give each option's warm time over the default's, for each method."""
    table, covariates, _ = jl.datasets.predise_stand_in()
    rng, rows = np.random.default_rng(0), np.arange(len(table))
    lost = rng.random(len(table)) < 0.1
    survey = {"weights": rng.lognormal(size=len(table)), "strata": rows % 20, "cluster": rows % 40}
    options: dict[str, dict[str, Any]] = {
        "ATT": {"estimand": "att"},
        "Overlap weights": {"estimand": "overlap"},
        "Ratio scale": {"scale": "ratio"},
        "Trimming": {"trim": 0.2},
        "2 subgroups": {"by": "sex_female"},
        "5 subgroups": {"by": rows % 5},
        "Sampling weights": {"weights": survey["weights"]},
        "20 strata of 2 clusters": survey,
        "Missing covariates, by indicator": {
            "missing": "indicator",
            "data": table.assign(activity=table.activity.mask(lost)),
        },
        "Censored outcomes": {"missing": "censor", "data": table.assign(y=table.y.mask(lost))},
    }
    default = {"data": table, "outcome": "y", "treatment": "a", "covariates": covariates}
    ratios = {}
    for method in (jl.bayesian_oal, jl.oal, jl.ipw):
        call = partial(method, **default, progress=False)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            # The default is timed again for each, since the machine's pace drifts.
            ratios[f"`{method.__name__}`"] = {
                name: measure(partial(call, **option), 1.5).warm / measure(call, 1.5).warm
                for name, option in options.items()
            }
    return pd.DataFrame(ratios).rename_axis("Option")
