"""What compiles again, what is forgotten, what is refused, and what can be stopped."""

import gc
import signal
import threading
from functools import partial
from types import SimpleNamespace

import jax
import jax.extend
import numpy as np
import pandas as pd
import polars  # noqa: F401 - it changes how a process handles Ctrl-C
import psutil
import pytest

import jaxlasso as jl
from jaxlasso.api.causal import preparation
from jaxlasso.core import batching, devices, programs
from jaxlasso.core.batching import chunk_size, padded_rows
from jaxlasso.methods.causal import observations, study
from jaxlasso.methods.mixed import panel
from jaxlasso.results.causal import balance
from tests.calls import CALLS, causal

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")


@pytest.fixture
def programs_used(monkeypatch):
    """Collect the compiled code that calls use, on any thread."""
    used, find = set(), programs.Program.compile

    def note(program, *arguments):
        used.add(compiled := find(program, *arguments))
        return compiled

    monkeypatch.setattr(programs.Program, "compile", note)
    return used


@pytest.mark.parametrize(
    "name",
    [
        "bayesian_oal",
        "bayesian_lasso",
        *(pytest.param(n, marks=pytest.mark.slow) for n in ["oal", "ipw", "lasso", "logistic"]),
    ],
)
def test_the_seed_the_draws_and_a_few_rows_compile_nothing(name, programs_used, caplog):
    # The search may add a column, so leave room for that.
    shape = {"columns": 8} if name in ("bayesian_oal", "oal", "ipw") else {}
    CALLS[name](**shape)
    before, sweeps = set(programs_used), {"sweeps": 700, "warmup": 20}
    with jax.log_compiles():
        CALLS[name](
            rows=207, seed=1, draws=310, **shape, **sweeps if name == "bayesian_oal" else {}
        )
        jax.jit(lambda x: x + 1)(0)
    assert programs_used == before
    compiled = [message for message in caplog.messages if message.startswith("Compiling")]
    assert len(compiled) == 1
    assert "<lambda>" in compiled[0]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_editing_the_covariates_seldom_compiles(programs_used):
    table, terms, _ = jl.datasets.scenario(2, 500, 16)
    table, counts = table.assign(x2=pd.qcut(table.x2, 3), x9=pd.qcut(table.x9, 3)), [0]
    for length in range(7, 17):
        jl.ipw(table, "y", treatment="a", covariates=terms[:length], draws=2)
        counts.append(len(programs_used))
    assert np.count_nonzero(np.diff(counts)) <= 3


@pytest.mark.parametrize(
    "method", [jl.lasso, jl.bayesian_lasso, partial(jl.mixed_lasso, group="id")]
)
def test_a_covariate_or_a_few_subjects_compile_no_regression(method, programs_used):
    table, terms, _ = jl.datasets.scenario(2, 200, 7)
    table["id"] = np.arange(200) // 10
    method(table, "y", covariates=terms)
    before = set(programs_used)
    method(table[:195], "y", covariates=terms[:5])
    method(table.assign(id=table.id % 17), "y", covariates=terms[:6])
    assert programs_used == before


@pytest.mark.slow
def test_spare_subjects_change_nothing_and_share_programs(programs_used, monkeypatch):
    table = jl.datasets.rhythms(12, 10).data
    options = {"group": "id", "time": "time", "period": 1.0, "random": "level", "draws": 4}
    fit = partial(jl.mixed_lasso, outcome="y", dictionary=jl.dictionaries.fourier(2), **options)
    fit(table)
    before, padded = set(programs_used), fit(table[:90])
    assert programs_used == before
    monkeypatch.setattr(panel, "PADDING_STEP", 1)
    plain = fit(table[:90])
    assert padded.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-8)
    for name in ("effects", "fitted", "std_error", "draws"):
        np.testing.assert_allclose(getattr(padded, name), getattr(plain, name), atol=1e-6)


def test_padding_is_slight_and_shared():
    rows = np.unique(np.geomspace(10, 1e8, 2000).astype(int)).tolist()
    padded = np.array([padded_rows(count) for count in rows])
    assert (padded >= rows).all()
    assert (padded - rows <= np.maximum(31, np.array(rows) / 16)).all()
    assert len(set(padded)) < 16 * np.log2(1e8 / 256)


@pytest.mark.slow
@pytest.mark.parametrize("method", [jl.bayesian_oal, jl.oal, jl.ipw])
def test_padding_changes_nothing(method, monkeypatch):
    padded = causal(method, weights=np.arange(200) + 200)
    for module in (observations, preparation):
        monkeypatch.setattr(module, "padded_rows", lambda rows: rows)
    np.testing.assert_allclose(causal(method, weights=np.arange(200) + 200), padded, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("method", [jl.oal, jl.ipw])
def test_padding_the_columns_changes_nothing(method, monkeypatch):
    table, covariates, _ = jl.datasets.scenario(2, 200, 7)
    call = partial(method, table.assign(x1=pd.qcut(table.x1, 3, list("pqr"))), "y", draws=100)
    padded = call(treatment="a", covariates=covariates).draws
    monkeypatch.setattr(study, "padded_columns", lambda columns: columns)
    np.testing.assert_allclose(call(treatment="a", covariates=covariates).draws, padded, atol=1e-5)


def test_old_shapes_are_forgotten():
    def live_after(sizes):
        for size in sizes:
            assert double(np.ones(size)).shape == (size,)
        gc.collect()
        return len(jax.extend.backend.get_backend().live_executables())

    double, kept = programs.Program(lambda x: 2 * x), programs.KEPT_SHAPES
    assert live_after(range(1, kept + 1)) == live_after(range(kept + 1, 2 * kept))


@pytest.mark.parametrize(("count", "gigabytes"), [(1, 60), (4, 60), (1, 6)])
def test_a_gpus_chunks_follow_its_memory(count, gigabytes, monkeypatch):
    card = SimpleNamespace(memory_stats=lambda: {"bytes_limit": gigabytes * 10**9})
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(jax, "local_devices", lambda: [card] * count)
    monkeypatch.setattr(jax, "device_count", lambda: count)
    assert count * chunk_size(1152, 27) == 2048
    in_flight = 2 * chunk_size(10**6, 50) * 10 * 8 * 10**6  # the next test checks those bytes
    assert 0.2 < in_flight / (gigabytes * 1e9) <= 0.25


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.parametrize("method", [jl.ipw, jl.oal])
def test_a_long_tables_chunk_keeps_to_its_budget(method, programs_used, monkeypatch):
    monkeypatch.setattr(batching, "chunk_bytes", lambda: 2**24)
    causal(method, rows=12_000, columns=14, draws=2, flexible=False)
    assert 2**22 < max(p.memory_analysis().temp_size_in_bytes for p in programs_used) < 2**24


def test_summaries_in_slabs_are_the_same(monkeypatch):
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(50, 7)), rng.random((2, 50))
    weighting = balance.Weighting(rng.random(50) < 0.5, *weights, (0, 1))
    whole = balance.moments(values, weighting)
    monkeypatch.setattr(balance, "SLAB_CELLS", 100)
    np.testing.assert_allclose(balance.moments(values, weighting), whole)


def test_what_cannot_fit_is_refused_with_the_numbers(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1e9))
    table, covariates, _ = jl.datasets.scenario(1, 20_000, 6)
    table = table.assign(town=np.arange(20_000) % 200, job=np.arange(20_000) % 150)
    message = "20,000 rows of 30,001 columns need about 28.8 GB .* this process may use 1.0"
    for method, roles in [(jl.oal, {"treatment": "a"}), (jl.lasso, {})]:
        with pytest.raises(ValueError, match=message):
            method(table, "y", covariates="x1 + C(town):C(job)", **roles)
    table, covariates, _ = jl.datasets.scenario(1, 100, 400)
    with pytest.raises(ValueError, match=r"1,000,000 draws of 400 terms need about 1\.2 GB"):
        jl.oal(table, "y", treatment="a", covariates=covariates, draws=10**6)


@pytest.mark.parametrize("options", [{"draws": 10**6}, {"sweeps": 10**6}], ids=["draws", "chains"])
def test_ctrl_c_abandons_the_work_that_is_left(options, monkeypatch):
    started, run = [], programs.Program.__call__

    def interrupt_early(program, *arguments):
        if program is devices.sharded:
            started.append(threading.current_thread())
            if len(started) == 20:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return run(program, *arguments)

    monkeypatch.setattr(programs.Program, "__call__", interrupt_early)
    with pytest.raises(KeyboardInterrupt):
        CALLS["bayesian_oal"](**options)
    for thread in set(started):
        thread.join()
    assert len(started) < 200  # of 4,000 or more
    assert gc.isenabled()
