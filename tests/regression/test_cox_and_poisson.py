"""The Cox and Poisson lassos, against statsmodels, glmnet and their own derivatives."""

import shutil

import jax
import numpy as np
import pytest
import statsmodels.api as sm

import jaxlasso as jl
from benchmarks.baselines import r
from jaxlasso import core
from jaxlasso.core import solver

TABLE, COVARIATES, _ = jl.datasets.cohort(400, 7)
X = TABLE[COVARIATES].to_numpy()
MONTHS = TABLE.days.to_numpy() // 30  # many ties, and events at time zero
DEATH, ADMISSIONS = jl.Survival(MONTHS, TABLE.died), jl.Rate(TABLE.admissions, TABLE.years)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("family", [core.COX, core.POISSON])
def test_automatic_derivatives_are_the_written_ones(family):
    died, rng = 1.0 * TABLE.died.to_numpy(), np.random.default_rng(0)
    offset = core.RiskSets.of_times(MONTHS, died) if family is core.COX else rng.normal(size=400)
    regressors = core.Regressors.prepare(np.c_[np.ones(400), X[:, :3]])
    problem = core.Problem(regressors, died, 1.0 * rng.poisson(1, 400), 0.5, offset)
    coef = np.array([0.3, 1.0, -0.5, 0.2])
    written, automatic = (
        [jax.jit(derivative, static_argnums=0)(family, problem, coef) for derivative in pair]
        for pair in [
            (solver.gradient, solver.hessian),
            (jax.grad(core.loss, 2), jax.hessian(core.loss, 2)),
        ]
    )
    for ours, theirs in zip(written, automatic, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def test_with_no_penalty_cox_is_breslows():
    fit, peer = jl.lasso(X, DEATH, penalty=0), sm.PHReg(MONTHS, X, TABLE.died, ties="breslow").fit()
    np.testing.assert_allclose(fit.coef, peer.params, atol=1e-7)
    np.testing.assert_allclose(fit.std_error, peer.bse, rtol=1e-6)
    np.testing.assert_allclose(
        fit.predict(X), np.exp((X - X.mean(axis=0)) @ peer.params), rtol=1e-6
    )
    assert "Intercept" not in fit.summary()


@pytest.mark.parametrize(("count", "unit"), [(1, 1), (1000, 1e-3), (1, 3e7)])
def test_with_no_penalty_a_rate_is_quasi_poisson(count, unit):
    events, time = count * TABLE.admissions, unit * TABLE.years
    fit = jl.lasso(X, jl.Rate(events, time), penalty=0)
    peer = sm.GLM(events, sm.add_constant(X), sm.families.Poisson(), exposure=time).fit(scale="X2")
    np.testing.assert_allclose([fit.intercept, *fit.coef], peer.params, atol=1e-6)
    np.testing.assert_allclose(fit.std_error, peer.bse.iloc[1:], rtol=1e-4)
    np.testing.assert_allclose(fit.predict(X) * time, peer.fittedvalues, rtol=1e-5)


@pytest.mark.parametrize("family", ["cox", "poisson"])
def test_the_path_and_its_validation_agree_with_glmnet(family):
    if not shutil.which("Rscript"):
        pytest.skip("needs R with glmnet")
    time, y = (1 + MONTHS, TABLE.died) if family == "cox" else (TABLE.years, TABLE.admissions)
    given = {"weights": 1 + np.arange(400) % 3, "folds": 1 + np.arange(400) % 5}
    fit = jl.lasso(X, DEATH if family == "cox" else ADMISSIONS, tolerance=1e-9, **given)
    penalties = fit.path.index.to_numpy()
    theirs = r.glmnet(X, y, penalties, family, time=time, threshold=1e-18, **given)
    np.testing.assert_allclose(fit.path, theirs["coef"][:, -7:], atol=1e-5)
    assert np.corrcoef(fit.cv.error, theirs["error"])[0, 1] > 0.9999


@pytest.mark.slow
def test_an_adaptive_cox_lasso_finds_the_predictors_and_resamples():
    fit = jl.lasso(X, DEATH, adaptive=True, draws=200)
    assert {"x0", "x1", "x2", "x3"} <= set(fit.selected)
    assert fit.failed == 0
    ratios = (fit.bootstrap_std_error / fit.std_error).iloc[:4]
    assert ratios.between(0.8, 1.6).all()


@pytest.mark.slow
@pytest.mark.optimised
def test_the_poisson_posterior_agrees_with_quadrature():
    rng = np.random.default_rng(0)
    x, time = rng.normal(size=(30, 1)), rng.uniform(0.2, 2, 30)
    counts = rng.poisson(0.5 * time * np.exp(0.5 * x[:, 0]))
    grid = np.meshgrid(np.linspace(-3, 2, 401), np.linspace(-2, 3, 401))
    predictor = grid[0][..., None] + grid[1][..., None] * x[:, 0]
    mass = np.exp((counts * predictor - time * np.exp(predictor)).sum(axis=-1) - 3 * abs(grid[1]))
    truth = [np.average(values, weights=mass) for values in grid]
    post = jl.bayesian_lasso(x, jl.Rate(counts, time), penalty=3.0, standardize=False).table()
    assert (abs(post["mean"] - truth) < 4 * post["mcse"]).all()
    with pytest.warns(UserWarning, match="times as much as Poisson"):
        jl.bayesian_lasso(x, jl.Rate(10 * counts, time), penalty=3.0, standardize=False)


def test_what_does_not_fit_the_model_is_refused():
    rare = np.c_[X, (TABLE.died == 0) & (TABLE.index < 30)]
    for cause, call in {
        "Leave `family` out": lambda: jl.lasso(X, DEATH, family="binomial"),
        "A count starts at 0": lambda: jl.lasso(X, X[:, 0] + X[:, 1], family="poisson"),
        "has no Cox model": lambda: jl.bayesian_lasso(X, DEATH),
        "`x7`, alone or with other terms, separates": lambda: jl.lasso(rare, DEATH, force="x7"),
    }.items():
        with pytest.raises(ValueError, match=cause):
            call()
