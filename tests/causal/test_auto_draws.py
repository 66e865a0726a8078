"""`draws="auto"`, and the short cuts that replicates take, against plain and exact draws."""

from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxlasso as jl
from jaxlasso.core import survey_bootstrap
from jaxlasso.methods.causal import linearised, propensity_posterior, replicates
from jaxlasso.results.monte_carlo import Controls, gamma_quantile, moments

TABLE, COVARIATES, _ = jl.datasets.scenario(2, 1000, 6)
SEEDS = 30


def call(method, table=TABLE, **options):
    return method(table, "y", treatment="a", covariates=COVARIATES, **options)


def test_control_variates_give_known_moments_with_the_errors_claimed():
    rng, shape, count, repeats = np.random.default_rng(0), 25, 400, 2000
    control = (rng.gamma(shape, size=(count, repeats)) - shape) / shape**0.5
    draws = 3 + 0.96 * control + 0.28 * rng.normal(size=control.shape)
    known = Controls(control, np.ones(repeats), np.full(repeats, 2 / shape**0.5))
    law = moments(draws, known, quantiles=True)
    end = law.mean + law.sd * gamma_quantile(1.96, law.skewness)
    for found, truth in [(law.mean, 3), (law.sd, 1), (law.skewness, 0.4 * 0.96**3)]:
        assert abs(found.mean() - truth) < 4 * found.std() / repeats**0.5 + 1 / count
    np.testing.assert_allclose([law.mean.std(), end.std()], law.errors.mean(axis=1), rtol=0.15)


@pytest.mark.parametrize("skewness", [-0.5, 0, 0.2, 0.8])
def test_the_quantiles_are_a_gamma_laws(skewness):
    shares = np.array([0.005, 0.025, 0.5, 0.975, 0.995])
    found = gamma_quantile(stats.norm.ppf(shares), skewness)
    np.testing.assert_allclose(found, stats.pearson3.ppf(shares, skewness), atol=0.015)


@pytest.mark.usefixtures("float64")
def test_a_surveys_sums_have_the_variance_claimed():
    rng, count = np.random.default_rng(0), 40_000
    scheme = survey_bootstrap(np.array([2, 5, 3]), rng.integers(9, size=60))
    values = rng.normal(1, 1, size=(2, 60))
    weights = jax.vmap(partial(scheme, rows=60))(jax.random.split(jax.random.key(0), count))
    claimed = np.sum(scheme.by_cluster(values) ** 2, axis=1)
    np.testing.assert_allclose(np.var(weights @ values.T, axis=0), claimed, 4 * (2 / count) ** 0.5)


def test_auto_makes_the_first_of_the_plain_draws_and_states_its_error():
    auto = call(jl.ipw)
    assert len(auto.draws) < 1000
    np.testing.assert_allclose(call(jl.ipw, draws=len(auto.draws)).draws, auto.draws, atol=1e-12)
    assert auto.monte_carlo_error[0] == 0
    assert 0 < auto.monte_carlo_error[1] < 0.06 * auto.std_error
    assert "Monte Carlo error" in auto.summary()
    with pytest.raises(ValueError, match="`draws` is 'many'"):
        call(jl.ipw, draws="many")


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.parametrize(
    ("method", "options"),
    [
        (jl.oal, {}),
        (jl.bayesian_oal, {"sweeps": 250, "warmup": 0}),
        (jl.ipw, {"table": TABLE.assign(y=1 * (TABLE.y > 1.5)), "scale": "ratio"}),
    ],
)
@pytest.mark.filterwarnings("ignore:The chains have not mixed")
def test_auto_is_as_precise_as_2000_plain_draws(method, options):
    def reported(**draws):
        effect = call(method, **options, **draws)
        values = np.array([effect.estimate, *effect.interval()])
        return effect, np.log(values) if "scale" in options else values

    plain, truth = reported(draws=20_000, seed=SEEDS)
    errors = np.array([reported(seed=seed)[1] - truth for seed in range(SEEDS)]) / plain.std_error
    allowed = np.array(plain.monte_carlo_error)[[0, 1, 1]] / plain.std_error * 10**0.5 + 1e-9
    assert (errors.std(axis=0, ddof=1) < allowed * (1 + 3 / (2 * SEEDS) ** 0.5)).all()
    assert (np.abs(errors.mean(axis=0)) < 3.5 * allowed * (1 / 10 + 1 / SEEDS) ** 0.5).all()


@pytest.mark.parametrize("method", [jl.ipw, pytest.param(jl.oal, marks=pytest.mark.slow)])
def test_stopping_early_moves_the_draws_by_a_negligible_share_of_their_error(method, monkeypatch):
    quick = call(method, draws=200)
    monkeypatch.setattr(linearised, "NEGLIGIBLE_SHARE", 1e-7)
    exact = call(method, draws=200)
    assert 0 < np.std(quick.draws - exact.draws) < 0.03 * exact.std_error
    assert quick.std_error == pytest.approx(exact.std_error, rel=0.003)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No overlap")
def test_single_precision_moves_the_draws_as_little_though_they_lose_levels(monkeypatch):
    site = pd.Categorical(np.r_[0, 0, 1, 1, 1, 2 + np.arange(995) % 3])
    table = TABLE.assign(x4=site, y=TABLE.y + site.codes)
    double = call(jl.oal, table, draws=200)
    monkeypatch.setattr(replicates, "ROUNDED_CELLS", 0)
    single = call(jl.oal, table, draws=200)
    assert single.failed == 0
    assert 0 < np.std(single.draws - double.draws) < 0.03 * double.std_error
    np.testing.assert_allclose(single.coef, double.coef, atol=1e-8)


@pytest.mark.slow
def test_nearly_collinear_columns_keep_double_precision(monkeypatch):
    table = TABLE.assign(x4=TABLE.x3 + 1e-3 * TABLE.x4)
    double = call(jl.ipw, table, draws=20)
    monkeypatch.setattr(replicates, "ROUNDED_CELLS", 0)
    np.testing.assert_array_equal(call(jl.ipw, table, draws=20).draws, double.draws)


@pytest.mark.slow
@pytest.mark.optimised
def test_a_long_tables_quadratic_chains_agree_with_exact_ones(monkeypatch):
    table = jl.datasets.scenario(2, 20_000, 6).data
    fit = partial(call, jl.bayesian_oal, table, draws=2, refit=False, flexible=False)
    quick = fit().posterior
    monkeypatch.setattr(propensity_posterior, "NEGLIGIBLE_MISFIT", 0)
    exact = fit().posterior
    assert not quick.equals(exact)
    error = exact["sd"] * np.sqrt(1 / quick["ess"] + 1 / exact["ess"])
    assert ((quick["mean"] - exact["mean"]).abs() < 0.1 * exact["sd"] + 4 * error).all()
