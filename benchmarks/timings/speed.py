"""Timing one job and its baseline, one after the other."""

import json
import math
import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import pandas as pd

from benchmarks import reference
from benchmarks.baselines import r
from benchmarks.timings.jobs import EXAMPLE, JOBS
lazy from benchmarks.baselines import double_ml

WARM_CALLS = 3
IMPORTS = "import jax, pandas"


def report_defaults() -> pd.DataFrame:
    """Time the jobs that have no baseline."""
    return report([name for name, job in JOBS.items() if job.baseline is None])


def report_beside_double_ml() -> pd.DataFrame:
    """Time the default calls on RHC, and DoubleML after them."""
    names = [f"{method}-rhc" for method in ("bayesian_oal", "oal", "ipw")]
    ours = {JOBS[n].title: statistics.median(work(n, 1 + WARM_CALLS)["seconds"][1:]) for n in names}
    table, covariates = reference.rhc_as_numbers()
    theirs = _median_seconds(lambda: double_ml.estimate(table, covariates))
    rows = [[title, seconds, theirs, theirs / seconds] for title, seconds in ours.items()]
    return pd.DataFrame(rows, columns=["Call", "Warm, s", "DoubleML, s", "Speed-up"])


def report_start_to_exit() -> pd.DataFrame:
    """Time the NHEFS script in a process of its own, beside one that only imports."""
    with TemporaryDirectory() as cache:
        _python([EXAMPLE], cache)
        runs = {
            f'`python -c "{IMPORTS}"`': lambda: _python(["-c", IMPORTS], cache),
            "The script, with an empty cache": lambda: _python([EXAMPLE], mkdtemp(dir=cache)),
            "The script, from its second run on": lambda: _python([EXAMPLE], cache),
        }
        seconds = {name: _median_seconds(run) for name, run in runs.items()}
    table = pd.Series(seconds, name="Seconds").rename_axis("Process").to_frame()
    return table.assign(**{"Over the imports": table["Seconds"] / table["Seconds"].iloc[0]})


def report_beside_r() -> pd.DataFrame:
    """Time the others, and compare their answers with R's."""
    return report([name for name, job in JOBS.items() if job.baseline is not None])


def report(names: list[str]) -> pd.DataFrame:
    """Time some jobs. Those on outside data are skipped without it."""
    usable = [name for name in names if reference.FOLDER or not JOBS[name].needs_reference]
    return pd.DataFrame([_row(name) for name in usable])


def _row(name: str) -> dict[str, Any]:
    with TemporaryDirectory() as cache:
        job, ours = JOBS[name], work(name, 1 + WARM_CALLS, cache)
        seconds = statistics.median(ours["seconds"][1:])
        row = {"Call": job.title, "Cold, s": ours["seconds"][0]}
        if job.baseline is None:
            row["Cached, s"] = work(name, 1, cache)["seconds"][0]
    row |= {"Warm, s": seconds, "Peak, GB": ours["peak_bytes"] / 1e9}
    row |= {"Draws": ours["draws"]} if job.baseline is None else {}
    row |= {"Failed draws": ours["failed"]}
    return row if job.baseline is None else row | _beside(job.baseline, ours, seconds)


def work(name: str, calls: int, cache: str = "") -> dict[str, Any]:
    """Call a job in a fresh process, and return what that reports."""
    output = _python(["-m", "benchmarks.timings.worker", name, str(calls)], cache)
    return json.loads(output.splitlines()[-1])


def _python(arguments: list[Any], cache: str) -> bytes:
    command, environment = [sys.executable, "-W", "ignore"], {"JAXLASSO_CACHE_DIR": cache}
    return subprocess.check_output(
        [*command, *arguments], env=os.environ | environment, timeout=3600
    )


def _median_seconds(call: Callable[[], Any]) -> float:
    return statistics.median(timeit.repeat(call, repeat=WARM_CALLS, number=1))


def _beside(baseline: r.Baseline, ours: dict[str, Any], seconds: float) -> dict[str, Any]:
    theirs = r.run(baseline)
    scaled = float(theirs["seconds"]) * baseline.scaled_to / baseline.replicates
    noise = ours["sd"] * math.sqrt(1 / ours["draws"] + 1 / baseline.replicates)
    sds = baseline.load().data.drop(columns=["y", "a"]).std(ddof=0).to_numpy()
    return {
        "R, s": scaled,
        "R over warm": scaled / seconds,
        "R's failed draws": int(theirs["failed"]),
        "Gap in the estimate": abs(ours["estimate"] - theirs["estimate"]) / noise,
        "Gap in the slopes": f"{abs(sds * ours['coef'] - theirs['coef'][1:]).max():.0e}",
    }
