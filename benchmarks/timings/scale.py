"""Time and memory as the rows grow, and as the calls go on."""

import os
import warnings
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil

import jaxlasso as jl
from benchmarks.timings.speed import work


def report() -> pd.DataFrame:
    """Give the default ``bayesian_oal``'s time and peak on 100,000 and on 1,000,000 rows."""
    runs = {"100,000": work("rows-100k", 1), "1,000,000": work("rows-1m", 1)}
    rows = [
        [name, run["seconds"][0], run["peak_bytes"] / 1e9, run["draws"], run["failed"]]
        for name, run in runs.items()
    ]
    return pd.DataFrame(rows, columns=["Rows", "Seconds", "Peak, GB", "Draws", "Failed draws"])


def report_soak(calls: int = 200) -> pd.DataFrame:
    """Give the memory held during many default calls. Every fourth has a new shape."""
    with TemporaryDirectory() as cache, patch.dict(os.environ, JAXLASSO_CACHE_DIR=cache):
        return _soak(calls)


def _soak(calls: int) -> pd.DataFrame:
    rng, process, held = np.random.default_rng(0), psutil.Process(), []
    for call in range(calls):
        if call % 4 == 0:
            method = [jl.bayesian_oal, jl.oal, jl.ipw][call // 4 % 3]
            rows, columns = 64 * rng.integers(4, 24), rng.integers(6, 30)
        data, covariates, _ = jl.datasets.scenario(2, rows - call % 4, columns, seed=call)
        with warnings.catch_warnings(action="ignore"):
            method(data, "y", treatment="a", covariates=covariates, progress=False)
        if call % 50 == 49:
            maps = len(process.memory_maps(grouped=False))
            held.append([call + 1, process.memory_info().rss // 10**6, maps])
    return pd.DataFrame(held, columns=["Calls", "Resident memory, MB", "Memory maps"])
