"""``mixed_lasso`` beside R's nlme, and its growth with the subjects."""

import subprocess
import sys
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

# Linux's record of a process's own peak; `getrusage` would inherit its parent's.
GROWTH = """
import re, jaxlasso as jl
from benchmarks.studies.shapes import ROLES
from benchmarks.timings.timing import measure
table = jl.datasets.rhythms({}).data
cold, warm, _ = measure(lambda: jl.mixed_lasso(table, "y", **ROLES, draws={}))
print(cold, warm, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e6)
"""


def report() -> pd.DataFrame:
    """Time each model beside nlme."""
    rows = {}
    if reference.FOLDER:
        shape = reference.read("synthetic_shape").rename(columns={"t": "time"})
        rows["Shared curve, 50 × 30"] = _shape(shape)
        table, options = reference.theophylline()
        rows["Theophylline"] = _beside_nlme(table, "theophylline", **options)
    rows |= {
        "Shared curve, 200 × 12": _shape(jl.datasets.rhythms(200, 12).data),
        "Linear, 20 × 10, 3 covariates": _linear(20, 10, 3),
        "Linear, 2,000 × 10, 30 covariates": _linear(2000, 10, 30),
    }
    return pd.DataFrame(rows).T.rename_axis("Model, and subjects × rows")


def report_growth() -> pd.DataFrame:
    """Time a default curve in a new process, as the subjects grow, and with a bootstrap."""
    rows = []
    for subjects, draws in [(50, 0), (500, 0), (5000, 0), (50, 200)]:
        command = [sys.executable, "-W", "ignore", "-c", GROWTH.format(subjects, draws)]
        output = subprocess.check_output(command, cwd=Path(__file__).parents[2], timeout=600)
        rows.append([subjects, draws, *map(float, output.split())])
    return pd.DataFrame(rows, columns=["Subjects", "Resamples", "Cold, s", "Warm, s", "Peak, GB"])


def _shape(table: pd.DataFrame) -> dict[str, Any]:
    return _beside_nlme(table, "shape", outcome="y", covariance="diagonal", **ROLES)


def _linear(subjects: int, times: int, columns: int) -> dict[str, Any]:
    """Fit a random level and slope with no penalty, as ``lme`` can."""
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(subjects), times)
    table = pd.DataFrame(rng.normal(size=(len(subject), columns))).rename(columns="x{}".format)
    level, slope = rng.normal(size=(subjects, 2))[subject].T
    table = table.assign(id=subject, y=rng.normal(level + (1 + slope) * table.x1 + table.x2))
    return _beside_nlme(table, "linear", outcome="y", group="id", random=["level", "x1"], penalty=0)


def _beside_nlme(table: pd.DataFrame, job: str, **options: Any) -> dict[str, Any]:
    cold, warm, mix = measure(partial(jl.mixed_lasso, table, **options))
    peer = run_script("nlme.R", [table], job, 3 if job == "shape" else 9)
    fits, style = [mix.log_likelihood, peer["log_likelihood"]], "log-likelihood {:,.2f}"
    if job == "shape":
        truth, style = jl.datasets.rhythms().curve, "error {:.4f}"
        fits = [aligned_error(curve, truth) for curve in (mix.curve, lambda _: peer["curve"])]
    seconds = float(peer["seconds"])
    row = {"Cold, s": cold, "Warm, s": warm, "nlme, s": seconds, "Speed-up": seconds / warm}
    return row | {"Our fit": style.format(fits[0]), "nlme's fit": style.format(fits[1])}
