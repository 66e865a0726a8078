"""Several devices, several processes, and the programs that a GPU would be given."""

import os
import re
import socket
import subprocess
import sys
from threading import Lock

import jax
import numpy as np
import pytest

from jaxlasso import core
from jaxlasso.core import batching, program_files, programs
from jaxlasso.core.programs import Program
from tests import calls

# The calls are very small, and warn of it.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.mark.timeout(1200)
def test_the_draws_do_not_depend_on_the_layout(tmp_path):
    # One call for each way to share out work. Each is compiled in all three processes.
    names = ["auto", "bayesian_oal", "lasso", "bayesian_lasso", "nuts", "linear_mixed"]
    devices, processes = 3, 2
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    files = [tmp_path / f"{process}.npz" for process in range(processes)]
    quickly = str(jax.config.read("jax_disable_most_optimizations"))
    children = [
        subprocess.Popen(
            [
                sys.executable,
                calls.__file__,
                *map(str, [file, devices, port, processes, i]),
                *names,
            ],
            env=os.environ | {"JAX_DISABLE_MOST_OPTIMIZATIONS": quickly},
        )
        for i, file in enumerate(files)
    ]
    try:
        alone = {name: calls.CALLS[name]() for name in names}
        assert [child.wait(1000) for child in children] == [0] * processes
    finally:
        for child in children:
            child.kill()
    # A GPU rounds the single-precision noise differently from the children's CPUs.
    tolerance = 1e-8 if jax.default_backend() == "cpu" else 1e-4
    for file in files:
        for name, draws in np.load(file).items():
            np.testing.assert_allclose(draws, alone[name], tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize("name", ["bayesian_oal", "lasso", "wide", "linear_mixed", "curve"])
def test_a_gpus_branches_give_the_same_draws(name, monkeypatch):
    """Its chunks, its one batch of chains, and its batched linear algebra, all on the CPU."""
    on_the_cpu = calls.CALLS[name]()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(batching, "MOST_ON_ACCELERATORS", 128)
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *a, cpu, default: default(*a))
    monkeypatch.setenv("JAXLASSO_CACHE_DIR", "")
    # Another setting makes other programs, on every thread, and no other test meets these.
    jax.config.update("jax_default_matmul_precision", "float32")
    try:
        np.testing.assert_allclose(calls.CALLS[name](), on_the_cpu, 1e-7, 1e-7)
    finally:
        jax.config.update("jax_default_matmul_precision", None)


def test_every_built_in_program_has_a_file_of_its_own(monkeypatch):
    signatures, slot = set(), programs._Slot.__getattribute__

    def note(self, name):
        signatures.add(slot(self, "signature"))
        return slot(self, name)

    monkeypatch.setattr(programs._Slot, "__getattribute__", note)
    for call in calls.CALLS.values():
        call()
    files = {program_files.find(signature) for signature in signatures}
    assert len(files - {None}) == len(signatures) > 20


def test_every_program_lowers_for_cuda(monkeypatch):
    lowered, run, one_at_a_time = {}, Program.__call__, Lock()

    def lower_and_run(program, *arguments):
        with one_at_a_time:  # NumPyro cannot trace in two threads
            if (compiled := program.compile(*arguments)) not in lowered:
                exported = jax.export.export(program.jit(), platforms=["cuda"])(*arguments)
                lowered[compiled] = program, exported.mlir_module()
        return run(program, *arguments)

    monkeypatch.setattr(Program, "__call__", lower_and_run)
    for call in calls.CALLS.values():
        call()

    text = "\n".join(module for _, module in lowered.values())
    assert "cusolver" in text
    assert not re.search("lapack|callback|infeed|outfeed", re.sub(r"#loc.*", "", text))
    # The public functions compute in float64, and users of the core may not.
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    problem = core.Problem(core.Regressors.prepare(np.eye(2, dtype="f")), *np.ones((2, 2), "f"))
    path = core.Terms.of_sizes([1, 1]), np.ones((1, 2), "f"), np.zeros(2, "f")
    text += core.solve_path.lower(core.BINOMIAL, problem, *path).as_text()
    with jax.enable_x64(True):
        rounded = core.Regressors(np.eye(2)).rounded()
        for product in (rounded.predict, rounded.correlate, rounded.gram):
            text += jax.jit(product).lower(np.ones(2)).as_text()
    single = [line for line in text.splitlines() if "dot_general" in line and "f32>" in line]
    assert single
    assert all("HIGHEST" in line for line in single)
    modules = [module for name, module in sys.modules.items() if name.startswith("jaxlasso")]
    every = {p for module in modules for p in vars(module).values() if type(p) is Program}
    assert every == {program for program, _ in lowered.values()}
