"""Compiled programs that outlive their process."""

import os
import pickle
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import numpy as np
import pytest

import jaxlasso as jl
from jaxlasso.core import program_files
from jaxlasso.core.linalg import solve_positive
from jaxlasso.core.programs import Program

pytestmark = pytest.mark.usefixtures("float64")

SECRET = 123456.789
SYSTEM = np.diag([SECRET, 2.0]), np.array([SECRET, 1.0])
SCRIPT = """
import jax, jaxlasso as jl
jax.config.update("jax_log_compiles", True)
jax.config.update("jax_disable_most_optimizations", True)
table, covariates, _ = jl.datasets.scenario(1, 200, 6)
print(jl.bayesian_lasso(table, "y", covariates=covariates).coef.tolist())
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXLASSO_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def compiles(function=solve_positive, size=2):
    """Call a program that is not in memory, check its answer, and say whether it was traced."""
    program, traced = Program(function), []
    program.jit = lambda jit=program.jit: traced.append(True) or jit()
    matrix, vector = SYSTEM
    np.testing.assert_allclose(program(matrix[:size, :size], vector[:size]), [1, 0.5][:size])
    return bool(traced)


def test_a_program_is_compiled_once_for_each_shape_and_setting(folder):
    assert [compiles(), compiles(), compiles(size=1)] == [True, False, True]
    with jax.default_matmul_precision("bfloat16"):
        assert compiles()
    assert all(path.stat().st_mode & 0o077 == 0 for path in [folder, *folder.iterdir()])


def test_other_source_code_has_other_files(folder, monkeypatch):
    compiles()
    monkeypatch.setattr(program_files, "_environment", lambda: b"another version")
    assert compiles()


def test_a_file_holds_no_data(folder):
    compiles()
    (file,) = folder.iterdir()
    content = zlib.decompress(file.read_bytes())
    assert np.float64(SECRET).tobytes() not in content
    assert pickle.dumps(SECRET)[-9:-1] not in content


def divide(matrix, vector):
    return vector / np.diag(SYSTEM[0])


class Divider:
    def __call__(self, matrix, vector):
        return divide(matrix, vector)


@pytest.mark.parametrize("function", [divide, partial(divide), Divider(), jax.jit(divide)])
def test_a_users_own_code_is_never_kept(folder, function):
    assert compiles(function)
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:99] + bytes([b[99] ^ 1]) + b[100:]]
)
def test_a_damaged_file_is_replaced(folder, damage):
    compiles()
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.skipif(os.name == "nt", reason="it has no such permissions")
def test_nothing_is_loaded_that_others_could_have_written(folder):
    compiles()
    (file,) = folder.iterdir()
    file.chmod(0o666)
    assert [compiles(), compiles()] == [True, False]
    folder.chmod(0o770)
    assert [compiles(), compiles()] == [True, True]


@pytest.mark.parametrize("name", ["", "a-file/cache"])
def test_a_cache_that_is_off_or_unwritable_costs_only_time(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAXLASSO_CACHE_DIR", name)
    (tmp_path / "a-file").touch()
    assert [compiles(), compiles()] == [True, True]
    assert os.listdir() == ["a-file"]


def test_the_file_used_longest_ago_goes_first(folder, monkeypatch):
    compiles()
    (first,) = folder.iterdir()
    stale, foreign = folder / "stale.jaxlasso", folder / "notes.txt"
    for file in (stale, foreign):
        file.write_bytes(first.read_bytes())
    os.utime(first, (0, 0))
    os.utime(stale, (1, 1))
    assert not compiles()
    monkeypatch.setattr(program_files, "MAX_BYTES", 2.5 * first.stat().st_size)
    compiles(size=1)
    assert (first.exists(), stale.exists(), foreign.exists()) == (True, False, True)


def test_writers_may_race(folder):
    def write(_):
        with jax.enable_x64(True):
            compiles()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(8)))
    assert len(list(folder.iterdir())) == 1
    assert not compiles()


@pytest.mark.slow
def test_a_new_process_compiles_nothing_and_gives_the_same_answer(folder, tmp_path):
    def run(jaxs_own=""):
        environment = os.environ | {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
        environment |= {"JAX_COMPILATION_CACHE_DIR": jaxs_own} if jaxs_own else {}
        command = [sys.executable, "-c", SCRIPT]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    # What the second process loads from JAX's own cache must not spoil ours.
    runs = [run(str(tmp_path / "jax")), run(str(tmp_path / "jax")), run(), run()]
    assert len({done.stdout for done in runs}) == 1
    assert "Compiling" in runs[2].stderr
    assert "Compiling" not in runs[3].stderr


def test_a_public_call_changes_none_of_jaxs_settings(folder):
    table, covariates, _ = jl.datasets.scenario(1, 100, 6)
    before = dict(jax.config.values)
    jl.lasso(table, "y", covariates=covariates, penalty=0.1)
    assert before.items() <= jax.config.values.items()
