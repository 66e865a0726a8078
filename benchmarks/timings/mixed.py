"""``mixed_lasso`` beside R's nlme, and its growth with the subjects."""

import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import jaxlasso as jl
from benchmarks import reference
from benchmarks.baselines.r import run_script
from benchmarks.studies.shapes import ROLES, aligned_error
from benchmarks.timings.timing import measure

EXAMPLES = Path(__file__).parents[2] / "examples"
# Linux's record of a process's own peak; `getrusage` would inherit its parent's.
GROWTH = """
import re, jaxlasso as jl
from benchmarks.studies.shapes import ROLES
from benchmarks.timings.timing import measure
table = jl.datasets.rhythms({}).data
cold, warm, _ = measure(lambda: jl.mixed_lasso(table, "y", **ROLES))
print(cold, warm, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e6)
"""


def report() -> None:
    """Print each comparison."""
    print("\nmixed: seconds, and each fit's curve error or log-likelihood")
    rows = {
        "rhythms, 200 x 12": _shape(jl.datasets.rhythms(200, 12).data),
        "linear, 20 x 10 x 3": _linear(20, 10, 3),
        "linear, 2,000 x 10 x 30": _linear(2000, 10, 30),
    }
    if reference.FOLDER:
        rows["synthetic_shape"] = _shape(
            reference.read("synthetic_shape").rename(columns={"t": "time"})
        )
        table, options = reference.theophylline()
        rows["theophylline"] = _beside_nlme(table, "theophylline", **options)
    print(pd.DataFrame(rows).T.round(4).to_string(), flush=True)

    table = jl.datasets.rhythms().data
    bands = measure(partial(jl.mixed_lasso, table, "y", **ROLES, draws=200, progress=False))
    print(f"200 resamples of 50 x 30: {bands.warm:.2f}")
    growth = {n: _python("-c", GROWTH.format(n)).split() for n in (50, 500, 5000)}
    print(pd.DataFrame(growth, ["cold", "warm", "peak GB"]).astype(float).T.round(2).to_string())
    fresh = {name: _fresh_seconds(EXAMPLES / f"{name}.py") for name in ("rhythms", "nhefs")}
    print("fresh process:", {name: round(seconds, 1) for name, seconds in fresh.items()})


def _shape(table: pd.DataFrame) -> dict[str, float]:
    return _beside_nlme(table, "shape", outcome="y", covariance="diagonal", **ROLES)


def _linear(subjects: int, times: int, columns: int) -> dict[str, float]:
    """Fit a random level and slope with no penalty, as ``lme`` can."""
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(subjects), times)
    table = pd.DataFrame(rng.normal(size=(len(subject), columns))).rename(columns="x{}".format)
    level, slope = rng.normal(size=(subjects, 2))[subject].T
    table = table.assign(id=subject, y=rng.normal(level + (1 + slope) * table.x1 + table.x2))
    return _beside_nlme(table, "linear", outcome="y", group="id", random=["level", "x1"], penalty=0)


def _beside_nlme(table: pd.DataFrame, job: str, **options: Any) -> dict[str, float]:
    cold, warm, mix = measure(partial(jl.mixed_lasso, table, **options))
    peer = run_script("nlme.R", [table], job, 3 if job == "shape" else 9)
    quality = mix.log_likelihood, peer["log_likelihood"]
    if job == "shape":
        truth = jl.datasets.rhythms().curve
        quality = aligned_error(mix.curve, truth), aligned_error(lambda _: peer["curve"], truth)
    seconds = {"cold": cold, "warm": warm, "nlme": float(peer["seconds"])}
    return seconds | {
        "speed-up": seconds["nlme"] / warm,
        "ours": quality[0],
        "nlme's": float(quality[1]),
    }


def _fresh_seconds(script: Path) -> float:
    def once() -> float:
        started = time.perf_counter()
        _python(str(script))
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(3))


def _python(*arguments: str) -> str:
    command = [sys.executable, "-W", "ignore", *arguments]
    return subprocess.check_output(command, cwd=EXAMPLES.parent, text=True, timeout=600)
