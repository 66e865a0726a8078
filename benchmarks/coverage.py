"""How often the default 95% intervals hold the truth, on simulated data."""

import warnings
from collections.abc import Callable
from functools import partial

import pandas as pd

import jaxlasso as jl

DESIGNS = {
    "scenario 1 (500 x 20)": partial(jl.datasets.scenario, 1, 500, 20),
    "stand-in (1,147 x 26)": jl.datasets.predise_stand_in,
}


def report(data_sets: int) -> None:
    """Print each method's coverage and errors on each design; data set i uses seed i."""
    for design, simulate in DESIGNS.items():
        for method in (jl.bayesian_oal, jl.oal):
            runs = pd.DataFrame(_run(method, simulate(seed=i), i) for i in range(data_sets))
            print(
                f"{method.__name__}, {design}, {data_sets} data sets: coverage "
                f"{runs.covered.mean():.1%} (Monte Carlo SE {runs.covered.sem():.1%}), "
                f"bias {runs.error.mean():.4f}, SD {runs.error.std():.4f}, "
                f"mean SE {runs.std_error.mean():.4f}, {runs.failed.sum()} failed replicates",
                flush=True,
            )


def _run(method: Callable[..., jl.Effect], study: jl.datasets.Simulation, seed: int) -> dict:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        effect = method(
            study.data, "y", treatment="a", covariates=study.covariates, seed=seed, progress=False
        )
    low, high = effect.interval()
    return {
        "covered": low <= study.effect <= high,
        "error": effect.estimate - study.effect,
        "std_error": effect.std_error,
        "failed": effect.failed,
    }
