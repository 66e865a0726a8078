"""Each conditional against SciPy's law, over the scales that the samplers reach."""

import jax
import mpmath
import numpy as np
import pytest
from scipy import stats

from jaxlasso.core import conditionals
from jaxlasso.core.families import BINOMIAL
from jaxlasso.core.linalg import SMALL_MATRIX, factorise

pytestmark = pytest.mark.usefixtures("float64")

DRAWS = 50_000
# With about 50 such tests, one false alarm in 2,000 runs of the whole file.
LEVEL = 1e-5


def noise(dtype=np.float64):
    key = jax.random.key(0, impl="philox4x32")
    first, second = conditionals.uniform_noise(key, (2, DRAWS))
    return np.asarray(conditionals.as_normal(first), dtype), np.asarray(second, dtype)


def follows(draws, cdf):
    return stats.kstest(np.asarray(draws, float), cdf).pvalue > LEVEL


def test_standard_noise_is_normal_and_uniform_and_uncorrelated():
    normal, uniform = noise()
    assert follows(normal, stats.norm.cdf)
    assert follows(uniform, stats.uniform.cdf)
    assert stats.pearsonr(normal, uniform).pvalue > LEVEL


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mean_over_shape", [1e-12, 1e-6, 1e-2, 1, 1e3, 1e4, 1e8, 1e16, np.inf])
def test_inverse_gaussian(mean_over_shape, dtype):
    penalty = 3.0
    magnitude = 1 / (mean_over_shape * penalty)
    variance = conditionals.reciprocal_inverse_gaussian(
        *noise(dtype), dtype(magnitude), dtype(penalty)
    )
    assert variance.dtype == dtype
    assert (np.isfinite(variance) & (variance > 0)).all()
    scaled = penalty**2 * np.asarray(variance, float)
    if mean_over_shape == np.inf:
        assert follows(scaled, stats.chi2(1).cdf)
    elif np.sqrt(mean_over_shape) > 1e3 * np.finfo(dtype).eps:
        assert follows(1 / scaled, stats.invgauss(mean_over_shape).cdf)
    else:  # the law is about as narrow as the rounding
        np.testing.assert_allclose(scaled, 1 / mean_over_shape, rtol=1e-5)


@pytest.mark.parametrize("shape", [0.1, 0.5, 1, 1.5, 30, 1e4, 1e10, 1e20])
def test_gamma(shape):
    draws, succeeded = map(np.asarray, conditionals.gamma(*noise(), shape))
    assert succeeded.mean() > 0.95 - 4 * np.sqrt(0.05 / DRAWS)
    law = stats.gamma(shape) if shape < 1e10 else stats.norm(shape, np.sqrt(shape))
    assert follows(draws[succeeded], law.cdf)


@pytest.mark.parametrize("shape", [1e28, 1e40, 1e128])
def test_gamma_narrower_than_rounding_is_its_mean(shape):
    draws, succeeded = conditionals.gamma(*noise(), shape)
    assert succeeded.mean() > 0.95
    np.testing.assert_allclose(draws[succeeded], shape, rtol=1e-13)


@pytest.mark.parametrize("size", [2, 7, 300])
def test_dirichlet(size):
    keys = jax.random.split(jax.random.key(0), 10_000)
    draws = np.asarray(jax.vmap(lambda key: conditionals.dirichlet(key, size))(keys))
    np.testing.assert_allclose(draws.sum(axis=1), 1)
    assert draws.min() > 0
    assert follows(draws[:, 0], stats.beta(1, size - 1).cdf)
    assert follows(draws[:, 0] / draws[:, :2].sum(axis=1), stats.uniform.cdf)


def normal_draws(information, score, variance):
    white = np.random.default_rng(1).normal(size=(DRAWS, len(score)))
    draw = jax.vmap(conditionals.normal, (0, None, None, None))
    mean, deviation = draw(white, information, score, np.array(variance))
    return np.asarray(mean[0]), np.asarray(deviation)


@pytest.mark.parametrize(
    "variance", [[1, 1, 1], [1e-16] * 3, [1e16] * 3, [1e-16, 1, 1e16], [1e16, 1e-16, 1e-8]]
)
def test_normal_against_exact_arithmetic(variance):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 3)) + rng.normal(size=(50, 1))
    score = x.T @ rng.normal(size=50)
    with mpmath.workdps(80):
        exact = (mpmath.matrix(x.T @ x) + mpmath.diag([1 / v for v in variance])) ** -1
        covariance = np.array(exact.tolist(), float)
    mean, deviation = normal_draws(x.T @ x, score, variance)
    np.testing.assert_allclose(mean, covariance @ score, rtol=1e-9)
    sd = np.sqrt(np.diag(covariance))
    white = np.linalg.solve(np.linalg.cholesky(covariance / np.outer(sd, sd)), (deviation / sd).T)
    assert all(follows(row, stats.norm.cdf) for row in white)
    assert follows((white**2).sum(axis=0), stats.chi2(3).cdf)


@pytest.mark.parametrize("variance", [1e6, 1e16])
def test_normal_with_duplicated_columns_gets_their_sum_right(variance):
    mean, deviation = normal_draws(np.full((2, 2), 40.0), np.full(2, 10.0), [variance] * 2)
    assert follows((mean + deviation).sum(axis=1), stats.norm(10 / 40, 40**-0.5).cdf)


def test_logistic_cumulant_is_exact_to_rounding():
    logit = np.r_[np.linspace(-40, 40, 2001), -700, 700]
    np.testing.assert_allclose(BINOMIAL.cumulant(logit), np.logaddexp(0, logit), rtol=2e-15)


@pytest.mark.parametrize("side", [1, 9, SMALL_MATRIX, SMALL_MATRIX + 1])
def test_factors_match_numpys_with_and_without_lapack(side):
    roots = np.random.default_rng(side).normal(size=(2, side, side + 2))
    matrices = roots @ roots.mT
    matrices[1, -1, -1] = -1
    factor, indefinite = jax.vmap(factorise)(matrices)
    np.testing.assert_allclose(factor, np.linalg.cholesky(matrices[0]), atol=1e-10)
    assert np.isnan(indefinite[-1, -1])
