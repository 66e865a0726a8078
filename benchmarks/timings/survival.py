"""Times to event and rates: the causal functions on RHC, and the lasso beside glmnet."""

import warnings
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import jaxlasso as jl
from benchmarks import reference
from benchmarks.baselines import r
from benchmarks.timings.timing import measure

HORIZON, DRAWS, TIMED_IN_R = 180, 2000, 50
SHAPES = [(2000, 20), (10_000, 100), (300, 1000)]


def report() -> pd.DataFrame:
    """Time default calls beside those on death by day 30, and a plain bootstrap beside R's."""
    (table, covariates), rows = reference.rhc_survival(), []
    model = {"treatment": "a", "covariates": covariates, "progress": False}
    outcome = jl.Survival("days", "y", horizon=HORIZON)
    with warnings.catch_warnings(action="ignore"):
        for method in (jl.bayesian_oal, jl.oal, jl.ipw):
            binary = measure(partial(method, reference.rhc().data, "y", **model), patience=8)
            ours = measure(partial(method, table, outcome, **model), patience=12)
            rows.append(_row(f"`{method.__name__}`", ours, "The binary outcome", binary.warm))
        outcome = jl.Survival("days", "y", horizon=HORIZON, censoring="independent")
        plain = {"estimator": "iptw", "flexible": False, "draws": DRAWS}
        ours = measure(partial(jl.ipw, table, outcome, **model, **plain), patience=8)
    numbers = reference.rhc_as_numbers().data.assign(days=table.days, y=1 * (table.y == "Yes"))
    theirs = r.run_script("survival.R", [numbers], TIMED_IN_R, HORIZON)
    np.testing.assert_allclose(ours.result.estimate, theirs["estimate"][0], atol=1e-6)
    seconds = float(theirs["seconds"]) * DRAWS / TIMED_IN_R
    return pd.DataFrame([*rows, _row("`ipw`, as in R", ours, "glm and survival", seconds)])


def _row(call: str, ours: Any, peer: str, seconds: float) -> dict[str, Any]:
    return {
        "Call": call,
        "Cold, s": ours.cold,
        "Warm, s": ours.warm,
        "Draws": len(ours.result.draws),
        "Against": peer,
        "Its time, s": seconds,
        "Ours over that": ours.warm / seconds,
    }


def report_lasso() -> pd.DataFrame:
    """Time 100 penalties and 10 folds, and compare the chosen fit with glmnet's exact one."""
    rows = []
    for shape, family in product(SHAPES, ["cox", "poisson"]):
        table, covariates, _ = jl.datasets.cohort(*shape)
        x, folds = table[covariates].to_numpy(), 1 + np.arange(len(table)) % 10
        # Not days: glmnet keeps a censored row in a tie by adding 2e-14, too little for those.
        time, y = table[["years", "died" if family == "cox" else "admissions"]].to_numpy().T
        outcome = jl.Survival(time, y) if family == "cox" else jl.Rate(y, time)
        with warnings.catch_warnings(action="ignore"):
            ours = measure(partial(jl.lasso, x, outcome, folds=folds))
        fit, penalties = ours.result, ours.result.path.index.to_numpy()
        glmnet = partial(r.glmnet, x, y, family=family, time=time)
        theirs = glmnet(penalties, folds=folds, calls=3 if len(x) < 5000 and len(x.T) < 500 else 1)
        exact = glmnet(penalties[penalties >= fit.penalty], threshold=1e-16)["coef"][-1]
        rows.append(
            {
                "Shape": "{:,} × {:,}".format(*shape),
                "Model": family.capitalize(),
                "Cold, s": ours.cold,
                "Warm, s": ours.warm,
                "Speed-up": np.median(theirs["seconds"]) / ours.warm,
                "Gap in the slopes": f"{abs(fit.coef - exact[-len(covariates) :]).max():.0e}",
            }
        )
    return pd.DataFrame(rows)
