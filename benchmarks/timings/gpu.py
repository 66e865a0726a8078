"""Calls on the GPU, beside the same machine's CPU. Each runs in a fresh process."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd

import jaxlasso as jl
from benchmarks import reference
from benchmarks.timings.jobs import JOBS, LONG_JOBS
from benchmarks.timings.timing import measure

Call = Callable[[], Any]


def causal(method: Callable[..., Any], rows: int, columns: int, **options: Any) -> Call:
    """Prepare a causal function's call on a simulated table."""
    table, covariates, _ = jl.datasets.scenario(2, rows, columns)
    return partial(method, table, "y", treatment="a", covariates=covariates, **options)


def regression(method: Callable[..., Any], rows: int, columns: int, **options: Any) -> Call:
    """Prepare a regression's call on a simulated table."""
    table, covariates, _ = jl.datasets.scenario(2, rows, columns)
    outcome = "a" if options.get("family") == "binomial" else "y"
    return partial(method, table, outcome, covariates=covariates, **options)


def _survival(rows: int, columns: int) -> Call:
    table, covariates, _ = jl.datasets.cohort(rows, columns)
    outcome = jl.Survival("days", "died", horizon=365)
    return partial(jl.bayesian_oal, table, outcome, treatment="a", covariates=covariates)


def _rhythms(subjects: int, **options: Any) -> Call:
    table = jl.datasets.rhythms(subjects).data
    return partial(jl.mixed_lasso, table, "y", group="id", time="time", period=1.0, **options)


_lasso, _posterior = partial(regression, jl.lasso), partial(regression, jl.bayesian_lasso)
_CAUSAL = "bayesian_oal-default oal bayesian_oal-rhc oal-rhc ipw-rhc bayesian_oal-2000 rows-100k"
# Each loads its data, and returns the call.
CALLS: dict[str, Callable[[], Call]] = {
    **{name: (JOBS | LONG_JOBS)[name].prepare for name in _CAUSAL.split()},
    "survival": partial(_survival, 100_000, 20),
    "lasso-small": partial(_lasso, 500, 50),
    "lasso-wide": partial(_lasso, 1000, 2000),
    "lasso-logistic": partial(_lasso, 20_000, 200, family="binomial"),
    "lasso-bootstrap": partial(_lasso, 5000, 100, family="binomial", draws=2000),
    "bayesian_lasso-small": partial(_posterior, 500, 20),
    "bayesian_lasso-wide": partial(_posterior, 200, 1000),
    "bayesian_lasso-logistic": partial(_posterior, 50_000, 50, family="binomial"),
    "mixed-small": partial(_rhythms, 30),
    "mixed-long": partial(_rhythms, 2000),
    "mixed-bootstrap": partial(_rhythms, 30, draws=200),
}


def report() -> pd.DataFrame:
    """Give each call's seconds, cold and warm, and how far the two devices' answers differ."""
    rows = []
    for name in (name for name in CALLS if reference.FOLDER or "rhc" not in name):
        gpu, cpu = _work(name, "cuda,cpu"), _work(name, "cpu")
        row = {"Call": name}
        for device, found in {gpu["device"]: gpu, "CPU": cpu}.items():
            row |= {f"{device}, {call}, s": found[call] for call in ("cold", "warm")}
        rows.append(row | {"Relative gap": f"{abs(gpu['norm'] / cpu['norm'] - 1):.0e}"})
    return pd.DataFrame(rows)


def _work(name: str, platforms: str) -> dict[str, Any]:
    command = [sys.executable, "-W", "ignore", "-m", "benchmarks.timings.gpu", name]
    environment = os.environ | {"JAX_PLATFORMS": platforms}
    return json.loads(subprocess.check_output(command, env=environment, timeout=3600))


if __name__ == "__main__":
    cold, warm, result = measure(CALLS[sys.argv[1]](), patience=1.0)
    answer = result.estimate if isinstance(result, jl.Effect) else result.coef
    findings = {"cold": cold, "warm": warm, "norm": np.linalg.norm(answer)}
    print(json.dumps(findings | {"device": jax.devices()[0].device_kind}))
