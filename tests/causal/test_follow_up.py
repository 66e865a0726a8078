"""Times to event and rates, against statsmodels, R's answers, and simulated truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.duration.survfunc import CumIncidenceRight

import jaxlasso as jl
from benchmarks.studies import follow_up
from jaxlasso.api.causal.flexible import expand
from jaxlasso.data.causal.design import Roles, build_design

TABLE, COVARIATES, _ = jl.datasets.cohort(500, 7)
TABLE["status"] = np.where(
    TABLE.died == 0, "censored", np.where(TABLE.index % 3, "cancer", "other")
)
MODEL = {"treatment": "a", "covariates": COVARIATES}
PLAIN = {"estimator": "iptw", "flexible": False}
DEATH = jl.Survival("days", "died", horizon=365)


def weighted(table, outcome, **options):
    return jl.ipw(table, outcome, **MODEL | PLAIN | {"draws": 20} | options)


def design(table, outcome, **options):
    return build_design(
        table, Roles(outcome, "a"), options.pop("covariates", COVARIATES), **options
    )


@pytest.mark.slow
@settings(max_examples=8)
@given(st.integers(0, 2**16), st.sampled_from([1, 30, 120]), st.booleans())
def test_weighted_curves_are_aalen_johansen_with_any_ties(seed, unit, relabelled):
    rng = np.random.default_rng(seed)
    table = TABLE.assign(days=TABLE.days // unit, a=TABLE.a ^ relabelled)  # some events are at zero
    table["status"] = table.died * rng.integers(1, 3, len(table))
    horizon = 360 // unit
    outcome = jl.Survival("days", "status", horizon=horizon, cause=1, censoring="independent")
    effect = weighted(table, outcome)
    weights = effect.weights.to_numpy()
    for arm in (0, 1):
        own, curve = table.a == arm, effect.curves().loc[str(arm)]
        peer = CumIncidenceRight(table.days[own], table.status[own], freq_weights=weights[own])
        risk = np.append(0, peer.cinc[0])
        at = risk[np.searchsorted(peer.times, curve.index, side="right")]
        np.testing.assert_allclose(curve.estimate, at, atol=1e-9)
        assert curve.at_risk.tolist() == [(table.days[own] >= time).sum() for time in curve.index]
        lost = risk[np.searchsorted(peer.times, range(horizon), side="right")].sum()
        assert effect.on("rmst").means().estimate.iloc[arm] == pytest.approx(horizon - lost)
    crude = effect.table(text=False).loc[("hazard_ratio", "Crude")]
    events = (table.status == 1) & (table.days <= horizon)
    cox = sm.PHReg(np.minimum(table.days, horizon), table[["a"]], events, ties="breslow").fit()
    assert np.log(crude.estimate) == pytest.approx(cox.params[0], abs=1e-7)
    assert crude.std_error == pytest.approx(cox.bse[0], rel=0.1)


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.filterwarnings("ignore:Nonlinear confounding")
@pytest.mark.parametrize("wrong", ["treatment and censoring", "outcome"])
def test_either_set_of_models_is_enough(wrong):
    """The models have x1 alone, and the wrong ones should have its square too."""
    rng, n = np.random.default_rng(0), 40_000
    x = rng.uniform(-1.7, 1.7, n)
    in_weights, in_outcome = (x**2 + x - 1, x) if wrong != "outcome" else (x, x**2 + x - 1)
    a = rng.random(n) < 1 / (1 + np.exp(-0.7 * in_weights))
    rate = 0.5 * np.exp(0.7 * in_outcome)
    death = rng.exponential(np.exp(0.5 * a) / rate)
    end = rng.exponential(2 * np.exp(-0.5 * in_weights - 0.3 * a))
    table = pd.DataFrame({"x1": x, "a": a, "t": np.minimum(death, end), "y": death <= end})
    outcome = jl.Survival("t", "y", horizon=1)
    effect = jl.ipw(table, outcome, treatment="a", covariates="x1", flexible=False, draws=32)
    for time in (0.5, 1.0):
        found = effect.curves().xs(time, level="time")
        truth = [1 - np.exp(-time * rate * np.exp(-0.5 * arm)).mean() for arm in (0, 1)]
        assert (abs(found.estimate - truth) < 4 * found.std_error).all()


@pytest.mark.slow
def test_a_rate_is_events_over_time_in_any_unit():
    effect = weighted(TABLE, jl.Rate("admissions", "years"))
    totals = TABLE[["admissions", "years"]].mul(effect.weights, axis=0).groupby(TABLE.a).sum()
    np.testing.assert_allclose(effect.means().estimate, totals.admissions / totals.years)
    per_second = weighted(TABLE.assign(years=TABLE.years * 3e7), jl.Rate("admissions", "years"))
    assert per_second.interval() == pytest.approx(np.divide(effect.interval(), 3e7))
    crude = effect.table(text=False).loc[("ratio", "Crude")]
    columns, exposure = sm.add_constant(TABLE.a), TABLE.years
    peer = sm.GLM(TABLE.admissions, columns, sm.families.Poisson(), exposure=exposure)
    robust = peer.fit(cov_type="HC0")
    assert np.log(crude.estimate) == pytest.approx(robust.params["a"])
    assert crude.std_error == pytest.approx(robust.bse["a"], rel=0.01)
    assert "Person-time, in years: a = 1" in effect.table().index
    for scale, cause in {"odds_ratio": "is a rate", "rmst": "is not a `jl.Survival`"}.items():
        with pytest.raises(ValueError, match=cause):
            effect.on(scale)


def assert_like_r(effect, answer, *, sign=1):
    estimate = np.log(effect.estimate) if effect.scale.endswith("ratio") else effect.estimate
    assert sign * estimate == pytest.approx(answer["est"], abs=1e-5)
    if "se_bootstrap_refit" in answer:
        assert effect.std_error == pytest.approx(answer["se_bootstrap_refit"], rel=0.1)


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_rhc_agrees_with_r(outside):
    (table, covariates), answers = (
        outside.rhc_survival(),
        outside.exposure_answers()["rhc_survival"],
    )
    outcome = jl.Survival("days", "y", horizon=180, censoring="independent")
    for estimand, name in {"ate": "ATE", "att": "ATT", "overlap": "ATO"}.items():
        # R's SEs, from 200 resamples, leave little room for Monte Carlo error in ours.
        draws = 20_000 if name == "ATE" else 2000
        effect = weighted(table, outcome, covariates=covariates, estimand=estimand, draws=draws)
        names = {"difference": "diff_risk_180", "ratio": "log_ratio_risk_180"}
        for scale, key in (
            names | {"rmst": "diff_rmst_180", "hazard_ratio": "log_hr_breslow"}
        ).items():
            assert_like_r(effect.on(scale), answers[name][key])
        early = [answers[name][f"arm{arm}_risk_30"]["est"] for arm in (0, 1)]
        np.testing.assert_allclose(
            effect.curves().xs(30.0, level="time").estimate, early, atol=1e-5
        )


@pytest.mark.parametrize(
    ("changes", "outcome", "cause"),
    [
        ({"days": TABLE.days - 5}, DEATH, r"`days` is negative in \d+ rows"),
        ({"days": pd.to_datetime(TABLE.days, unit="D")}, DEATH, "date into a count of days"),
        ({"days": pd.to_timedelta(TABLE.days, unit="D")}, DEATH, "`days` holds timedelta"),
        ({"days": np.where(TABLE.died, "early", "late")}, DEATH, "`days` holds text"),
        ({"days": TABLE.days.mask(TABLE.index < 3, 99999)}, DEATH, "a code for missing"),
        ({"died": TABLE.died + 1}, DEATH, "not evident which is the event"),
        ({"died": 0}, DEATH, "there is no event"),
        ({}, jl.Survival("died", "days", horizon=1), "takes the time first"),
        ({}, jl.Survival("days", "status", horizon=365), r"cause='cancer'"),
        ({}, jl.Survival("days", "status", horizon=365, cause="stroke"), "is not in `status`"),
        ({}, jl.Survival("days", "status", horizon=365, cause="censored"), "read as no event"),
        ({"died": TABLE.died + 1}, jl.Survival("days", "died", horizon=9, cause=2), "I\\(died\\)"),
        ({"CNSR": 1 - TABLE.died}, jl.Survival("days", "CNSR", horizon=365), "may mean no event"),
        ({}, jl.Survival("days", "died"), "Give `jl.Survival` a `horizon`"),
        ({}, jl.Survival("days", "died", horizon=731), "beyond the follow-up where `a` is 0"),
        ({}, jl.Survival("days", "died", horizon=0.5), "No event comes by the `horizon`"),
        ({"died": TABLE.died * TABLE.a}, DEATH, "has no event where `a` is 0"),
        ({"x7": TABLE.days / 365}, DEATH, "`x7` repeats the outcome"),
        ({"x7": 1 - TABLE.died}, DEATH, "`x7` repeats the outcome"),
        ({"admissions": TABLE.admissions - 1}, jl.Rate("admissions", "years"), "starts at 0"),
        ({"died": TABLE.died + 1}, jl.Rate("died", "years"), "takes the values 1 and 2"),
        ({"years": TABLE.years.round()}, jl.Rate("admissions", "years"), "`years` is zero"),
    ],
)
def test_what_cannot_be_follow_up_is_refused(changes, outcome, cause):
    with pytest.raises(ValueError, match=cause):
        design(TABLE.assign(**changes), outcome)


@pytest.mark.parametrize("column", ["days", "died"])
def test_blanks_that_may_mean_no_event_are_refused(column):
    table = TABLE.sort_values("died").iloc[-200:]  # too few blanks to be refused as such
    with pytest.raises(ValueError, match="Every row used has an event"):
        design(table.assign(**{column: table[column].where(table.died == 1)}), DEATH)


@pytest.mark.parametrize(
    ("coded", "options"),
    [
        (TABLE.died == 1, {}),
        (TABLE.died.map({0: "Alive", 1: "Dead"}), {}),
        (TABLE.died.map({0: "censored", 1: "stroke"}), {}),
        (TABLE.died.map({0: "lost", 1: "stroke"}).mask(TABLE.days == 730, "alive"), {}),
        (TABLE.died + 1, {"event": 2}),
        (1 - TABLE.died, {"event": 0}),
    ],
)
def test_every_plain_coding_of_the_event_is_read_alike(coded, options):
    found = design(TABLE.assign(died=coded), DEATH, **options).sample.outcome
    np.testing.assert_array_equal(found.values, TABLE.died * (TABLE.days <= 365))


def test_settings_that_do_not_fit_the_outcome_are_refused():
    for cause, call in {
        "Choose 'adjusted' or 'independent'": lambda: jl.Survival("t", "y", censoring="none"),
        "`horizon` is -1": lambda: jl.Survival("t", "y", horizon=-1),
        "last seen": lambda: jl.oal(TABLE, DEATH, **MODEL, missing="censor"),
        "is not a `jl.Survival`": lambda: jl.oal(TABLE, "died", **MODEL, scale="rmst"),
        "`days` is the follow-up time": lambda: jl.oal(
            TABLE, DEATH, treatment="a", covariates=["days"]
        ),
        "continuous or binary": lambda: jl.compare(TABLE, DEATH, **MODEL),
        "cannot be the treatment": lambda: jl.oal(TABLE, "died", **MODEL | {"treatment": DEATH}),
    }.items():
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_cgd_agrees_with_r(outside):
    table = outside.read("cgd").assign(
        a=lambda rows: rows.treat, years=lambda rows: rows.futime / 365.25
    )
    terms = "sex + age + height + weight + inherit + steroids + propylac + C(`hos.cat`)"
    effect = weighted(table, jl.Rate("infections", "years"), covariates=terms, draws="auto")
    answers = outside.exposure_answers()["cgd_infection_rate"]["ATE"]
    assert_like_r(effect, answers["rate_difference"])
    assert_like_r(effect.on("ratio"), answers["log_rate_ratio"])


def test_the_search_finds_a_product_in_the_log_hazard_and_seldom_anything_else():
    def added(name, seed):
        table, outcome = follow_up.simulate(follow_up.DESIGNS[name], seed)
        given = design(table, outcome, covariates=list(table.filter(like="x")))
        return set(expand(given, (0, 1)).basis.terms) - set(given.basis.terms)

    assert all("x1:x2" in added("Nonlinear confounding", seed) for seed in range(10))
    assert sum(bool(added("Proportional hazards", seed)) for seed in range(10)) <= 3


def test_the_cohorts_truth_is_that_of_many_people():
    frailty = np.random.default_rng(0).normal(size=10**6)
    survival = [np.exp(-0.25 * np.exp(frailty - 0.4 * arm)).mean() for arm in (0, 1)]
    assert jl.datasets.cohort(50).effect == pytest.approx(survival[0] - survival[1], abs=2e-4)
