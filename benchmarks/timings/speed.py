"""Timing one job and its baseline, one after the other."""

import json
import math
import statistics
import subprocess
import sys
import time
from typing import Any

import pandas as pd

from benchmarks import reference
from benchmarks.baselines import r
from benchmarks.timings.jobs import JOBS

WARM_CALLS = 3


def report_defaults() -> pd.DataFrame:
    """Time the jobs that have no baseline."""
    return report([name for name, job in JOBS.items() if job.baseline is None])


def report_beside_r() -> pd.DataFrame:
    """Time the others, and compare their answers with R's."""
    return report([name for name, job in JOBS.items() if job.baseline is not None])


def report(names: list[str]) -> pd.DataFrame:
    """Time some jobs. Those on outside data are skipped without it."""
    usable = [name for name in names if reference.FOLDER or not JOBS[name].needs_reference]
    return pd.DataFrame([_row(name) for name in usable])


def _row(name: str) -> dict[str, Any]:
    job, ours = JOBS[name], work(name, 1 + WARM_CALLS)
    seconds = statistics.median(ours["seconds"][1:])
    row = {"Call": job.title, "Cold, s": ours["seconds"][0], "Warm, s": seconds}
    row |= {"Peak, GB": ours["peak_bytes"] / 1e9, "Failed draws": ours["failed"]}
    if job.baseline is None:
        return row | {"New process, s": ours["wall"] - sum(ours["seconds"][1:])}
    return row | _beside(job.baseline, ours, seconds)


def work(name: str, calls: int) -> dict[str, Any]:
    """Call a job in a fresh process, and return what that reports."""
    command = [sys.executable, "-W", "ignore", "-m", "benchmarks.timings.worker", name, str(calls)]
    started = time.perf_counter()
    output = subprocess.check_output(command, timeout=3600)
    return json.loads(output.splitlines()[-1]) | {"wall": time.perf_counter() - started}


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
