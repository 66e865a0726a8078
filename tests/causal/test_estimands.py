"""Estimands, scales, subgroups and trimming, against their definitions."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats

import jaxlasso as jl

COVARIATES = ["x1", "x2", "x3", "x4", "x5", "x6"]
METHODS = pytest.mark.parametrize("method", [jl.bayesian_oal, jl.oal, jl.ipw])
TILTS = {
    "ate": np.ones_like,
    "att": lambda e: e,
    "atc": lambda e: 1 - e,
    "overlap": lambda e: e - e**2,
}


def table():
    data = jl.datasets.scenario(2, 600, 6).data
    return data.assign(y=data.y + data.a * (1 + data.x1), group=np.array(["b", "a", "c"] * 200))


def fit(data, method=jl.ipw, outcome="y", **options):
    defaults = {"treatment": "a", "covariates": COVARIATES, "estimator": "iptw", "draws": 400}
    return method(data, outcome, **defaults | options)


def weighted_means(data, weights):
    return [np.average(data.y[data.a == arm], weights=weights[data.a == arm]) for arm in (0, 1)]


@METHODS
@pytest.mark.parametrize("estimand", TILTS)
@pytest.mark.parametrize("trim", [None, (0.15, 0.8)])
@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_weights_are_the_tilt_over_the_probability_of_the_arm(method, estimand, trim):
    data = table()
    effect = fit(data, method, estimand=estimand, trim=trim)
    propensity = effect.propensity
    inside = propensity.between(*(trim or (0, 1)))
    weights = inside * TILTS[estimand](propensity) / propensity.where(data.a == 1, 1 - propensity)
    np.testing.assert_allclose(effect.weights, weights, rtol=1e-9)
    np.testing.assert_array_equal(effect.trimmed, ~inside)
    means = weighted_means(data, weights)
    # The selecting methods average over their draws.
    slack = 1e-9 if method is jl.ipw else effect.means()["std_error"].max()
    np.testing.assert_allclose(effect.means()["estimate"], means, atol=slack)
    assert effect.estimate == pytest.approx(np.diff(effect.means()["estimate"])[0])


def test_trimming_is_counted_and_stated():
    data = table()
    effect = fit(data, trim=0.1)
    outside = (~effect.propensity.between(0.1, 0.9)).groupby(data.a).sum()
    assert outside.min() > 0
    assert effect.overlap()["trimmed"].tolist() == outside.tolist()
    assert f"Trimmed  {outside[1]} treated, {outside[0]} control" in effect.summary()
    assert "Trimmed ATE" in effect.summary()
    assert "a propensity from 0.1 to 0.9" in effect.summary()


@pytest.mark.parametrize("estimand", ["att", "atc"])
@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_aipw_for_one_arm_survives_a_wrong_propensity_model(estimand):
    rng, n = np.random.default_rng(0), 20_000
    x = rng.exponential(size=n)
    a = rng.binomial(1, np.where(x > 2.5, 0.1, np.where(x > 0.7, 0.8, 0.2)))
    data = pd.DataFrame({"x": x, "a": a, "y": rng.normal(x + 2 * a * x)})
    options = {"covariates": ["x"], "estimand": estimand, "estimator": "aipw", "draws": 50}
    effect, own = fit(data, **options), int(estimand == "att")
    assert effect.estimate == pytest.approx(2 * x[a == own].mean(), abs=4 * np.sqrt(4 / n))
    assert effect.means()["estimate"].iloc[own] == pytest.approx(data.y[a == own].mean())


@pytest.mark.parametrize("method", [jl.oal, jl.ipw])
def test_scales_transform_the_same_draws(method):
    data = table().assign(y=lambda data: data.y > 1)
    difference, ratio, odds = (
        fit(data, method, scale=s) for s in ("difference", "ratio", "odds_ratio")
    )
    control, treated = difference.means()["estimate"]
    assert ratio.estimate == pytest.approx(treated / control)
    assert np.log(odds.estimate) == pytest.approx(special.logit(treated) - special.logit(control))
    np.testing.assert_array_equal(ratio.draws > 1, difference.draws > 0)
    assert ratio.std_error == pytest.approx(np.log(ratio.draws).std(), rel=0.15)
    if method is jl.oal:
        expected = stats.norm.interval(0.9, np.log(ratio.estimate), ratio.std_error)
        np.testing.assert_allclose(np.log(ratio.interval(0.9)), expected)
    assert odds.e_value() == difference.e_value() == pytest.approx(ratio.e_value())
    low = ratio.interval()[0]
    expected = [value + np.sqrt(value * (value - 1)) for value in (ratio.estimate, low)]
    assert ratio.e_value() == pytest.approx(expected)
    assert fit(data, method, treated=0).e_value() == pytest.approx(expected, rel=1e-4)


def test_ratios_of_a_continuous_outcome():
    data = table()
    difference, geometric = fit(data), fit(data.assign(y=np.exp(data.y)), outcome=jl.Log("y"))
    assert geometric.estimate == pytest.approx(np.exp(difference.estimate))
    np.testing.assert_allclose(geometric.interval(), np.exp(difference.interval()))
    np.testing.assert_allclose(geometric.means()["low"], np.exp(difference.means()["low"]))
    positive = data.assign(y=1000 * np.exp(data.y / 3))
    ratio = fit(positive, scale="ratio")
    control, treated = weighted_means(positive, ratio.weights)
    assert ratio.estimate == pytest.approx(treated / control)
    risk_ratio = np.exp(0.91 * difference.estimate / data.y.std(ddof=0))
    assert difference.e_value().estimate == pytest.approx(
        risk_ratio + np.sqrt(risk_ratio**2 - risk_ratio)
    )


@pytest.mark.filterwarnings("ignore:.*may be too narrow")
def test_resamples_without_an_event_have_a_ratio_only_if_it_is_of_risks():
    data = table().assign(y=lambda t: t.groupby("a").cumcount() < 3 + 30 * t.a)
    assert fit(data, jl.oal, scale="ratio", draws=2000).failed == 0
    amounts = data.assign(y=data.y * np.linspace(1, 2, len(data)))
    with pytest.warns(UserWarning, match="failed: they lost an arm's events"):
        effect = fit(amounts, jl.oal, scale="ratio", draws=2000, estimator="iptw")
    assert effect.failed == pytest.approx(2000 * np.exp(-3), abs=4 * np.sqrt(100))


@pytest.mark.parametrize("method", [jl.oal, partial(jl.ipw, refit=False)])
@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_subgroups_are_the_marginal_structural_model(method):
    data = table().assign(y=lambda t: t.y + 2 * t.a * (t.group == "c"))
    effect = fit(data, method, by="group", draws=2000)
    assert effect.forced == ["group"]
    cells = pd.get_dummies(data.group, dtype=float)
    peer = sm.WLS(data.y, np.c_[cells, cells.mul(data.a, axis=0)], effect.weights).fit(
        cov_type="HC0"
    )
    ours, contrasts = effect.subgroups(), effect.contrasts()
    assert ours["rows"].to_dict() == {"a": 200, "b": 200, "c": 200}
    assert list(contrasts.index) == ["b against a", "c against a", "c against b"]
    assert contrasts["estimate"].iloc[2] == pytest.approx(np.diff(ours["estimate"])[1])
    assert (abs(contrasts["estimate"] - [0, 2, 2]) < 3.5 * contrasts["std_error"]).all()
    if method is not jl.oal:
        np.testing.assert_allclose(ours["estimate"], peer.params[3:])
        np.testing.assert_allclose(ours["std_error"], peer.bse[3:], rtol=0.15)
    rows = data[data.group == "c"].assign(weight=effect.weights)
    means = [np.average(arm.x1, weights=arm.weight) for _, arm in rows.groupby("a")]
    spread = np.sqrt(rows.groupby("a").x1.var().mean())
    assert effect.balance(subgroup="c")["after"]["x1"] == pytest.approx(np.diff(means)[0] / spread)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimand": "ATM"}, "`estimand` is 'ATM'"),
        ({"scale": "odds_ratio"}, "`y` takes more than two values"),
        ({"scale": "ratio"}, "`y` goes below zero"),
        ({"trim": 0.5}, "`trim` is 0.5"),
        ({"trim": (0.9, 0.1)}, "`trim` is"),
        ({"trim": "5%"}, "`trim` is '5%'"),
        ({"trim": (0.499, 0.5)}, "After trimming, `a` is 0 in only"),
        ({"by": "x1"}, "`x1` takes 600 values"),
        ({"by": "a"}, "`a` is both the treatment and the by"),
        ({"by": np.arange(600) < 4}, "`a` is 0 and `by` is 1 in only"),
    ],
)
def test_refused_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        fit(table(), **options)


def test_subgroups_need_by():
    effect = fit(table())
    with pytest.raises(ValueError, match="Pass `by=`"):
        effect.contrasts()
    with pytest.raises(ValueError, match="no subgroup 'c'"):
        effect.means(subgroup="c")


def test_integer_codes_of_a_modifier_are_levels_even_among_the_covariates():
    data = table().assign(code=[2, 1, 3] * 200).rename(columns={"code": "self"})
    listed = fit(data, by="self", covariates=[*COVARIATES, "self"])
    np.testing.assert_allclose(listed.draws, fit(data, by="group").draws, atol=1e-4)


def test_imbalance_within_a_subgroup_is_named():
    data = table()
    chance = special.expit(np.where(data.group == "a", 2, -1) * data.x3)
    data["a"] = np.random.default_rng(1).random(len(data)) < chance
    with pytest.warns(UserWarning, match="Where `group` is a, .* in `x3`"):
        fit(data, by="group")


def test_a_two_valued_amount_has_means_in_its_unit():
    data = table().assign(y=lambda data: data.y > 1)
    risks, amounts = fit(data), fit(data.assign(y=10 + 5 * data.y), outcome="I(y)")
    np.testing.assert_allclose(amounts.means()["high"], 10 + 5 * risks.means()["high"])
    assert "Risk" not in amounts.summary()


def test_a_ratio_to_an_arm_of_zeros_is_refused():
    with pytest.raises(ValueError, match="`y` is always zero in one arm"):
        fit(table().assign(y=lambda data: data.y.abs() * data.a), scale="ratio")


@pytest.mark.filterwarnings("ignore:`y` takes its rarer value")
def test_one_sparse_subgroup_fails_no_replicate():
    data = table()
    cell = (data.group == "a") & (data.a == 0)
    events = (data.y > 0).mask(cell, data.index == cell.idxmax())
    effect = fit(data.assign(y=events), jl.oal, by="group", scale="ratio")
    assert effect.failed == 0
    assert effect.means(subgroup="a")["low"].iloc[0] == 0
