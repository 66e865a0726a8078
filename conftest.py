"""Settings for the tests, and for the examples in the docstrings."""

import os
import tempfile

import jax
import matplotlib
import pytest
from hypothesis import settings

from benchmarks import reference

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
matplotlib.use("agg")
jax.config.update("jax_numpy_rank_promotion", "raise")
# Tests patch what is compiled, so they must leave nothing in the user's own cache.
if "JAXLASSO_CACHE_DIR" not in os.environ:
    CACHE = tempfile.TemporaryDirectory()
    os.environ["JAXLASSO_CACHE_DIR"] = CACHE.name


@pytest.fixture(autouse=True)
def compile_quickly(request):
    """Most tests spend their time compiling. Those that compute get the code that users run."""
    computes = request.node.get_closest_marker("optimised") is not None
    jax.config.update("jax_disable_most_optimizations", not computes)


@pytest.fixture(autouse=True, scope="module")
def forget_traces():
    """Thousands of old traces would slow every pass of the cycle collector."""
    jax.clear_caches()


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def outside():
    if not reference.FOLDER:
        pytest.skip("JAXLASSO_REFERENCE_DATA is not set")
    return reference
