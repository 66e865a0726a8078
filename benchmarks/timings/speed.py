"""Timing one job and its baseline, one after the other."""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from typing import Any

from benchmarks import reference
from benchmarks.baselines import r
from benchmarks.timings.jobs import JOBS, Job

WARM_CALLS = 3
FRESH_PROCESSES = 3


def report(name: str) -> None:
    """Print the job's times, memory and device, then its baseline's time and agreement."""
    job = JOBS[name]
    print(f"\n{name}: {job.title}", flush=True)
    if job.needs_reference and not reference.FOLDER:
        print("  skipped: JAXLASSO_REFERENCE_DATA is not set")
        return
    ours = work(name, 1 + WARM_CALLS)
    cold, seconds = ours["seconds"][0], statistics.median(ours["seconds"][1:])
    print(
        f"  cold {cold:.2f} s, warm {seconds:.2f} s, peak {ours['peak_bytes'] / 1e9:.2f} GB, "
        f"{ours['failed']} failed replicates; {ours['device']}, {os.cpu_count()} cores"
    )
    if job.whole_process:
        seconds = statistics.median(work(name, 1)["wall"] for _ in range(FRESH_PROCESSES))
        print(f"  fresh process, start to exit {seconds:.2f} s")
    _compare(job, ours, seconds)
    if job.thesis_seconds:
        print(
            f"  the thesis reports {job.thesis_seconds:,} s on another machine, with its real data "
            f"({job.thesis_seconds / seconds:,.0f} times ours)"
        )


def work(name: str, calls: int) -> dict[str, Any]:
    """Call a job in a fresh process, and return what that reports."""
    command = [sys.executable, "-W", "ignore", "-m", "benchmarks.timings.worker", name, str(calls)]
    started = time.perf_counter()
    output = subprocess.check_output(command, timeout=3600)
    return json.loads(output.splitlines()[-1]) | {"wall": time.perf_counter() - started}


def _compare(job: Job, ours: dict[str, Any], seconds: float) -> None:
    if (baseline := job.baseline) is None:
        return
    theirs = r.run(baseline)
    scale = baseline.scaled_to / baseline.replicates
    scaled = f" (scaled from {baseline.replicates:,} replicates)" if scale != 1 else ""
    ratio = theirs["seconds"] * scale / seconds
    print(
        f"  R on one core {theirs['seconds'] * scale:.1f} s{scaled}, {theirs['failed']} failed: "
        f"{ratio:.1f} times ours, which is {1 / ratio:.3f} of it"
    )
    if job.whole_process:
        return  # the two analyse different data
    noise = ours["sd"] * math.sqrt(1 / ours["draws"] + 1 / baseline.replicates)
    spread = baseline.load().data.drop(columns=["y", "a"]).std(ddof=0).to_numpy()
    apart = abs(spread * ours["coef"] - theirs["coef"][1:]).max()
    print(
        f"  estimate {ours['estimate']:.5f}, R {theirs['estimate']:.5f} (Monte Carlo SE of the "
        f"gap {noise:.5f}); SD of draws {ours['sd']:.5f}, R {theirs['sd']:.5f}; "
        f"standardised coefficients within {apart:.1e}",
        flush=True,
    )
