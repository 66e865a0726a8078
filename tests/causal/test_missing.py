"""Missing covariates, censored outcomes, and imputed tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import jaxlasso as jl

pytestmark = pytest.mark.slow

ROWS = 300


def table():
    data = jl.datasets.scenario(2, ROWS, 6).data
    return data.assign(site=np.arange(ROWS) % 3, region=list("nnss") * (ROWS // 4))


def holed():
    data = table()
    gaps = {
        name: data.index % step == 0 for name, step in {"x1": 7, "site": 5, "region": 11}.items()
    }
    return data.assign(**{name: data[name].mask(gap) for name, gap in gaps.items()})


def fit(data, method=jl.ipw, covariates="x1 + x2 + C(site) + region", **options):
    options = {"outcome": "y", "treatment": "a", "draws": 50} | options
    return method(data, covariates=covariates, **options)


def test_indicators_are_the_columns_that_one_would_make():
    data = holed()
    made = data.fillna({"x1": 0, "site": 9, "region": "unknown"}).assign(gap=data.x1.isna())
    options = {"estimator": "iptw"}
    ours = fit(data, missing="indicator", force="x1", **options)
    by_hand = fit(made, covariates="x1 + gap + x2 + C(site) + region", **options)
    assert ours.estimate == pytest.approx(by_hand.estimate, abs=1e-6)  # the ridge differs
    assert ours.forced == ["x1", "x1[missing]"]
    assert {"C(site)[missing]", "region[missing]"} < set(ours.balance().index)

    arms = data.groupby("a").x1
    observed = np.diff(arms.mean())[0] / np.sqrt(arms.var().mean())
    baseline = ours.baseline(text=False)["before"]
    assert ours.balance()["before"]["x1"] == pytest.approx(observed)
    assert baseline["SMD", "value"]["x1", ""] == pytest.approx(observed)
    assert baseline["treated", "value"]["x1", "missing"] == pytest.approx(
        data.x1[data.a == 1].isna().sum()
    )


def test_too_many_missing_names_the_options():
    with pytest.raises(ValueError, match=r'`x2` 200.*jl.pool.*missing="indicator"'):
        fit(table().assign(x2=lambda t: t.x2.mask(t.index < 200)))
    with pytest.raises(ValueError, match="`missing` is 'impute'"):
        fit(table(), missing="impute")


@pytest.mark.parametrize(("method", "estimator"), [(jl.bayesian_oal, "aipw"), (jl.oal, "iptw")])
def test_censoring_weights_undo_selective_loss(method, estimator):
    rng, (data, covariates, _) = np.random.default_rng(1), jl.datasets.scenario(2, 4000, 6)
    lost = rng.random(len(data)) < special.expit(-1 + data.x3 + 0.5 * data.a)
    data["y"] = (data.y + data.a * (1 + 1.5 * data.x3)).mask(lost)
    effect = fit(data, method, covariates, missing="censor", estimator=estimator, draws=200)
    assert effect.failed == 0
    assert abs(effect.estimate - 1) < 3.5 * effect.std_error
    assert 1.5 * data.x3[~lost].mean() < -5 * effect.std_error  # the bias of complete cases


@pytest.mark.parametrize("lost", [1, 3])
def test_a_few_lost_outcomes_change_little(lost):
    data = table().assign(y=lambda t: t.y.mask((t.a == 1) & (t.a.cumsum() <= lost)))
    effect, whole = fit(data, missing=["censor", "indicator"], draws=500), fit(table(), draws=500)
    assert effect.failed == 0
    assert abs(effect.estimate - whole.estimate) < 0.5 * whole.std_error
    assert effect.std_error == pytest.approx(whole.std_error, rel=0.1)


def imputed(count):
    rng, data = np.random.default_rng(0), table()
    return [
        data.assign(x1=data.x1.mask(data.index < 150, rng.normal(size=ROWS))) for _ in range(count)
    ]


@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_pooling_follows_rubins_rules(tmp_path):
    fits = [fit(data, by="region", outcome=jl.Log(np.exp(data.y))) for data in imputed(5)]
    pooled = jl.pool(iter(fits))
    logs = np.log([effect.estimate for effect in fits])
    within, between = np.mean([effect.std_error**2 for effect in fits]), 1.2 * logs.var(ddof=1)
    share = between / (within + between)
    complete = np.mean([effect._estimates.effect.degrees for effect in fits])
    observed = (complete + 1) / (complete + 3) * complete * (1 - share)
    degrees = 1 / (share**2 / 4 + 1 / observed)
    expected = stats.t.interval(0.95, degrees, logs.mean(), np.sqrt(within + between))
    np.testing.assert_allclose(np.log(pooled.interval()), expected)
    contrasts = np.log([effect.contrasts()["estimate"].iloc[0] for effect in fits])
    assert np.log(pooled.contrasts()["estimate"].iloc[0]) == pytest.approx(contrasts.mean())
    balance = pd.concat([effect.balance()["after"] for effect in fits], axis=1)
    pd.testing.assert_series_equal(
        pooled.balance()["after"], balance.mean(axis=1), check_names=False
    )
    assert "5 imputed tables" in pooled.report(tmp_path / "pooled.html").read_text("utf-8")

    same = jl.pool([fits[0]] * 2)
    assert same.std_error == pytest.approx(fits[0].std_error)
    pd.testing.assert_frame_equal(same.baseline(), fits[0].baseline())


def test_unlike_effects_are_not_pooled():
    with pytest.raises(ValueError, match="differ in their population"):
        jl.pool([fit(table()), fit(table(), estimand="att")])
    with pytest.raises(ValueError, match="two or more"):
        jl.pool(fit(table()))


@pytest.mark.parametrize(("lost", "name"), [("region == 'n'", "region"), ("x1 > 0", "x1")])
@pytest.mark.filterwarnings("ignore:Poor overlap", "ignore:.*replicates failed")
def test_people_never_followed_up_are_named(lost, name):
    data = table()
    with pytest.warns(UserWarning, match=f"Poor follow-up.* in `{name}"):
        fit(data.assign(y=data.y.mask(data.eval(lost))), missing="censor")


def test_an_expression_does_not_hide_a_missing_level():
    effect = fit(holed(), covariates="x2 + I(region == 'n')", missing="indicator")
    assert "region[missing]" in effect.selected
