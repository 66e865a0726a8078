"""From a fit to a paper: scales, the results table, subgroups, labels and the methods paragraph."""

import pickle
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy import stats

import jaxlasso as jl
from benchmarks.studies import coverage
from jaxlasso.api.causal.user_labels import read_labels
from jaxlasso.data.causal.design import Roles, build_design
from jaxlasso.results.causal.interaction import interaction_p_values
from jaxlasso.results.causal.results_table import _write_needed
from jaxlasso.results.causal.scales import UNBOUNDED, ArmMeans, compare_arms
from jaxlasso.results.causal.uncertainty import RandomDraws
from jaxlasso.results.forest import _ratio_ticks

TABLE, COVARIATES, _ = coverage.binary_outcome(0, n=600)
TABLE["sex"] = TABLE.index % 2
TABLE["site"] = np.resize(["north", "south", "west"], len(TABLE))
LABELS = frozendict(
    {"a": "Aspirin", "y": "Stroke", "x1": "Age", "sex": "Sex", ("sex", 1): "Women", "west": "West"}
) | {("a", 0): "Placebo", ("a", True): "Active", "unknown": "Unused"}


@cache
def fit(method=jl.oal, **options):
    model = {"treatment": "a", "covariates": COVARIATES[:4], "by": ["sex", "site"]}
    return method(TABLE, "y", **model | options)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("draws", ["auto", 100])
@pytest.mark.parametrize("scale", ["ratio", "odds_ratio"])
def test_another_scale_is_a_fresh_calls(scale, draws):
    fresh, turned = fit(scale=scale, draws=draws), fit(draws=draws).on(scale)
    np.testing.assert_array_equal(turned.draws, fresh.draws)
    pd.testing.assert_frame_equal(turned.subgroups(), fresh.subgroups(), check_exact=True)
    assert (turned.summary(), turned.settings) == (fresh.summary(), fresh.settings)
    assert turned.on("difference").interval() == fit(draws=draws).interval()


def test_scales_that_do_not_apply():
    with pytest.raises(ValueError, match="`scale` is 'hazard'"):
        fit().on("hazard")
    with pytest.raises(ValueError, match="wrap the raw measurement"):
        fit().on("geometric_ratio")


def test_the_results_table():
    effect = pickle.loads(pickle.dumps(fit()))
    numbers, text = effect.table(text=False), effect.table()
    counts = pd.crosstab(TABLE.a, TABLE.y).iloc[::-1, ::-1]
    peer, crude = sm.stats.Table2x2(counts), numbers.xs("Crude", level="analysis")
    assert crude["estimate"]["ratio"] == pytest.approx(peer.riskratio)
    assert crude["estimate"]["odds_ratio"] == pytest.approx(peer.oddsratio)
    # Ours have n - 1 for n, and Student's t.
    np.testing.assert_allclose(crude.loc["ratio", "low":], peer.riskratio_confint(), rtol=2e-3)
    np.testing.assert_allclose(crude.loc["odds_ratio", "low":], peer.oddsratio_confint(), rtol=2e-3)
    assert text.iloc[0, 0] == f"{counts.iloc[0, 0]} / {counts.iloc[0].sum()}"
    assert not text.isna().any(axis=None)

    everything, low, high = fit(jl.ipw), *effect.interval()
    unselected = numbers.loc[("difference", "Adjusted for all covariates")]
    np.testing.assert_allclose(unselected["low":], everything.interval())
    assert list(everything.table()) == ["Crude", "Adjusted"]
    points = f"{100 * effect.estimate:.1f} ({100 * low:.1f} to {100 * high:.1f})"
    assert text["Adjusted"]["Risk difference, % points (95% CI)"] == points
    needed = numbers.loc[("number_needed", "Adjusted"), ["estimate", "low", "high"]]
    np.testing.assert_allclose(
        needed, [1 / effect.estimate, 1 / high, 1 / low if low > 0 else np.inf]
    )
    assert effect.table(1 - 1e-9).iloc[-1, 1].endswith("to ∞)")


def test_adjusting_for_an_instrument_gives_that_column_its_own_warning():
    table = TABLE.assign(x4=np.random.default_rng(0).normal(size=len(TABLE)))
    unrelated = sm.OLS.from_formula("x4 ~ a * (y + x1 + x2 + x3 + sex + site)", table).fit().resid
    table["x4"] = 3 * table.a + unrelated
    model = {"treatment": "a", "covariates": COVARIATES[:4], "by": ["sex", "site"]}
    effect = jl.oal(table, "y", **model, flexible=False)  # the search may find a curve in it
    with pytest.warns(UserWarning, match="all covariates” only. Poor overlap") as caught:
        effect.table()
    assert "chiefly through `x4`" in str(caught[0].message)


def test_a_number_needed_against_the_rows_direction_says_so():
    assert _write_needed(np.array([-15, -np.inf, -6.4]), "one fewer") == "15 (6.4 to ∞)"
    assert _write_needed(np.array([15, 10, 30]), "one fewer") == "15 (10 to 30), for one more"


def test_pooling_commutes_with_the_scale():
    fits = [fit(draws=100, seed=seed) for seed in (0, 1)]
    pooled, ratios = jl.pool(fits), jl.pool(effect.on("ratio") for effect in fits)
    assert pooled.on("ratio").interval() == ratios.interval()
    pd.testing.assert_frame_equal(pooled.table(), ratios.table())
    assert "2 imputed data sets" in pooled.methods_text()


def test_several_modifiers_are_each_taken_alone():
    effect = fit(draws=100)
    table, contrasts = effect.subgroups(), effect.contrasts()
    for modifier in ("sex", "site"):
        counts = TABLE.groupby([modifier, "a"]).y.agg(["sum", "size"]).unstack()
        own = table.loc[
            modifier, ["control_events", "treated_events", "control_rows", "treated_rows"]
        ]
        np.testing.assert_array_equal(own, counts)
    assert contrasts.index.get_level_values("modifier").tolist() == ["sex", "site", "site", "site"]
    z = contrasts["estimate"].iloc[0] / contrasts["std_error"].iloc[0]
    assert table["p_interaction"].iloc[0] == pytest.approx(2 * stats.norm.sf(abs(z)))
    draws, centre = effect._estimates.subgroups.draws[:, 2:], table["estimate"].to_numpy()[2:]
    inflation = table["std_error"].iloc[2] ** 2 / draws[:, 0].var(ddof=1)
    gaps, covariance = np.diff(centre), inflation * np.cov(np.diff(draws).T)
    wald = stats.chi2.sf(gaps @ np.linalg.solve(covariance, gaps), 2)
    np.testing.assert_allclose(table.loc["site", "p_interaction"], wald, rtol=1e-6)
    means = effect.means(subgroup=("site", "west"))["estimate"]
    assert np.diff(means)[0] == pytest.approx(table["estimate"]["site", "west"])
    with pytest.raises(ValueError, match="`by` names `sex` twice"):
        fit(by=("sex", "sex"))


def test_the_test_of_interaction_has_its_size_with_few_degrees():
    rng, modifiers, degrees, trials = np.random.default_rng(0), ["m"] * 5, 12, 500
    mixing, p_values = rng.normal(size=(12, 12)), []
    for _ in range(trials):
        centre, *draws = (rng.normal(size=(2 + degrees, 12)) @ mixing).reshape(-1, 6, 2)
        uncertainty = RandomDraws(np.array(draws), None, 1, False, True)
        means = ArmMeans(
            centre, uncertainty, lambda g: np.full(len(g), degrees), 0, 1, UNBOUNDED, 100
        )
        contrasts = compare_arms(means, "difference", modifiers).contrasts
        p_values.append(interaction_p_values(contrasts, modifiers)[0])
    assert stats.kstest(p_values, "uniform").pvalue > 1e-3


def test_labels_are_shown_and_change_no_number():
    effect, plain = fit(labels=LABELS), fit()
    assert (effect.estimate, effect.selected) == (plain.estimate, plain.selected)
    assert "ATE of Aspirin (Active vs Placebo) on Stroke" in effect.summary()
    assert ("Sex", "Women") in effect.subgroups().index
    assert ("site", "West") in effect.baseline().index
    assert "site: West" in effect.balance().index
    tables = "table", "baseline", "balance", "terms", "means", "overlap", "subgroups", "contrasts"
    shown = [getattr(effect, name)().to_csv() for name in tables] + [effect.methods_text()]
    for kind in ("balance", "overlap", "weights", "selection", "subgroups"):
        texts = effect.plot(kind).figure.findobj(pyplot.Text)
        shown += [text.get_text() for text in texts]
    assert not re.findall(r"\bx1\b|\bsex\b|\ba =|\by =|\bwest\b", " ".join(shown))
    names = ["C(sex)[1]:x1", "I(x1**2)", "x1[above 4:5]", "bs(x1, df=4)[2]"]
    assert effect._labels.terms(names) == [
        "Sex: Women × Age",
        "I(x1**2)",
        "Age: above 4:5",
        "bs(x1, df=4): 2",
    ]


def test_a_terms_label_need_not_have_formulaics_spaces():
    design = build_design(TABLE, Roles("y", "a"), "x1 + I(x1**2)")
    assert read_labels({"I(x1**2)": "Square"}, design).terms(design.given_terms) == ["x1", "Square"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["Age"], "maps names to words"),
        ({"sex": {1: "Women"}}, r"\(column, level\) pair"),
        ({"x1": " "}, "The label of 'x1'"),
        ({"x1": "Age", "x2": "Age"}, "two covariates 'Age'"),
        ({0: "Same", 1: "Same"}, "two arms 'Same'"),
    ],
)
def test_refused_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        fit.__wrapped__(labels=labels)


def test_the_methods_paragraph_follows_the_call():
    paragraph, _, *references = fit(draws=100).on("ratio").methods_text().splitlines()
    for fact in ("(ATE)", "risk ratio", "600 obs", "100 bootstrap resamples", "sex and site"):
        assert fact in paragraph
    assert not re.search("Bayesian|trimmed|Sampling|variates red", paragraph)
    cited = re.findall(r"\[(\d+)]", paragraph)
    assert cited == [reference.split(".")[0] for reference in references]
    other = fit(jl.ipw, estimand="att", trim=0.05).methods_text()
    assert all(fact in other for fact in ("(ATT)", "0.05 to 0.95", "Bayesian bootstrap"))
    assert "lasso [" not in other


def test_the_summary_fits_a_screen_with_its_warnings_first():
    with pytest.warns(UserWarning, match="Dropped"):
        effect = fit.__wrapped__(covariates=COVARIATES[:4], weights=np.r_[np.nan, np.ones(599)])
    lines = effect.summary().splitlines()
    assert lines[0] == "Warnings"
    assert lines[1].startswith("- Dropped 1 of 600")
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 100


def test_effects_side_by_side():
    main, other = fit(scale="ratio", draws=100), fit(estimand="att", draws=100).on("ratio")
    effects = pickle.loads(pickle.dumps(jl.Effects({"Main $": main, 2: other})))
    assert effects[2].estimate == other.estimate
    numbers = effects.table(0.9, text=False)
    assert tuple(numbers.loc[2, ["low", "high"]]) == other.interval(0.9)
    ax = effects.plot()
    ax.figure.canvas.draw()
    assert ax.get_xscale() == "log"
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), [main.estimate, other.estimate])
    printed = {text.get_text() for text in ax.texts}
    assert {*effects.table().iloc[0, [0, 1, -1]]} <= printed
    for text in (*ax.texts, *ax.get_yticklabels()):
        assert ax.figure.bbox.containsx(text.get_window_extent().x0)
        assert ax.figure.bbox.containsx(text.get_window_extent().x1)

    mixed = jl.Effects({"A": main, "B": main.on("difference"), "C": other})
    assert mixed.table()["Measure"].tolist() == [
        "Risk ratio",
        "Risk difference, % points",
        "Risk ratio",
    ]
    assert [ax.get_xscale() for ax in mixed.plot()] == ["log", "linear"]
    with pytest.raises(ValueError, match="takes effects by label"):
        jl.Effects([main])


@given(low=st.floats(-12, -0.002), high=st.floats(0.002, 12))
def test_a_ratios_axis_has_a_few_ticks_with_one_among_them(low, high):
    ticks = _ratio_ticks(np.exp(low), np.exp(high))
    assert 2 <= len(ticks) <= 6
    assert np.isclose(ticks, 1).any()
