"""The index of the weak terms: when it is made, and what adjusting for it achieves."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import jaxlasso as jl
from benchmarks.studies import designs
from jaxlasso.methods.causal.index import Candidates, RandomSlopes, find_index

pytestmark = pytest.mark.filterwarnings("ignore:Poor overlap")


def fit(method, table, covariates, **options):
    return method(table, "y", treatment="a", covariates=covariates, **{"draws": 100} | options)


def candidates(table, covariates):
    matrix = np.c_[np.ones(len(table)), stats.zscore(table[covariates].to_numpy())]
    owners = np.arange(matrix.shape[1])
    responses = table.a.to_numpy(float), table.y.to_numpy(float)
    return Candidates(matrix, owners, owners == 0, *responses, len(table))


def index_of(table, covariates, weights=None):
    weights = np.ones(len(table)) if weights is None else weights
    return find_index(candidates(table, covariates), weights)


@pytest.mark.parametrize("columns", [8, 60], ids=["long", "wide"])
def test_the_evidence_is_a_multivariate_normal_likelihood(columns):
    table, covariates, _ = designs.many_weak_confounders(40, columns, 0, seed=0)
    sample = candidates(table, covariates)
    model = RandomSlopes.fit(sample.condensed().beyond(sample.free), ~sample.free)

    x, treated, outcome = sample.matrix[:, 1:], table.a - table.a.mean(), table.y - table.y.mean()
    kernel = x @ x.T * 39 / np.sum(x**2)
    index = x @ model.slopes
    index *= np.linalg.norm(model.fitted) / np.linalg.norm(index)

    def restricted_likelihood(signal):
        precision = np.linalg.inv(np.eye(40) + signal * (kernel + np.outer(index, index)))
        information = treated @ precision @ treated
        left = outcome @ precision @ outcome - (treated @ precision @ outcome) ** 2 / information
        return (np.linalg.slogdet(precision)[1] - np.log(information) - 38 * np.log(left)) / 2

    ratios = [restricted_likelihood(model.unit * 2**k) - restricted_likelihood(0) for k in range(6)]
    assert model.log_bayes_factor() == pytest.approx(special.logsumexp(ratios) - np.log(6))


@given(st.integers(0, 2**32), st.sampled_from([30, 150]))
@settings(max_examples=10)
def test_units_and_order_do_not_change_the_index(seed, columns):
    table, covariates, _ = designs.many_weak_confounders(120, columns, 0, seed)
    changed = table.assign(y=5 - 3 * table.y, a=1 - table.a).iloc[::-1]
    first, second = index_of(table, covariates), index_of(changed, covariates[::-1])
    assert (first is None) == (second is None)
    if first is not None:
        assert second.share == pytest.approx(first.share)
        np.testing.assert_allclose(second.slopes[:0:-1], -first.slopes[1:], atol=1e-8)


@pytest.mark.parametrize("columns", [20, 300])
def test_sparse_tables_seldom_get_an_index_even_with_sampling_weights(columns):
    shares = []
    for seed in range(40):
        table, covariates, _ = jl.datasets.scenario(2, 200, columns, seed=seed)
        index = index_of(table, covariates, np.random.default_rng(seed).lognormal(0, 0.7, 200))
        shares.append(0 if index is None else index.share)
    # By Markov's inequality for a Bayes factor B, max(1 - 1 / B, 0) has a mean of at most 1 / 4.
    assert np.mean(shares) < 0.25


def test_strong_instruments_stay_out_of_the_index():
    table, covariates, _ = designs.weak_beside_instruments(1000, 200, 0, seed=0)
    index = index_of(table, covariates)
    assert index.share > 0.99
    assert not index.members[-3:].any()
    assert index.members[1:101].mean() > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("method", [jl.oal, jl.bayesian_oal])
def test_many_weak_confounders_are_adjusted_for_and_the_result_says_so(method):
    table, covariates, _ = designs.many_weak_confounders(400, 200, 0, seed=0)
    effect = fit(method, table, covariates)
    with pytest.warns(UserWarning, match="weak alone clearly confound"):
        as_written = fit(method, table, covariates, flexible=False)
    assert abs(effect.estimate) < 2.5 * effect.std_error
    assert as_written.estimate > 3 * as_written.std_error
    assert (as_written.indexed, as_written.index_share) == ([], 0)

    line = f"{len(effect.indexed)} weak terms were also adjusted for together, in all draws"
    assert line in effect.summary()
    assert line in jl.pool([effect, effect]).summary()
    dropped = effect.terms().loc[effect.indexed].query("not kept")
    assert dropped["reason"].eq("adjusted for in the index").all()

    x, treated = table[covariates], table.a == 1
    means = [np.average(x[arm], axis=0, weights=effect.weights[arm]) for arm in (treated, ~treated)]
    spread = np.sqrt((x[treated].var() + x[~treated].var()) / 2)
    balance = effect.balance()
    np.testing.assert_allclose(balance["after"], (means[0] - means[1]) / spread, atol=1e-9)
    assert balance["after"][:100].mean() < as_written.balance()["after"][:100].mean() * 0.75
    if method is jl.oal:
        logit = effect.coef["Intercept"] + x @ effect.coef[covariates]
        np.testing.assert_allclose(special.expit(logit), effect.propensity, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"estimand": "att"},
        {"estimand": "overlap"},
        {"estimator": "iptw"},
        {"weights": "weight", "cluster": "cluster"},
        {"missing": "censor"},
        {"by": "group"},
    ],
    ids=str,
)
def test_the_index_serves_every_option(options):
    table, covariates, _ = designs.many_weak_confounders(1500, 280, 0, seed=0)
    rng, row = np.random.default_rng(0), np.arange(1500)
    table = table.join(pd.DataFrame({"cluster": row % 50, "group": row % 2}))
    table["weight"] = rng.lognormal(0, 0.4, 1500)
    # Faint slopes on the outcome, so that the lasso drops nearly every term.
    table["y"] += rng.normal(0, 1.5, 1500)
    if "missing" in options:
        table["y"] = table.y.mask(rng.logistic(size=1500) < table.x1 - 2)
    effect = fit(jl.oal, table, covariates, draws=32, **options)
    assert effect.index_share > 0.99
    assert abs(effect.estimate) < 3 * effect.std_error < np.diff(table.groupby("a").y.mean())[0]
