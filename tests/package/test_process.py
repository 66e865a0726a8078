"""Calls from forks, threads and containers, and with output sent to a file."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

import pytest
from threadpoolctl import threadpool_info, threadpool_limits
from tqdm import tqdm

from jaxlasso import machine
from jaxlasso.api import running
from jaxlasso.api.scope import computing
from jaxlasso.core.batching import thread_count

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and affinity")

FORKS = """
import multiprocessing, jax, jaxlasso as jl
def fit():
    return jl.lasso(jl.datasets.scenario(1).data, "y", penalty=0.1).n
jax.devices()
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.apply(fit)
"""


@on_linux
def test_a_forked_process_is_told_to_spawn():
    done = subprocess.run(
        [sys.executable, "-c", FORKS], capture_output=True, text=True, timeout=120
    )
    assert 'get_context("spawn")' in done.stderr.splitlines()[-1]


def test_overlapping_calls_leave_blas_as_they_found_it():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def outlast_the_first():
        with computing():
            entered.set()
            first_left.wait(60)

    entered, first_left = Event(), Event()
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        with computing():
            second = pool.submit(outlast_the_first)
            entered.wait(60)
            assert blas_threads() == {1}
        first_left.set()
        second.result()
        assert blas_threads() == {2}
    assert gc.isenabled()


@on_linux
def test_threads_follow_the_affinity():
    allowed = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {min(allowed)})
        assert machine.core_count() == 1
        assert thread_count() <= 2  # an accelerator has two
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": "1000"}),
        ("0::/job/step", {"job/memory.max": "1000", "job/step/memory.max": "max"}),
        ("5:cpu:/\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": "1000"}),
    ],
)
def test_memory_follows_a_containers_limit(membership, limits, tmp_path, monkeypatch):
    for name, text in {"membership": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "CONTROL_GROUPS", tmp_path)
    assert machine.memory_bytes() == 1000


@pytest.mark.parametrize("terminal", [True, False])
def test_the_progress_bar_is_for_terminals(terminal, capsys, monkeypatch):
    def at_once(bar, *arguments, **options):
        return bar(*arguments, **options | {"delay": 0})

    monkeypatch.setattr(running, "tqdm", partial(at_once, tqdm))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert list(running.request_draws(2, 0, progress=True).progress(range(2), 2)) == [0, 1]
    assert ("Drawing" in capsys.readouterr().err) == terminal
