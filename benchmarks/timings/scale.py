"""Time and memory as the rows grow, and as the calls go on."""

import time
import warnings

import numpy as np
import psutil

import jaxlasso as jl
from benchmarks.timings.speed import work


def report() -> None:
    """Print the default ``bayesian_oal``'s time and peak on 100,000 and on 1,000,000 rows."""
    print("\nscale: bayesian_oal, defaults, 50 columns; each one call in a fresh process")
    for name in ("rows-100k", "rows-1m"):
        found = work(name, 1)
        print(
            f"  {name}: {found['seconds'][0]:.1f} s, peak {found['peak_bytes'] / 1e9:.2f} GB, "
            f"{found['failed']} failed replicates, estimate {found['estimate']:.4f} (truth 0), "
            f"SD {found['sd']:.4f}",
            flush=True,
        )


def report_soak(calls: int = 200) -> None:
    """Print the memory held during many default calls. Every fourth needs a new compilation."""
    print(f"\nsoak: {calls} default calls; resident GB and memory maps")
    rng, process, started = np.random.default_rng(0), psutil.Process(), time.perf_counter()
    for call in range(calls):
        if call % 4 == 0:
            method = [jl.bayesian_oal, jl.oal, jl.ipw][call // 4 % 3]
            rows, columns = 64 * rng.integers(4, 24), rng.integers(6, 30)
        data, covariates, _ = jl.datasets.scenario(2, rows - call % 4, columns, seed=call)
        with warnings.catch_warnings(action="ignore"):
            method(data, "y", treatment="a", covariates=covariates, progress=False)
        if call % 20 == 19:
            print(
                f"  {call + 1}: {process.memory_info().rss / 1e9:.2f}, "
                f"{len(process.memory_maps(grouped=False)):,}; "
                f"{time.perf_counter() - started:.0f} s",
                flush=True,
            )
