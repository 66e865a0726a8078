"""Answers published for real data: by Hernán and Robins, and by R's WeightIt, cobalt and survey."""

from functools import partial
from itertools import product

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import jaxlasso as jl

FORMULA = (
    "sex + race + age + I(age**2) + C(education) + smokeintensity + I(smokeintensity**2)"
    " + smokeyrs + I(smokeyrs**2) + C(exercise) + C(active) + wt71 + I(wt71**2)"
)
AS_IN_R = {"estimator": "iptw", "flexible": False}
TABLE = jl.datasets.nhefs().dropna()
pytestmark = [
    pytest.mark.slow,
    pytest.mark.optimised,
    pytest.mark.filterwarnings(
        "ignore:`alb1` is 29"
    ),  # a mistake in RHC, which R's answers include
]


def nhefs(table=TABLE, **options):
    roles = {"treatment": "qsmk", "covariates": FORMULA}
    return jl.ipw(table, "wt82_71", **roles, **AS_IN_R, draws=10_000, **options)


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


def test_nhefs_with_censoring_weights():
    effect = nhefs(jl.datasets.nhefs(), missing="censor")
    assert effect.estimate == pytest.approx(3.496493, abs=1e-6)
    assert (effect.n, effect.counts["Without an outcome"]) == (1629, 63)
    assert (effect.weights == 0).sum() == 63


def test_nhefs_by_sex():
    effect = nhefs(by="sex", refit=False)
    men, contrast = effect.subgroups().loc["0"], effect.contrasts().loc["1 against 0"]
    assert effect.means(subgroup=0)["estimate"].iloc[0] == pytest.approx(1.784447, abs=1e-6)
    np.testing.assert_allclose([men.estimate, contrast.estimate], [3.521978, -0.159479], atol=1e-6)
    np.testing.assert_allclose([men.std_error, contrast.std_error], [0.657, 1.046], rtol=0.05)


ESTIMANDS = {"ATE": "ate", "ATT": "att", "ATC": "atc", "ATO": "overlap"}
SCALES = {"diff": "difference", "log_rr": "ratio", "log_or": "odds_ratio"}


def load(outside, study, entry):
    if not study.startswith("nhefs"):
        return getattr(outside, study)()
    table = jl.datasets.nhefs() if entry == "n1629" else TABLE
    outcome = table["death" if study == "nhefs_death" else "wt82_71"]
    return table.assign(y=outcome, a=table["qsmk"]), FORMULA


@pytest.mark.parametrize(
    ("study", "entry"),
    [
        *(("nhefs_weight", estimand) for estimand in ESTIMANDS),
        *product(["nhefs_death"], ["n1566", "n1629"]),
        *product(["lalonde"], ["ATE", "ATT", "ATO"]),
        *product(["rhc"], ["ATE", "ATT", "ATO"]),
    ],
)
@pytest.mark.filterwarnings("ignore:Poor overlap. `re74`", "ignore:Nonlinear.*`das2d3pc`")
def test_each_estimand_and_scale_matches_weightit(outside, study, entry):
    (table, covariates), answer = load(outside, study, entry), outside.answers()[study][entry]
    options = {"estimand": ESTIMANDS.get(entry, "ate"), "progress": False, **AS_IN_R}
    effect = jl.ipw(table, "y", treatment="a", covariates=covariates, draws=4000, **options)
    errors = {"diff": effect.std_error}
    for key in SCALES.keys() & answer.keys():
        scaled = effect.on(SCALES[key])
        estimate = scaled.estimate if key == "diff" else np.log(scaled.estimate)
        assert estimate == pytest.approx(answer[key]["est"], abs=1e-5)
        errors[key] = scaled.std_error
    for key, error in errors.items():
        tolerance = 0.1 if study == "lalonde" else 0.05
        assert error == pytest.approx(answer[key]["se_mestimation"], rel=tolerance)

    assert effect.means()["estimate"].iloc[0] == pytest.approx(answer["mean0"], abs=1e-5)
    sizes = [answer["ess_control"], answer["ess_treated"]]
    np.testing.assert_allclose(effect.overlap()["effective_size"], sizes, rtol=1e-6)
    assert effect.weights.max() == pytest.approx(answer["max_weight"], rel=1e-6)
    # For overlap weights cobalt scales by a weighted SD, and we do not.
    for stage in ("after",) if entry == "ATO" else ("before", "after"):
        worst = effect.balance()[stage].abs().max()
        assert worst == pytest.approx(answer[f"max_abs_smd_{stage}"], abs=1e-6)


def test_lalondes_poor_overlap_is_named(outside):
    table, covariates = outside.lalonde()
    with pytest.warns(UserWarning, match='`re74` predicts.* by 0.5 standard.*estimand="overlap"'):
        jl.ipw(table, "y", treatment="a", covariates=covariates, **AS_IN_R)


@pytest.mark.filterwarnings("ignore:Dropped 1498")
def test_nhanes_matches_the_survey_package(outside):
    (table, covariates), answer = outside.nhanes(), outside.answers()["nhanes"]
    design = {"weights": "WTMEC2YR", "strata": "SDMVSTRA", "cluster": "SDMVPSU"}
    options = {"draws": 10_000, "progress": False, **AS_IN_R, **design}
    fit = partial(jl.ipw, table, "y", treatment="a", covariates=covariates, **options)
    for refit, peer in {True: "jackknife_JKn_ps_refitted", False: "svyglm_weights_fixed"}.items():
        effect = fit(refit=refit)
        assert effect.estimate == pytest.approx(answer[peer]["est"], abs=1e-7)
        assert effect.std_error == pytest.approx(answer[peer]["se"], rel=0.05)
    assert effect.n == answer["n"]
    margin = stats.t.ppf(0.975, answer["design_df"]) * effect.std_error
    assert np.ptp(effect.interval()) == pytest.approx(2 * margin)
    for stage in ("before", "after"):
        cobalt = answer["weightit_sweights_no_clusters"][f"max_abs_smd_{stage}"]
        assert effect.balance()[stage].abs().max() == pytest.approx(cobalt, abs=1e-6)


@pytest.mark.parametrize("method", [jl.bayesian_oal, jl.oal, jl.ipw])
def test_default_calls_on_rhc_have_no_failed_replicate(outside, method):
    table, covariates = outside.rhc()
    possible = table.query("alb1 < 10")
    effect = method(possible, "y", treatment="a", covariates=covariates, draws=400)
    assert effect.failed == 0
    ate, overlap = (outside.answers()["rhc"][estimand]["diff"] for estimand in ("ATE", "ATO"))
    assert abs(effect.estimate - ate["est"]) < effect.std_error
    # Selection and the cap take the SE from that of plain weights towards the least possible.
    assert 0.8 * overlap["se_mestimation"] < effect.std_error < 1.1 * ate["se_mestimation"]
