"""The three methods against independent implementations, and against simulated truth."""

import shutil
import subprocess
from functools import partial

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn.linear_model import Ridge

import jaxlasso as jl
from benchmarks.baselines import r
from benchmarks.studies import sweeps
from jaxlasso.api.causal.preparation import to_study
from jaxlasso.core.resampling import bootstrap
from jaxlasso.data.causal.design import Roles, build_design
from jaxlasso.methods.causal import intervals, oal
from jaxlasso.methods.causal.linearised import for_replicates
from jaxlasso.methods.causal.outcome import strengths


def fit(method, study, **options):
    """Take the terms as written, as the other implementations do."""
    roles = {"treatment": "a", "covariates": study.covariates}
    return method(study.data, "y", **roles, **{"flexible": False} | options)


def arrays(table, covariates):
    design = build_design(table, Roles("y", "a"), covariates)
    return list(design.basis.terms), to_study(design, augmented=False)


def standardised(study):
    x = stats.zscore(study.data[study.covariates].to_numpy())
    regression = sm.OLS(study.data.y.to_numpy(), np.c_[np.ones(len(x)), study.data.a, x]).fit()
    return x, study.data.a.to_numpy(), np.abs(regression.params[2:]) / np.sqrt(regression.scale)


def test_oal_solves_the_lasso_whose_wamd_is_least():
    study = jl.datasets.predise_stand_in()
    (x, a, strength), n = standardised(study), len(study.data)
    candidates = []
    for d in (-10, -5, -2, -1, -0.75, -0.5, -0.25, 0.25, 0.49):
        penalty = n**d * strength ** (-2 * (3 - d))
        design = np.c_[np.ones(n), x[:, penalty < n]]  # no gradient reaches n
        peer = sm.Logit(a, design).fit_regularized(
            alpha=np.r_[0, penalty[penalty < n]], acc=1e-12, disp=False, qc_tol=np.inf
        )
        weights = 1 / np.where(a == 1, peer.predict(), 1 - peer.predict())
        means = [np.average(x[a == arm], axis=0, weights=weights[a == arm]) for arm in (0, 1)]
        candidates.append((strength @ np.abs(means[1] - means[0]), list(peer.predict())))
    effect = fit(jl.oal, study, estimator="iptw", draws=10)
    np.testing.assert_allclose(effect.propensity, min(candidates)[1], atol=1e-5)
    assert list(effect.terms().query("in_sample").index) == list(
        effect.coef.index[effect.coef != 0][1:]
    )


def test_oal_agrees_with_the_glmnet_baseline():
    if not shutil.which("Rscript") or subprocess.call(["Rscript", "-e", "library(glmnet)"]):
        pytest.skip("needs R with glmnet")
    theirs = r.run(r.Baseline("oal.R", jl.datasets.predise_stand_in, 5, 5))
    study = jl.datasets.predise_stand_in()
    coef = fit(jl.oal, study, estimator="iptw", draws=10).coef.iloc[1:]
    spread = study.data[study.covariates].std(ddof=0)
    np.testing.assert_allclose(coef * spread, theirs["coef"][1:], atol=1e-7)
    np.testing.assert_array_equal(coef == 0, theirs["coef"][1:] == 0)


@pytest.mark.usefixtures("float64")
@pytest.mark.slow
def test_chunk_size_changes_nothing():
    _, study = arrays(*jl.datasets.scenario(1, 200, 8)[:2])
    resampler = study.resampler(oal.replicate, bootstrap)
    data = for_replicates(study, resampler.original(study, jax.random.key(0))[1])
    few, many = (
        resampler._replace(chunk=chunk).run(data, jax.random.key(0), 100) for chunk in (3, 64)
    )
    np.testing.assert_allclose(few.estimates, many.estimates, atol=1e-10)
    np.testing.assert_array_equal(few.details.kept, many.details.kept)


@pytest.mark.slow
def test_stopping_early_does_not_hide_the_best_penalty_among_near_repeats(monkeypatch):
    study = jl.datasets.scenario(2, 300, 8)
    year = 2000 + 5 * study.data.x1
    study = study._replace(data=study.data.assign(x1=year, x8=year**2))
    quick = fit(jl.oal, study, estimator="iptw", draws=256)
    monkeypatch.setattr("jaxlasso.methods.causal.linearised.NEGLIGIBLE_SHARE", 1e-7)
    exact = fit(jl.oal, study, estimator="iptw", draws=256)
    assert quick.selected == exact.selected
    assert (abs(quick.draws - exact.draws) > 0.01 * exact.std_error).mean() < 0.02


@pytest.mark.slow
@pytest.mark.optimised
def test_the_posterior_agrees_with_nuts():
    # Small, so that the posterior is far from its quadratic expansion.
    study = jl.datasets.scenario(3, 80, 7, correlation=0.2)
    (x, a, strength), n = standardised(study), len(study.data)
    shape = (np.minimum(strength, 1) ** -8 / n) ** 2
    # With AIPW, each arm's own slopes would count in the strengths too.
    effect = fit(jl.bayesian_oal, study, estimator="iptw", refit=False, sweeps=20_000)

    def model():
        # With λ² = G / rate, the coefficient is Laplace of scale 1 / λ. Where the shape is small,
        # G spans hundreds of orders of magnitude, so integrate it out on a grid instead.
        scale = np.minimum(strength**4 * n, 1)
        coef = scale * numpyro.sample("scaled", dist.Normal().expand([7]).mask(False))
        log_gamma = np.log(shape + 0.5) + np.linspace(-40, 12, 400)[:, None] / np.sqrt(shape + 1)
        penalty = np.sqrt(np.exp(log_gamma) / (n * np.sqrt(shape)))
        mass = stats.loggamma.logpdf(log_gamma, shape) + np.log(penalty)
        numpyro.factor("prior", jax.nn.logsumexp(mass - penalty * abs(coef)[None], axis=0).sum())
        logit = numpyro.sample("intercept", dist.Normal(0, 100)) + x @ coef
        numpyro.deterministic("coef", coef)
        numpyro.deterministic("propensity", jax.nn.sigmoid(logit))
        numpyro.sample("a", dist.Bernoulli(logits=logit), obs=a)

    with jax.enable_x64(True):
        nuts = numpyro.infer.NUTS(model)
        mcmc = numpyro.infer.MCMC(nuts, num_warmup=1000, num_samples=10_000, progress_bar=False)
        mcmc.run(jax.random.key(0))
        peer = jax.device_get(mcmc.get_samples())
    coef = peer["coef"] / study.data[study.covariates].std(ddof=0).to_numpy()
    ours = effect.posterior.iloc[1:]
    ess = 1 / (1 / numpyro.diagnostics.effective_sample_size(coef[None]) + 1 / ours["ess"])
    assert (abs(ours["mean"] - coef.mean(axis=0)) < 4 * ours["sd"] / np.sqrt(ess)).all()
    sd_error = np.sqrt((stats.kurtosis(coef) + 2) / (4 * ess))
    assert (abs(ours["sd"] / coef.std(axis=0) - 1) < 4 * sd_error).all()
    gap = abs(effect.propensity - peer["propensity"].mean(axis=0))
    assert (gap < 4.5 * peer["propensity"].std(axis=0) * np.sqrt(1 / 2048 + 1 / ess.min())).all()


@pytest.mark.parametrize("method", [partial(jl.bayesian_oal, refit=False), jl.oal])
@pytest.mark.slow
def test_example_7_finds_the_model_without_the_instrument(method):
    excluded = 0
    for seed in range(8):
        study = jl.datasets.example7(seed=seed)
        effect = fit(method, study, draws=10)
        if "instrument" in effect.selected:
            continue
        excluded += 1
        design = sm.add_constant(study.data[["confounder", "predictor"]])
        target = sm.Logit(study.data.a, design).fit(disp=False).params
        np.testing.assert_allclose(effect.coef, [*target, 0, 0], atol=0.01)
    assert excluded >= 4  # it gets through in about one data set in seven


@pytest.mark.slow
def test_strong_confounders_are_not_shrunk():
    study = jl.datasets.example7()
    study.data["y"] += 20 * study.data["confounder"]
    effect = fit(jl.bayesian_oal, study, refit=False, draws=10)
    free = sm.Logit(study.data.a, sm.add_constant(study.data[effect.selected])).fit(disp=False)
    gap = effect.coef["confounder"] - free.params["confounder"]
    assert abs(gap) < 0.2 * free.bse["confounder"]


def test_aipw_matches_its_definition():
    study = jl.datasets.scenario(2, 200, 8)
    study.data["y"] += study.data.a * study.data.x1
    (x, a, _), y = standardised(study), study.data.y.to_numpy()
    effect = fit(jl.ipw, study, draws=10)
    pooled = sm.OLS(y, np.c_[np.ones(200), x, a]).fit()
    control, treated = (Ridge(20).fit(x[a == k], pooled.resid[a == k]).coef_ for k in (0, 1))
    scaled = x * np.sqrt(1 / 20 + (treated - control) ** 2 / pooled.resid.var())
    means = []
    for arm in (0, 1):
        rows = a == arm
        deviation = Ridge(1).fit(scaled[rows], pooled.resid[rows]).predict(scaled)
        fitted = pooled.predict(np.c_[np.ones(200), x, np.full(200, arm)]) + deviation
        means.append(fitted.mean() + np.average((y - fitted)[rows], weights=effect.weights[rows]))
    assert effect.estimate == pytest.approx(means[1] - means[0], abs=1e-8)


@pytest.mark.usefixtures("float64")
def test_strengths_of_a_binary_outcome_and_a_factor():
    rng, n = np.random.default_rng(0), 5000
    table = pd.DataFrame(
        {"x": rng.normal(size=n), "site": rng.choice(list("abcdefghijklmnopqrst"), n)}
    )
    table["a"] = rng.binomial(1, 0.5, n)
    table["y"] = rng.binomial(1, special.expit(-1 + 0.2 * table.x + 0.9 * (table.site == "c")))
    names, study = arrays(table, ["x", "site"])
    ours = dict(zip(names, n * strengths(study, study.sample.weights)[1:3] ** 2, strict=True))
    wald = sm.Logit.from_formula("y ~ a + x + site", table).fit(disp=False)
    chi_square = wald.wald_test_terms(scalar=True).table["statistic"]
    # The strength takes p (1 - p) as constant; here it varies by up to 25%.
    assert ours["x"] == pytest.approx(chi_square["x"], rel=0.05)
    assert ours["site"] == pytest.approx(chi_square["site"] - 18, rel=0.25)


@pytest.mark.usefixtures("float64")
def test_a_rare_code_gets_its_score_statistic():
    # Its 30 patients have 6 events where the others' risk of 2% would give them 0.6.
    row = np.arange(5000)
    table = pd.DataFrame({"code": row < 30, "a": row % 2, "y": (row < 6) | (row >= 4900)})
    _, study = arrays(table, ["code"])
    pearson = stats.chi2_contingency(pd.crosstab(table.code, table.y), correction=False).statistic
    assert 5000 * strengths(study, study.sample.weights)[1] ** 2 == pytest.approx(pearson, rel=0.02)


@pytest.mark.filterwarnings("ignore:.*too narrow")
def test_few_events_get_jeffreys_interval():
    row = np.arange(200)
    table = pd.DataFrame({"x": row // 2 % 2, "a": row % 2, "y": np.isin(row, [0, 2, 1, 3, 5, 7])})
    options = {"estimator": "iptw", "refit": False, "draws": 20_000, "flexible": False}
    draws = jl.ipw(table, "y", treatment="a", covariates=["x"], **options)._estimates.means.draws
    for risks, events in zip(draws.T, (2, 4), strict=True):
        jeffreys = stats.beta(events + 0.5, 100.5 - events)
        # The prior's weight is not drawn jointly with the rows', which moves the CDF very little.
        assert stats.kstest(risks, jeffreys.cdf).statistic < 0.02


@pytest.mark.slow
@pytest.mark.optimised
def test_a_draws_short_chain_agrees_with_a_long_exact_one():
    shift, spread = sweeps.compare(jl.datasets.scenario(2, 200, 8), draws=256)
    assert abs(shift) < 0.1
    assert spread == pytest.approx(1, abs=0.05)


@pytest.mark.slow
def test_in_a_trial_oals_standard_error_is_that_of_least_squares():
    study, rng = jl.datasets.scenario(2, 200, 8), np.random.default_rng(0)
    trial = study.data.assign(a=rng.permutation(study.data.a))
    regression = sm.OLS(trial.y, sm.add_constant(trial[["a", *study.covariates]])).fit()
    effect = fit(jl.oal, study._replace(data=trial))
    # Of 200 rows, a robust SE differs from the model's by about 3%, and 2,000 draws add 1.6%.
    assert effect.std_error == pytest.approx(regression.bse["a"], rel=0.1)


def test_satterthwaites_degrees_are_those_of_a_simulated_variance():
    rng = np.random.default_rng(0)
    treated, weights = np.arange(60) % 2, rng.lognormal(size=60)
    cells = intervals.Cells.of_rows(np.ones((1, 60), bool), treated, weights)
    shares = weights / np.bincount(treated, weights)[treated]
    variances = rng.normal(size=(200_000, 60)) ** 2 @ shares**2
    # A χ² of k degrees has the mean k and the variance 2 k.
    degrees = cells.satterthwaite(np.array([[[-1.0, 1.0]]]))
    assert degrees[0] == pytest.approx(2 * variances.mean() ** 2 / variances.var(), rel=0.03)


@pytest.mark.parametrize("method", [jl.bayesian_oal, jl.oal])
@pytest.mark.slow
def test_binary_outcome_confounded_by_one_level_of_many(method):
    rng, n = np.random.default_rng(0), 3000
    table = pd.DataFrame({"site": rng.choice(list("abcdefghijkl"), n), "z": rng.normal(size=n)})
    special_site = table.site == "c"
    table["a"] = rng.binomial(1, special.expit(-0.5 + 2.5 * special_site + table.z))
    table["y"] = rng.binomial(1, 0.1 + 0.1 * table.a + 0.7 * special_site)
    effect = method(table, "y", treatment="a", covariates=["site", "z"], draws=400)
    assert effect.inclusion["site"] == 1
    assert (effect.coef.filter(like="site") != 0).all()
    assert abs(effect.estimate - 0.1) < 3.5 * effect.std_error
    assert np.diff(table.groupby("a").y.mean())[0] - 0.1 > 4 * effect.std_error


@pytest.mark.slow
@pytest.mark.parametrize("method", [jl.bayesian_oal, jl.oal, jl.ipw])
@pytest.mark.filterwarnings("ignore:The chains have not mixed", "ignore:Poor overlap")
@pytest.mark.optimised
def test_intervals_cover(method):
    sets = 120
    studies = (jl.datasets.scenario(2, 300, 8, seed=seed) for seed in range(sets))
    options = {"draws": 256, "flexible": True}
    # The chains on the whole sample do not enter the effect.
    options |= {"warmup": 0, "sweeps": 50} if method is jl.bayesian_oal else {}
    effects = [fit(method, study, seed=i, **options) for i, study in enumerate(studies)]
    # At the 80% level, too wide an interval shows as well as too narrow a one.
    covered = np.mean([np.prod(effect.interval(0.8)) < 0 for effect in effects])
    assert abs(covered - 0.8) < 3 * np.sqrt(0.8 * 0.2 / sets)
    estimates = [effect.estimate for effect in effects]
    assert abs(np.mean(estimates)) < 3.5 * stats.sem(estimates)


def test_the_stand_in_has_the_surveys_margins():
    table = jl.datasets.predise_stand_in(100_000).data
    assert table.shape[1] == 2 + 26
    assert table.a.mean() == pytest.approx(0.637, abs=0.006)
    means = table.groupby("a").mean()
    np.testing.assert_allclose(means["sex_female"], [0.359, 0.583], atol=0.01)
    regression = sm.OLS(table.y, sm.add_constant(table.drop(columns="y"))).fit()
    assert regression.params["a"] == pytest.approx(-0.01, abs=4 * regression.bse["a"])
    assert np.sqrt(regression.scale) == pytest.approx(0.105, abs=0.001)
    assert means.y.diff()[1] == pytest.approx(-0.035, abs=0.005)
