import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxlasso.core.linalg import solve_positive
from jaxlasso.core.resampling import Resampler, bayesian_bootstrap, bootstrap
from jaxlasso.core.weighting import arm_means

pytestmark = pytest.mark.usefixtures("float64")

ROWS = 200
VALUES = np.random.default_rng(0).exponential(size=ROWS)


def mean(values, weights, key):
    return weights @ values / ROWS, weights


def mean_that_may_fail(values, weights, key):
    return jnp.where(weights[0] > 0, weights @ values / ROWS, jnp.nan), weights


def run(statistic, scheme, count, chunk=64):
    return Resampler(statistic, scheme, ROWS, chunk).run(VALUES, jax.random.key(0), count)


@pytest.mark.parametrize(("scheme", "divisor"), [(bootstrap, ROWS), (bayesian_bootstrap, ROWS + 1)])
def test_replicates_of_a_mean_have_the_known_variance(scheme, divisor):
    replicates = run(mean, scheme, 20_000)
    np.testing.assert_allclose(replicates.details.sum(axis=1), ROWS)
    assert np.abs(replicates.details.mean(axis=0) - 1).max() < 5 / np.sqrt(20_000)
    expected = VALUES.var() / divisor
    assert replicates.estimates.var() == pytest.approx(expected, rel=4 * np.sqrt(2 / 20_000))


def test_a_replicate_depends_on_its_index_alone():
    short, long = run(mean, bootstrap, 50, chunk=7), run(mean, bootstrap, 100)
    np.testing.assert_array_equal(short.details, long.details[:50])
    assert len(np.unique(long.estimates)) == 100


def test_the_original_sample_has_unit_weights():
    estimate, _ = Resampler(mean, bootstrap, ROWS, 64).original(VALUES, jax.random.key(0))
    assert estimate == pytest.approx(VALUES.mean())


def test_failures_stay_visible():
    replicates = run(mean_that_may_fail, bootstrap, 150)
    good = replicates.details[:, 0] > 0
    np.testing.assert_array_equal(np.isfinite(replicates.estimates), good)


def test_progress_sees_every_chunk():
    seen = []

    def progress(chunks, total):
        for chunk in chunks:
            seen.append(total)
            yield chunk

    Resampler(mean, bootstrap, ROWS, 64).run(VALUES, jax.random.key(0), 130, progress)
    assert seen == [3, 3, 3]


def test_two_independent_batched_solves_do_not_deadlock():
    matrices, vectors = np.tile(2 * np.eye(20), (1000, 1, 1)), np.ones((1000, 20))
    solve = jax.vmap(solve_positive)
    total = jax.jit(lambda a, b: solve(a, vectors) + solve(b, vectors))(matrices, 2 * matrices)
    np.testing.assert_allclose(total, 0.75)


def test_arm_means_by_hand():
    treated, outcome = np.array([0.0, 0, 1, 1]), np.array([1.0, 3, 5, 9])
    logit = np.log([1, 3, 1, 1 / 3])  # so the inverse probabilities are 2, 4, 2, 4
    arguments = np.ones(4), treated, logit, outcome
    np.testing.assert_allclose(arm_means(*arguments), [14 / 6, 46 / 6])
    np.testing.assert_allclose(arm_means(*arguments, normalise=False), [14 / 4, 46 / 4])
    fitted = np.array([[1.0, 2, 3, 4], [5, 6, 7, 8]])
    np.testing.assert_allclose(arm_means(*arguments, fitted), [2.5 + 4 / 6, 6.5 + 0 / 6])
