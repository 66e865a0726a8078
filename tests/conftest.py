import jax
import matplotlib
import pytest
from hypothesis import settings

from benchmarks import reference

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
matplotlib.use("agg")
jax.config.update("jax_numpy_rank_promotion", "raise")


@pytest.fixture(autouse=True)
def compile_quickly(request):
    """Most tests spend their time compiling. Those that compute get the code that users run."""
    computes = any(map(request.node.get_closest_marker, ["optimised", "slow"]))
    jax.config.update("jax_disable_most_optimizations", not computes)


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def outside():
    if not reference.FOLDER:
        pytest.skip("JAXLASSO_REFERENCE_DATA is not set")
    return reference
