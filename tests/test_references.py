"""Answers published for real data: by Hernán and Robins, and by R's WeightIt and cobalt."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

import jaxlasso as jl

FORMULA = (
    "sex + race + age + I(age**2) + C(education) + smokeintensity + I(smokeintensity**2)"
    " + smokeyrs + I(smokeyrs**2) + C(exercise) + C(active) + wt71 + I(wt71**2)"
)
TABLE = jl.datasets.nhefs().dropna()


def nhefs(**options):
    roles = {"treatment": "qsmk", "covariates": FORMULA}
    return jl.ipw(TABLE, "wt82_71", **roles, estimator="iptw", draws=10_000, **options)


@pytest.mark.parametrize(("refit", "std_error"), [(True, 0.487), (False, 0.525)])
def test_nhefs_estimate_and_standard_error(refit, std_error):
    effect = nhefs(refit=refit)
    assert effect.n == 1566
    assert effect.estimate == pytest.approx(3.440535, abs=1e-6)
    assert effect.std_error == pytest.approx(std_error, rel=0.04)


def test_nhefs_propensity_model_matches_statsmodels():
    effect, peer = nhefs(refit=False), smf.logit(f"qsmk ~ {FORMULA}", TABLE).fit(disp=False)
    np.testing.assert_allclose(effect.coef, peer.params[effect.coef.index], rtol=1e-6)
    np.testing.assert_allclose(effect.propensity, peer.predict(), rtol=1e-6)
    assert effect.weights.index.equals(TABLE.index)


def test_nhefs_balance_matches_cobalt(outside):
    cobalt, balance = outside.answers()["nhefs_weight"]["balance_ATE"], nhefs().balance()
    for stage in ("before", "after"):  # cobalt's first row is the propensity itself
        np.testing.assert_allclose(balance[stage], cobalt[stage][1:], atol=1e-7)


@pytest.mark.parametrize("name", ["rhc", "lalonde"])
def test_estimate_and_balance_match_weightit(outside, name):
    (table, covariates), answer = getattr(outside, name)(), outside.answers()[name]["ATE"]
    effect = jl.ipw(table, "y", treatment="a", covariates=covariates, estimator="iptw")
    assert effect.estimate == pytest.approx(answer["diff"]["est"], rel=1e-6)
    assert effect.std_error == pytest.approx(answer["diff"]["se_mestimation"], rel=0.1)
    assert effect.weights.max() == pytest.approx(answer["max_weight"], rel=1e-6)
    for stage in ("before", "after"):
        worst = effect.balance()[stage].abs().max()
        assert worst == pytest.approx(answer[f"max_abs_smd_{stage}"], abs=1e-6)


@pytest.mark.parametrize("method", [jl.bayesian_oal, jl.oal, jl.ipw])
def test_default_calls_on_rhc_have_no_failed_replicate(outside, method):
    table, covariates = outside.rhc()
    effect = method(table, "y", treatment="a", covariates=covariates, progress=False)
    assert effect.failed == 0
    overlap_weighted = outside.answers()["rhc"]["ATO"]["diff"]
    assert abs(effect.estimate - overlap_weighted["est"]) < effect.std_error
    assert effect.std_error == pytest.approx(overlap_weighted["se_mestimation"], rel=0.2)
