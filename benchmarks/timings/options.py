"""What each of the causal functions' options costs, beside the default call."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import jaxlasso as jl
from benchmarks.timings.timing import measure


def report() -> None:
    """Print each option's warm time over the default's, for each method."""
    print("\noptions: warm time over the default call's, on the stand-in")
    table, covariates, _ = jl.datasets.predise_stand_in()
    rng, rows = np.random.default_rng(0), np.arange(len(table))
    lost = rng.random(len(table)) < 0.1
    survey = {"weights": rng.lognormal(size=len(table)), "strata": rows % 20, "cluster": rows % 40}
    options: dict[str, dict[str, Any]] = {
        "att": {"estimand": "att"},
        "overlap": {"estimand": "overlap"},
        "ratio": {"scale": "ratio"},
        "trim": {"trim": 0.2},
        "by, 2 levels": {"by": "sex_female"},
        "by, 5 levels": {"by": rows % 5},
        "weights": {"weights": survey["weights"]},
        "survey": survey,
        "indicator": {
            "missing": "indicator",
            "data": table.assign(activity=table.activity.mask(lost)),
        },
        "censor": {"missing": "censor", "data": table.assign(y=table.y.mask(lost))},
    }
    default = {"data": table, "outcome": "y", "treatment": "a", "covariates": covariates}
    ratios = {}
    for method in (jl.bayesian_oal, jl.oal, jl.ipw):
        call = partial(method, **default, progress=False)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            # The default is timed again for each, since the machine's pace drifts.
            ratios[method.__name__] = {
                name: measure(partial(call, **option), 1.5).warm / measure(call, 1.5).warm
                for name, option in options.items()
            }
    print(pd.DataFrame(ratios).round(2).to_string(), flush=True)
