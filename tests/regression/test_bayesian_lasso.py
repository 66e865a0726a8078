"""The Bayesian lasso against a long reference run, quadrature, NUTS and its own promises."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn.datasets import load_diabetes
lazy import arviz

import jaxlasso as jl
from benchmarks.studies import priors

X, Y = load_diabetes(return_X_y=True)  # centred columns of unit length
THESIS = (0.1, 0.1)


def simulate(family="gaussian", rows=150):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 4)) + 0.5 * rng.normal(size=(rows, 1))
    table = pd.DataFrame(x * [1, 10, 0.1, 1] + 3).add_prefix("x")
    table["site"] = rng.choice(["a", "b", "c"], rows)
    y = x @ [1, -0.5, 0, 0.2] + 0.7 * (table["site"] == "b") + rng.logistic(size=rows)
    return table.assign(y=y > 0 if family == "binomial" else 50 + 4 * y)


def by_chain(draws, statistic):
    """Pool a statistic over chains, with the Monte Carlo SE that their scatter gives."""
    return statistic(draws.reshape(1, -1, draws.shape[2]))[0], stats.sem(statistic(draws))


STATISTICS = {
    "mean": lambda draws: draws.mean(axis=1),
    "sd": lambda draws: draws.std(axis=1),
    "median": lambda draws: np.median(draws, axis=1),
    "q025": lambda draws: np.quantile(draws, 0.025, axis=1),
    "q975": lambda draws: np.quantile(draws, 0.975, axis=1),
}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("hierarchical_r1_delta1.78_rate_on_lambda2", {"penalty_prior": (1, 1.78)}),
        ("fixed_lambda_0.237", {"penalty": 0.237}),
    ],
)
def test_diabetes_matches_the_reference(outside, name, options):
    reference = json.loads(Path(outside.FOLDER, "reference-bayesian-lasso.json").read_text())[name]
    post = jl.bayesian_lasso(X, Y, standardize=False, chains=50, draws=4000, **options)
    draws = np.dstack([post.draws[site] for site in ("coef", "noise_variance", "penalty")])
    for label, statistic in STATISTICS.items():
        ours, error = by_chain(draws[..., : len(reference)], statistic)
        value, mcse = np.array([list(row[label].values()) for row in reference.values()]).T
        assert np.abs((ours - value) / np.hypot(error, mcse)).max() < 4.5


def test_empirical_bayes_finds_park_and_casellas_penalty():
    post = jl.bayesian_lasso(X, Y, standardize=False, penalty="empirical")
    assert post.penalty == pytest.approx(0.237, abs=0.005)
    assert (post.draws["penalty"] == post.penalty).all()
    assert "penalty" not in post.table().index


def test_empirical_bayes_finds_the_adaptive_rate_that_quadrature_does():
    rows, slopes = 4000, np.array([1.0, -0.6, 0.3, 0.2, -0.1, 0.1, 0.05, 0, 0, 0])
    basis = np.linalg.qr(np.c_[np.ones(rows), np.random.default_rng(0).normal(size=(rows, 11))])[0]
    x, noise = np.sqrt(rows) * basis[:, 1:-1], np.sqrt(rows) * basis[:, -1]
    post = jl.bayesian_lasso(
        x, x @ slopes + noise, adaptive=True, penalty="empirical", penalty_prior=(2, 1)
    )
    # The columns are orthogonal and σ is all but known, so the likelihood factorises.
    quantiles = np.sqrt(stats.gamma.ppf(np.linspace(0, 1, 4001)[1::2], 2))[:, None]

    def minus_log_evidence(log_rate):
        penalty = quantiles * np.exp(-log_rate / 2)
        sides = [
            s * penalty * slopes + special.log_ndtr(-(s * slopes + penalty / rows) * np.sqrt(rows))
            for s in (1, -1)
        ]
        density = np.log(penalty) + penalty**2 / (2 * rows) + np.logaddexp(*sides)
        return -special.logsumexp(density, axis=0).sum()

    best = optimize.minimize_scalar(minus_log_evidence, bounds=(-8, 2)).x
    assert np.log(post.penalty_prior[1]) == pytest.approx(best, abs=0.05)


def assert_same_posterior(first, second):
    first, second = first.table(), second.table()
    assert first.index.equals(second.index)
    gap = (first["mean"] - second["mean"]) / np.hypot(first["mcse"], second["mcse"])
    assert gap.abs().max() < 4.5
    # The SD of a normal's log SD is 1 / √(2 ESS); allow twice that for λ's long tail.
    noise = 2 * np.sqrt(1 / (2 * first["ess"]) + 1 / (2 * second["ess"]))
    assert (np.log(first["sd"] / second["sd"]).abs() < 4.5 * noise).all()


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("adaptive", [False, True])
def test_gibbs_and_nuts_agree(family, adaptive):
    options = {"family": family, "adaptive": adaptive, "force": "x3", "penalty_prior": (1, 0.05)}
    fits = (
        jl.bayesian_lasso(simulate(family), "y", sampler=sampler, draws=4000, **options)
        for sampler in ("gibbs", "nuts")
    )
    assert_same_posterior(*fits)


def test_the_quadratic_likelihood_nears_the_exact_one_with_many_rows():
    table, options = simulate("binomial", 5000), {"family": "binomial", "penalty": 3}
    exact, quadratic = (
        jl.bayesian_lasso(table, "y", likelihood=name, **options).table()
        for name in ("exact", "quadratic")
    )
    assert (np.abs(exact["mean"] - quadratic["mean"]) < 0.2 * exact["sd"]).all()
    np.testing.assert_allclose(quadratic["sd"], exact["sd"], rtol=0.1)


def test_a_faint_prior_gives_the_t_intervals_of_least_squares():
    post = jl.bayesian_lasso(X[:40], Y[:40], penalty=1e-4, draws=20_000)
    design, new = (np.c_[np.ones(len(x)), x] for x in (X[:40], X[40:45]))
    coef, squares = np.linalg.lstsq(design, Y[:40])[:2]
    # Scaling the coefficients' prior by σ gives back their ten degrees of freedom.
    leverage = np.einsum("ij,jk,ik->i", new, np.linalg.inv(design.T @ design), new)
    margin = stats.t.ppf(0.95, 39) * np.sqrt(squares / 39 * np.array([leverage, 1 + leverage]))
    found = post.predict_interval(X[40:45], 0.9)
    for (low, high), half in zip([("mean_low", "mean_high"), ("low", "high")], margin, strict=True):
        assert (np.abs(found[low] - (new @ coef - half)) < 0.02 * half).all()
        assert (np.abs(found[high] - (new @ coef + half)) < 0.02 * half).all()
    np.testing.assert_allclose(post.predict(X[40:45]), found["mean"])


def test_a_wide_table_mixes_and_finds_its_signal():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 120))
    post = jl.bayesian_lasso(x, rng.normal(3 * x[:, 0] - 3 * x[:, 1]))
    assert set(post.coef.abs().nlargest(2).index) == {"x0", "x1"}
    assert post.table()["ess"].min() > 300


def test_a_few_large_slopes_do_not_hide_the_noise_of_a_wide_table():
    x, y = priors.simulate("five very large", 50, 120, seed=0)
    refit = np.linalg.lstsq(np.c_[np.ones(50), x[:, :5]], y)[1][0] / 44
    low, median, high = np.quantile(
        jl.bayesian_lasso(x, y).draws["noise_variance"], [0.025, 0.5, 0.975]
    )
    assert low < 1 < high
    assert median == pytest.approx(refit, rel=0.25)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:NUTS diverged")
@pytest.mark.optimised
def test_nuts_samples_the_default_prior_of_a_wide_table():
    x, y = priors.simulate("three large", 24, 14, seed=0)
    fits = [
        jl.bayesian_lasso(x, y, adaptive=True, sampler=sampler, draws=4000)
        for sampler in ("gibbs", "nuts")
    ]
    assert fits[0].random_rate
    assert fits[0].noise_prior == fits[1].noise_prior
    assert fits[0].noise_prior[0] > 1
    assert_same_posterior(*fits)


def test_the_default_prior_follows_the_columns_unit():
    in_units = [jl.bayesian_lasso(X * unit, Y, standardize=False).coef * unit for unit in (1, 1e3)]
    np.testing.assert_allclose(*in_units, atol=20)  # the posterior SDs are 60 and more


def test_draws_follow_the_seed_and_thinning_picks_from_the_same_chain():
    full, again, other = (jl.bayesian_lasso(X, Y, draws=1200, seed=seed) for seed in (0, 0, 1))
    thinned = jl.bayesian_lasso(X, Y, draws=400, thin=3, chains=4)
    np.testing.assert_array_equal(full.draws["coef"], again.draws["coef"])
    np.testing.assert_array_equal(full.draws["coef"][:, 2::3], thinned.draws["coef"])
    assert len(np.unique([full.draws["coef"], other.draws["coef"]])) == 2 * 4 * 1200 * 10


def test_the_monte_carlo_error_is_the_scatter_between_seeds():
    tables = [jl.bayesian_lasso(X, Y, seed=seed).table() for seed in range(30)]
    scatter = np.std([table["mean"] for table in tables], axis=0, ddof=1)
    ratios = scatter / np.mean([table["mcse"] for table in tables], axis=0)
    assert np.abs(np.log(ratios)).max() < 4 / np.sqrt(2 * 29)


def test_short_chains_warn():
    with pytest.warns(UserWarning, match="have not mixed"):
        post = jl.bayesian_lasso(X, Y, draws=10)
    assert "have not mixed" in post.summary()


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_reads_the_draws():
    post = pickle.loads(pickle.dumps(jl.bayesian_lasso(simulate(), "y", adaptive=True, force="x3")))
    theirs, ours = arviz.summary(post.to_xarray(), round_to=8), post.table()
    names = {"intercept": "Intercept"} | {f"coef[{name}]": name for name in post.coef.index}
    theirs = theirs.rename(index=names).loc[ours.index]
    np.testing.assert_allclose(theirs["mean"], ours["mean"], atol=1e-7)
    np.testing.assert_allclose(theirs["ess_bulk"], ours["ess"], rtol=0.05)
    assert "penalty[site]" in ours.index
    assert "penalty[x3]" not in ours.index


def test_a_repeated_column_is_dropped_and_a_collinear_one_kept():
    plain, repeated = (jl.bayesian_lasso(x, Y) for x in (X, np.c_[X, -2 * X[:, 2], np.ones(442)]))
    np.testing.assert_allclose(repeated.coef, [*plain.coef, 0, 0], atol=1e-6)
    assert repeated.notes == ["Dropped as constant: `x11`.", "Dropped as repeats: `x10` (of `x2`)."]
    x = np.c_[X[:, :9], X[:, 2] + X[:, 3]]
    collinear, without = (
        jl.bayesian_lasso(x[:, :width], Y).predict(x[:, :width]) for width in (10, 9)
    )
    assert np.abs(collinear - without).max() < 0.1 * Y.std()


def test_a_noiseless_outcome_gives_its_coefficients_and_a_warning():
    with pytest.warns(UserWarning, match="determine the outcome exactly"):
        post = jl.bayesian_lasso(X, 5 + X @ np.arange(10))
    np.testing.assert_allclose(post.coef, np.arange(10), atol=1e-5)


def test_faint_noise_is_measured_accurately():
    y = X @ np.arange(10) + 1e-7 * np.random.default_rng(0).normal(size=442)
    table = jl.bayesian_lasso(X, y).table()
    squares = np.linalg.lstsq(np.c_[X, np.ones(442)], y)[1][0]
    assert table.loc["noise_variance", "mean"] == pytest.approx(squares / 429, rel=0.01, abs=0)


@pytest.mark.parametrize("adaptive", [False, True])
def test_separated_classes_have_a_posterior_mean(adaptive):
    table = simulate().assign(y=lambda t: t["x0"] > 3.5)
    fits = [
        jl.bayesian_lasso(table, "y", family="binomial", adaptive=adaptive, seed=seed)
        for seed in (0, 1)
    ]
    assert_same_posterior(*fits)
    assert (fits[0].predict(table).round() == table["y"]).mean() > 0.97


def test_separation_is_named_where_the_model_cannot_bear_it():
    table = simulate().assign(y=lambda t: t["x0"] > 3)
    with pytest.warns(UserWarning, match="separate the outcome's classes|have not mixed"):
        post = jl.bayesian_lasso(table, "y", family="binomial", penalty_prior=THESIS)
    assert "separate the outcome's classes" in post.notes[0]
    with pytest.raises(ValueError, match="likelihood has no maximum"):
        jl.bayesian_lasso(table, "y", family="binomial", likelihood="quadratic")


def test_a_rare_level_with_no_events_is_shrunk_or_named():
    table = simulate("binomial")
    table["x2"] = ~table["y"] & (table.index < 15)
    options = {"family": "binomial", "adaptive": True}
    assert -6 < jl.bayesian_lasso(table, "y", **options).coef["x2"] < 0
    with pytest.raises(ValueError, match="`x2`, alone or with other terms, separates"):
        jl.bayesian_lasso(table, "y", family="binomial", force="x2")
    with pytest.warns(UserWarning, match="`x2`, alone|have not mixed"):
        post = jl.bayesian_lasso(table, "y", penalty_prior=THESIS, **options)
    assert post.notes[0].startswith("`x2`")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": 0}, "positive number"),
        ({"penalty": "cv"}, "Choose 'empirical'"),
        ({"penalty": 1, "adaptive": True}, "cannot fix it"),
        ({"penalty": 1, "penalty_prior": (1, 1)}, "Give one of the two"),
        ({"penalty_prior": 1}, "a shape and a rate"),
        ({"likelihood": "quadratic"}, 'is for `family="binomial"`'),
        ({"force": [f"x{j}" for j in range(10)]}, "names every term"),
        ({"draws": 10**6}, "exceed the limit"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        jl.bayesian_lasso(X, Y, **options)
