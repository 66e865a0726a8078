"""Wide and nonlinear tables, and heavy weights."""

import pickle
import re
import warnings

import jax
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import jaxlasso as jl
from benchmarks.studies import designs
from jaxlasso.api.causal.flexible import expand
from jaxlasso.core.linalg import Regressors
from jaxlasso.core.screening import forward_selection
from jaxlasso.core.terms import Terms
from jaxlasso.core.weighting import Target, inverse_probability
from jaxlasso.data.causal.design import Roles, build_design
from jaxlasso.methods.dictionaries import Domain

pytestmark = pytest.mark.slow

select = jax.jit(forward_selection, static_argnames="capacity")


def fit(method, table, covariates, **options):
    return method(table, "y", treatment="a", covariates=covariates, **{"draws": 100} | options)


@given(st.integers(0, 2**32))
@settings(max_examples=25)
def test_forward_selection_takes_the_best_column_at_each_step(seed):
    rng = np.random.default_rng(seed)
    x = np.c_[np.ones(40), rng.normal(size=(40, 60)) + rng.normal(size=(40, 1))]
    x[:, 9] = x[:, 8]
    responses = (x[:, 1:9] @ rng.normal(size=(8, 2)) + rng.normal(size=(40, 2))).T
    weights, thresholds = rng.exponential(size=40), np.r_[0, np.full(60, 4.0)]
    with jax.enable_x64(True):
        problem = Regressors.prepare(x), Terms.of_sizes([1] * 61), responses, weights, thresholds
        ours = np.asarray(select(*problem, capacity=6))

    def residuals(columns):
        known, left = (np.sqrt(weights)[:, None] * part for part in (x[:, columns], responses.T))
        left -= known @ np.linalg.lstsq(known, left)[0]
        return left.T @ left

    entered, size = [0], weights.sum() ** 2 / (weights @ weights)
    while len(entered) < 6:
        before = np.linalg.inv(residuals(entered))
        pillai = np.array([2 - np.trace(before @ residuals([*entered, j])) for j in range(61)])
        if (size - len(entered)) * pillai.max() <= 4:
            break
        entered.append(pillai.round(10).argmax())
    assert np.where(ours == 9, 8, ours).tolist() == entered + [61] * (6 - len(entered))


def wide_table(seed=0):
    """More columns than rows, with a confounding factor, a constant and a copy."""
    table, covariates, _ = jl.datasets.scenario(2, 200, 240, seed=seed)
    site = pd.qcut(table.x5, 3, labels=list("abc"))
    table = table.assign(site=site, y=table.y + 2 * (site == "c"), same=1.0, x99=-2 * table.x3)
    return table, [*covariates, "site", "same"]


@pytest.mark.parametrize("method", [jl.oal, jl.bayesian_oal])
@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_a_wide_table(method, tmp_path):
    table, covariates = wide_table()
    effect = fit(method, table, covariates, force=["x50"])
    assert {"x1", "x2", "site", "x50"} <= set(effect.selected)
    assert len(effect.selected) < 12
    assert abs(effect.estimate) < 3.5 * effect.std_error < np.diff(table.groupby("a").y.mean())[0]
    reasons = effect.terms()["reason"]
    assert (reasons == "screened out").sum() > 220
    assert reasons[["same", "x99"]].eq("constant or redundant").all()
    # The draws screen again, so they keep terms that the sample does not pass.
    assert effect.inclusion[reasons == "screened out"].max() > 0
    assert len(pickle.loads(pickle.dumps(effect)).summary().splitlines()) < 60
    assert "Each draw screened" in effect.report(tmp_path / "wide.html").read_text("utf-8")

    assert jl.pool([effect, effect]).terms()["reason"].equals(reasons)

    changed = table.assign(site=table.site.cat.reorder_categories(list("cab")), x1=7 * table.x1 + 3)
    other = fit(method, changed, covariates[::-1], force=["x50"])
    slack = 1e-4 if method is jl.oal else 0.1
    assert other.estimate == pytest.approx(effect.estimate, abs=slack * effect.std_error)
    if method is jl.oal:
        columns = pd.get_dummies(table[covariates], prefix_sep="[T.", dtype=float)
        columns = columns.rename(columns=lambda name: name + "]" * ("[" in name))
        logit = effect.coef["Intercept"] + columns[effect.coef.index[1:]] @ effect.coef[1:]
        np.testing.assert_allclose(special.expit(logit), effect.propensity, atol=1e-9)


def test_width_is_refused_where_one_regression_must_hold_it():
    table, covariates = wide_table()
    with pytest.raises(ValueError, match="`oal` or `bayesian_oal`, which screen"):
        fit(jl.ipw, table, covariates)
    with pytest.raises(ValueError, match="Force fewer"):
        fit(jl.oal, table, covariates, force=covariates[:120])


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize(("target", "size"), [(Target(), 100), (Target(treated=True), 36)])
def test_the_cap_is_the_expected_weight_times_the_root_of_the_arms_size(target, size):
    treated, logit = 1.0 * (np.arange(100) < 36), np.r_[np.zeros(99), 9]
    plain, capped = (
        inverse_probability(np.ones(100), treated, logit, target, cap=cap) for cap in (False, True)
    )
    np.testing.assert_array_equal(capped[:-1], plain[:-1])
    assert capped[-1] == pytest.approx(size / 64 * np.sqrt(64))


@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_heavy_weights_are_capped_and_widen_the_interval():
    table, covariates, _ = jl.datasets.scenario(4, 200, 8, correlation=0.5)
    table.loc[table[["x1", "x2", "x5", "x6"]].sum(axis=1).nlargest(30).index[-1], "a"] = 0
    effect = fit(jl.ipw, table, covariates, draws=4000, flexible=False)
    own = np.where(table.a, effect.propensity, 1 - effect.propensity)
    most = 200 / np.sqrt(table.groupby("a").a.transform("size"))
    np.testing.assert_allclose(effect.weights, np.minimum(1 / own, most))
    assert re.search(f"Capped the weights? of {(1 / own > most).sum()} row", " ".join(effect.notes))
    shares = effect.weights / effect.weights.groupby(table.a).transform("sum")
    degrees = (shares**2).sum() ** 2 / (shares**4).sum()
    assert degrees < 10
    stretch = np.sqrt(200 / 190) * stats.t.ppf(0.975, degrees) / stats.norm.ppf(0.975)
    width = np.ptp(np.quantile(effect.draws, [0.025, 0.975], method="weibull"))
    assert np.ptp(effect.interval()) == pytest.approx(stretch * width)


@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_a_confounder_that_acts_in_a_small_arm_alone_is_adjusted_for():
    table, covariates, _ = designs.small_arm_modifier(4000, 8, 0, seed=0)
    slope = sm.OLS(table.y, sm.add_constant(table[["a", *covariates]])).fit().params["x5"]
    table["y"] -= slope * table.x5  # so that its pooled slope is zero
    for method in (jl.oal, jl.bayesian_oal):
        effect = fit(method, table, covariates)
        assert effect.terms()["score"]["x5"] > 4
        assert abs(effect.estimate) < 3 * effect.std_error


def test_nonlinear_confounding_gets_a_warning_and_a_remedy():
    table, covariates, _ = designs.nonlinear_confounding(1000, 8, 0, seed=0)
    with pytest.warns(UserWarning, match="Nonlinear confounding: a curve in `x1`"):
        linear = fit(jl.ipw, table, covariates, estimator="iptw", flexible=False)
    assert linear.estimate > 3 * linear.std_error

    options = {"force": ["x1"], "estimand": "overlap", "estimator": "iptw"}
    effect = fit(jl.ipw, table, covariates, **options)
    assert abs(effect.estimate) < 3 * effect.std_error < linear.estimate
    assert effect.selected == [*covariates, "x2:x3"]
    assert effect.forced == ["x1"]
    assert effect.baseline().index.equals(linear.baseline().index)
    assert effect.balance().query("term == 'x1'")["after"].abs().max() < 1e-6
    changed = table.assign(x1=10 * table.x1 + 5, x3=2000 - table.x3, y=table.y / 100)
    other = fit(jl.ipw, changed, covariates[::-1], **options)
    assert 100 * other.estimate == pytest.approx(effect.estimate, abs=1e-6)


@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_sites_held_as_integers_give_the_answer_of_a_factor():
    table, covariates, _ = designs.sites(12, 1000, 8, 0, seed=0)
    found = fit(jl.ipw, table, covariates)
    told = fit(jl.ipw, table.astype({"site": "category"}), covariates)
    with warnings.catch_warnings(action="ignore"):
        linear = fit(jl.ipw, table, covariates, flexible=False)
    assert "categories in `site`" in " ".join(found.notes)
    assert found.estimate == pytest.approx(told.estimate, abs=1e-6)
    assert abs(found.estimate) < 2.5 * found.std_error < linear.estimate - found.estimate


@pytest.mark.parametrize("treated_by", ["hospital", "patient"])
def test_a_hospitals_own_covariates_are_not_mistaken_for_curves(treated_by):
    added = []
    for seed in range(10):
        rng, (table, covariates, _) = np.random.default_rng(seed), jl.datasets.scenario(2, 1000, 6)
        hospital = rng.integers(40, size=1000)
        beds, staff, quality, policy = rng.normal(size=(4, 40))[:, hospital]
        table = table.assign(beds=beds, staff=staff, y=table.y + quality / 2)
        if treated_by == "hospital":
            table["a"] = policy > 0
        roles = Roles("y", "a", cluster=hospital)
        design = build_design(table, roles, [*covariates, "beds", "staff"])
        added.append(sum(expand(design, (0, 1)).basis.terms.values()) - 8)
    # Where each hospital has both arms, its indicator is a sound adjustment.
    assert np.median(added) == (0 if treated_by == "hospital" else 37)


def test_a_site_that_only_sways_the_treatment_stays_a_number():
    widths = []
    for seed in range(10):
        table, covariates, _ = designs.sites(12, 1000, 8, 0, seed)
        table["y"] = jl.datasets.scenario(2, 1000, 7, seed=seed).data.y
        design = build_design(table, Roles("y", "a"), covariates)
        widths.append(expand(design, (0, 1)).basis.terms["site"])
    assert np.median(widths) == 1


def test_the_search_seldom_adds_to_a_linear_model_or_takes_a_curve_for_categories():
    added = []
    for seed in range(30):
        table, covariates, _ = jl.datasets.scenario(2, 500, 8, seed=seed)
        table["age"] = (50 + 10 * table.x7).round()
        for bend in (0, 1):
            bent = table.assign(y=table.y + bend * table.x7**2)
            design = build_design(bent, Roles("y", "a"), ["age", *covariates[:6]])
            added.append(expand(design, (0, 1)).basis.matrix.shape[1] - 8)
    linear, curved = np.reshape(added, (-1, 2)).T
    # Chance alone should add something to at most a tenth of the tables.
    assert np.count_nonzero(linear) <= stats.binom.ppf(0.999, 30, 0.1)
    assert curved.min() >= 1
    assert np.count_nonzero(curved > 10) <= 1


@pytest.mark.filterwarnings("ignore:Poor overlap")
@pytest.mark.parametrize("written", [list, " + ".join], ids=["list", "formula"])
def test_compare_gives_every_method_the_curves(written):
    table, covariates, _ = designs.nonlinear_confounding(1000, 8, 0, seed=0)
    comparison = fit(jl.compare, table, written(covariates))
    adjusted = comparison.table.drop("Crude")
    assert (adjusted["estimate"].abs() < 3 * adjusted["std_error"]).all()
    assert comparison.selected.loc["x2:x3", adjusted.index].all()
    assert comparison.selected.index.tolist() == [*covariates, "x2:x3"]


def test_steps_lie_at_the_quantiles():
    values = np.repeat([1.0, 2, 3, 50], 25)
    atoms = jl.dictionaries.steps(3).tabulate(Domain(np.unique(values), values, False))
    assert list(atoms) == ["above 1", "above 2", "above 3"]
    np.testing.assert_array_equal([*atoms.values()], np.triu(np.ones((3, 4)), 1))
