"""One short call of every public function, as users' code runs it.

`.ci/run` runs these at the newest versions of the dependencies, and again at the lowest.
"""

import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib import pyplot

import jaxlasso as jl
from jaxlasso.sklearn import BayesianLassoRegressor, LassoRegressor

pytestmark = [pytest.mark.slow, pytest.mark.optimised]

TABLE, COVARIATES, EFFECT = jl.datasets.example7(500)
TABLE["site"] = np.resize(["north", "south", "west"], len(TABLE))
MODEL = {"treatment": "a", "covariates": " + ".join([*COVARIATES, "site"]), "draws": 200}
X = np.random.default_rng(0).normal(size=(200, 4))
Y = np.random.default_rng(1).normal(2 * X[:, 0])


def shows_itself(result):
    assert len(result.summary().splitlines()) > 3
    assert result.plot().has_data()
    pyplot.close("all")


def test_compare_runs_the_causal_functions_and_the_regressions():
    comparison = jl.compare(TABLE, "y", **MODEL)
    adjusted = comparison.table.iloc[1:]
    assert (abs(adjusted["estimate"] - EFFECT) < 4 * adjusted["std_error"]).all()
    shows_itself(comparison)


def test_pooled_effects_make_a_report(tmp_path):
    effect = jl.pool(jl.ipw(TABLE, "y", **MODEL, seed=seed) for seed in range(2))
    assert abs(effect.estimate - EFFECT) < 4 * effect.std_error
    assert "north" in effect.report(tmp_path / "study.html").read_text("utf-8")
    assert effect.report(tmp_path / "study.docx").read_bytes().startswith(b"PK")


@pytest.mark.parametrize("function", [jl.lasso, jl.bayesian_lasso])
def test_a_logistic_regression(function):
    fit = function(X, Y > 0, family="binomial")
    assert (fit.predict(X).round() == (X[:, 0] > 0)).mean() > 0.9
    shows_itself(fit)


@pytest.mark.parametrize("estimator", [LassoRegressor, BayesianLassoRegressor])
def test_a_scikit_learn_estimator(estimator):
    np.testing.assert_allclose(estimator().fit(X, Y).coef_, [2, 0, 0, 0], atol=0.3)


def test_nuts():
    post = jl.bayesian_lasso(X, Y, sampler="nuts", warmup=200, draws=500)
    np.testing.assert_allclose(
        post.to_xarray()["coef"].mean(["chain", "draw"]), [2, 0, 0, 0], atol=0.3
    )


def test_a_shared_curve():
    mix = jl.mixed_lasso(jl.datasets.rhythms().data, "y", time="time", group="id", period=1.0)
    assert mix.noise_variance**0.5 == pytest.approx(0.4, abs=0.04)
    shows_itself(mix)


def test_a_parametric_and_a_linear_mixed_model_agree():
    table = TABLE.assign(id=np.arange(len(TABLE)) // 5, y=TABLE.y + np.arange(len(TABLE)) // 5 % 3)
    line = jl.Model(
        a=lambda phi, x: phi["level"] + jnp.multiply(phi["slope"], x["a"]),
        start={"level": 0.0, "slope": 0.0},
    )
    own = jl.mixed_lasso(table, "y", group="id", model=line, random="level")
    linear = jl.mixed_lasso(table, "y", group="id", covariates=["a"], penalty=0)
    assert own.log_likelihood == pytest.approx(linear.log_likelihood, abs=1e-3)
