"""Sampling weights, strata and clusters."""

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import jaxlasso as jl
from benchmarks.studies import coverage
from jaxlasso.core.resampling import survey_bootstrap

METHODS = pytest.mark.parametrize("method", [jl.bayesian_oal, jl.oal, jl.ipw])
PAIRS = coverage.DESIGNS["survey-pairs"]
TABLE, COVARIATES, _ = PAIRS.simulate(seed=0)

# The study of coverage needs optimised programs, and the other tests then reuse them.
pytestmark = [
    pytest.mark.slow,
    pytest.mark.optimised,
    pytest.mark.filterwarnings("ignore:Poor overlap"),
]


def fit(table=TABLE, method=jl.ipw, **options):
    defaults = {"treatment": "a", "covariates": COVARIATES, "draws": 100, **coverage.SURVEY}
    return method(table, "y", **defaults | options)


@settings(max_examples=6)
@given(sizes=st.permutations([2, 2, 3, 7]), seed=st.integers(0, 99))
def test_the_scheme_gives_a_total_its_textbook_variance(sizes, seed):
    sizes, count = np.array(sizes), 20_000
    totals = pd.Series(np.random.default_rng(seed).exponential(size=sizes.sum()))
    strata = np.repeat(range(len(sizes)), sizes)
    with jax.enable_x64(True):
        scheme = survey_bootstrap(sizes, np.arange(sizes.sum()))
        keys = jax.random.split(jax.random.key(seed), count)
        drawn = np.asarray(jax.vmap(lambda key: scheme(key, sizes.sum()))(keys)) @ totals.to_numpy()
    squares = (drawn - totals.sum()) ** 2
    assert abs(drawn.mean() - totals.sum()) < 4.5 * stats.sem(drawn)
    assert abs(squares.mean() - sizes @ totals.groupby(strata).var()) < 4.5 * stats.sem(squares)


def test_integer_weights_are_repeated_rows():
    table = TABLE.assign(weight=np.arange(len(TABLE)) % 4)
    plain = {"strata": None, "cluster": None, "estimator": "iptw", "estimand": "att"}
    plain["flexible"] = False  # repeated rows would pass for evidence of curves
    weighted = fit(table, **plain)
    repeated = fit(table.loc[table.index.repeat(table.weight)], weights=None, **plain)
    assert weighted.estimate == pytest.approx(repeated.estimate, abs=1e-9)
    np.testing.assert_allclose(weighted.coef, repeated.coef, atol=1e-8)
    means = [effect.baseline(text=False).iloc[2:, [0, 2, 5, 7]] for effect in (weighted, repeated)]
    np.testing.assert_allclose(*means, atol=1e-8)
    assert weighted.counts.to_dict() == {"In the table": 900, "Of weight zero": 225, "Used": 675}


@METHODS
@pytest.mark.parametrize("factor", [1e-200, 7, 1e200])
def test_the_weights_unit_changes_nothing(method, factor):
    original, scaled = (fit(TABLE.assign(weight=TABLE.weight * f), method) for f in (1, factor))
    np.testing.assert_allclose(scaled.draws, original.draws, atol=1e-5)
    np.testing.assert_allclose(scaled.weights, original.weights, rtol=1e-6)
    np.testing.assert_array_equal(scaled.inclusion, original.inclusion)


def test_selection_follows_the_weights():
    # x7 predicts the outcome in the population, but not in the sample.
    heavy = np.arange(len(TABLE)) % 3 == 0
    table = TABLE.assign(weight=np.where(heavy, 6, 1), y=TABLE.y + TABLE.x7 * (heavy - 1 / 3))
    terms = fit(table, jl.oal).terms()
    assert terms["score"]["x7"] > 4
    assert terms["kept"]["x7"]


def test_labels_and_row_order_do_not_matter():
    text = TABLE.assign(stratum=TABLE.stratum.map("s{:02}".format), cluster=2**60 + TABLE.cluster)
    np.testing.assert_allclose(fit(text[::-1]).draws, fit().draws, atol=1e-5)


def test_dropped_rows_leave_the_design_whole():
    # Cutting these rows from the table would leave a stratum with one cluster.
    outside = ((TABLE.stratum == 0) & (TABLE.cluster == 0)).to_numpy()
    with pytest.raises(ValueError, match="Stratum 0 of `stratum` has one cluster"):
        fit(TABLE[~outside])
    domain = fit(TABLE.assign(weight=TABLE.weight * ~outside))
    with pytest.warns(UserWarning, match="Dropped"):
        incomplete = fit(TABLE.assign(x1=TABLE.x1.mask(outside)))
    np.testing.assert_allclose(domain.draws, incomplete.draws)
    assert "40 clusters in 20 strata; 19 degrees of freedom" in domain.summary()
    expected = stats.t.interval(0.95, 19, domain.estimate, domain.std_error)
    np.testing.assert_allclose(domain.interval(), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weight": -TABLE.weight}, "`weight` must hold numbers that are not negative"),
        ({"weight": "heavy"}, "`weight` must hold numbers"),
        ({"weight": 0}, "`weight` is zero in every row"),
        ({"weight": np.r_[1e9, np.ones(899)]}, "effective sample size of 1"),
        ({"a": (TABLE.stratum == 0) & (TABLE.cluster == 0)}, "`a` is 1 in one cluster only"),
    ],
)
def test_refused_designs(change, message):
    with pytest.raises(ValueError, match=message):
        fit(TABLE.assign(**change))


@pytest.mark.parametrize("method", [jl.ipw, jl.bayesian_oal, jl.oal])
def test_intervals_cover(method):
    sets = 100
    runs = pd.DataFrame(coverage.run(method, PAIRS, seed, 0.8, draws=100) for seed in range(sets))
    assert abs(runs.covered.mean() - 0.8) < 3 * np.sqrt(0.8 * 0.2 / sets)
    assert abs(runs.error.mean()) < 3.5 * runs.error.sem()
    assert runs.std_error.mean() == pytest.approx(runs.error.std(), rel=3.5 / np.sqrt(2 * sets))


def test_a_vectors_own_column_is_no_default_covariate():
    table = TABLE[["a", *COVARIATES]].assign(cluster=np.arange(len(TABLE)) % 40)
    roles = {"treatment": "a", "cluster": table["cluster"].to_numpy()}
    effect = jl.ipw(table, TABLE.y.to_numpy(), **roles, flexible=False, draws=10)
    assert effect.selected == COVARIATES
