"""Tables that could pass for clean ones: each gets the right answer, or an error."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import jaxlasso as jl
from jaxlasso.data.leakage import refuse_transformations
from jaxlasso.data.outliers import check_outliers

ROWS = 600
X = ["x1", "x2", "x3"]


def cohort(rows=ROWS):
    """The effect on y is 2."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=X)
    table["a"] = rng.binomial(1, expit(0.6 * table.x1 - 0.4 * table.x2))
    table["died"] = rng.binomial(1, expit(table.a + table.x1 / 2 - 1.5))
    return table.assign(y=2 * table.a + table.x1 + table.x2 + rng.normal(size=rows))


def fit(table, outcome="y", **options):
    return jl.ipw(table, outcome, **{"treatment": "a", "covariates": X, "draws": 50} | options)


def mixed(table, outcome, covariates):
    return jl.mixed_lasso(table, outcome, covariates=covariates, group=np.arange(ROWS) // 5)


FUNCTIONS = {
    "causal": lambda table, outcome, covariates: fit(table, outcome, covariates=covariates),
    "compare": lambda *given, covariates: jl.compare(*given, treatment="a", covariates=covariates),
    "lasso": jl.lasso,
    "bayesian_lasso": jl.bayesian_lasso,
    "mixed_lasso": mixed,
}
every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)

DISGUISES = {
    "its exponential": np.exp,
    "its reciprocal, with gaps": lambda y: (1 / (y + 20)).mask(y.index % 9 == 0),
    "a threshold": lambda y: y > 1,
    "a high threshold": lambda y: y > y.quantile(0.9),
    "another unit, rounded": lambda y: (2.2046 * y + 32).round(),
    "its quartile, in words": lambda y: pd.qcut(y, 4, ["mild", "fair", "bad", "grave"]).astype(str),
}


@every_function
@pytest.mark.parametrize("disguise", DISGUISES.values(), ids=DISGUISES)
def test_the_outcome_in_disguise_is_refused(function, disguise):
    table = cohort().assign(copy=lambda t: disguise(t.y))
    with pytest.raises(ValueError, match="`copy` repeats the outcome"):
        function(table, "y", covariates=[*X, "copy"])


def test_the_source_of_an_outcome_is_refused():
    table = cohort()
    for function in (FUNCTIONS["causal"], jl.lasso):
        with pytest.raises(ValueError, match="comes from the column `y`"):
            function(table, table.y.abs(), covariates=None)
    with pytest.raises(ValueError, match="`x3` repeats the outcome"):
        fit(table.assign(y=table.x3 > 0.5))
    with pytest.raises(ValueError, match="`x3` repeats the outcome"):
        jl.lasso(table, table.x3 > 0.5, covariates=X, family="binomial")
    with pytest.raises(ValueError, match="Together, `after`, `x1` determine the outcome"):
        fit(table.assign(after=table.x1 + table.y), covariates=[*X, "after"])


@given(st.integers(0, 10**6), st.integers(40, 2000), st.floats(0, 30))
def test_strong_predictors_and_nested_levels_are_not_the_outcome(seed, rows, slope):
    rng = np.random.default_rng(seed)
    group, number = rng.integers(2, size=rows) * 1.0, rng.normal(size=rows)
    variables = pd.DataFrame({"group": group, "number": number})
    for outcome in (slope * group, min(slope, 10) * number):
        assert refuse_transformations(outcome + rng.normal(size=rows), variables) is None
    assert (
        refuse_transformations(group * (1 + rng.poisson(1, rows)) * (number > 0), variables) is None
    )


def column(draw, *codes):
    values = np.asarray(draw(np.random.default_rng(1)), float)
    for place, code in enumerate(codes):
        values[place::50] = code
    return pd.DataFrame({"v": values})


CODED = {
    "-999": column(lambda g: g.normal(size=ROWS), -999),
    "9": column(lambda g: g.integers(0, 2, ROWS), 9),
    "7, 9": column(lambda g: g.integers(1, 6, ROWS), 7, 9),
    "99": column(lambda g: g.integers(18, 81, ROWS), 99),
    "99.9": column(lambda g: g.uniform(16, 50, ROWS).round(1), 99.9),
    "-1": column(lambda g: g.lognormal(3, 1, ROWS), -1),
    "-9, -8": column(lambda g: g.integers(0, 200, ROWS), -9, -8),
    "8888": column(lambda g: g.normal(120, 20, ROWS), 8888),
}


@pytest.mark.parametrize("codes", CODED)
def test_codes_for_missing_are_found(codes):
    with pytest.raises(ValueError, match=rf"replace\(\[{codes}\], np.nan\)"):
        check_outliers(CODED[codes], CODED[codes].index)


ORDINARY = {
    "weeks": lambda g: g.choice([0, 1, 2, 12], ROWS),
    "doses": lambda g: g.choice([0, 10, 100], ROWS),
    "months": lambda g: g.choice([0, 3, 6, 9], ROWS),
    "contrasts": lambda g: g.choice([-1, 0, 1], ROWS, p=[0.05, 0.9, 0.05]),
    "counts": lambda g: g.poisson(3, ROWS),
    "a scale to 9": lambda g: g.integers(1, 10, ROWS),
    "scores from 9": lambda g: np.r_[9, [13] * 3, [14] * 4, g.integers(17, 131, ROWS - 8)],
    "ages capped at 99": lambda g: np.minimum(g.integers(60, 110, ROWS), 99),
    "mostly zero": lambda g: g.normal(5000, 300, ROWS) * (g.random(ROWS) < 0.2),
    "a code seen once": lambda g: np.arange(ROWS) == 7,
}


@pytest.mark.parametrize("draw", ORDINARY.values(), ids=ORDINARY)
def test_ordinary_columns_pass(draw):
    assert check_outliers(column(draw), pd.RangeIndex(ROWS)) == []


def test_a_second_mistake_does_not_hide_a_far_out_value():
    albumin = pd.DataFrame({"albumin": np.r_[np.linspace(0.3, 6.6, 200), 11, 29]})
    assert "`albumin` is 29 in row 201" in check_outliers(albumin, albumin.index)[0]


def test_no_column_of_the_reference_data_is_refused(outside):
    for file in Path(outside.FOLDER).glob("*.csv"):
        numbers = pd.read_csv(file).select_dtypes("number")
        assert bool(check_outliers(numbers, numbers.index)) == (file.stem in ("eyedata", "rhc"))


@every_function
@pytest.mark.parametrize("name", ["x1", "y"])
def test_every_function_refuses_a_code(function, name):
    table = cohort()
    table.loc[::50, name] = -999
    with pytest.raises(ValueError, match=f"`{name}` holds -999 in 12 of its rows"):
        function(table, "y", covariates=X)


def test_a_code_can_be_kept_or_recoded_in_the_formula():
    table = cohort()
    table.loc[::50, ["x3", "y"]] = 99
    slopes = np.linalg.lstsq(np.c_[np.ones(ROWS), table[X]], table.y)[0][1:]
    for covariates in (["x1", "x2", "I(x3)"], "x1 + x2 + I(x3)"):
        np.testing.assert_allclose(
            jl.lasso(table, "I(y)", covariates=covariates, penalty=0).coef, slopes
        )
    assert fit(table, "died", covariates="x1 + x2 + I(x3.replace(99, 0))").n == ROWS


def test_a_far_out_value_is_named_with_its_row():
    table = cohort().set_axis([f"p{row}" for row in range(ROWS)])
    table.loc["p7", "x1"] = 50
    with pytest.warns(UserWarning, match="`x1` is 50 in row p7"):
        jl.lasso(table, "y", covariates=X, penalty=0.1)


@pytest.mark.parametrize(("yes", "no"), [(1, 2), (2, 1), (-1, 0), ("1", "2")])
def test_two_numbers_need_their_meaning(yes, no):
    table = cohort()
    coded = table.assign(**{name: np.where(table[name], yes, no) for name in ("a", "died")})
    with pytest.raises(ValueError, match="`treated="):
        fit(coded)
    with pytest.raises(ValueError, match="`event="):
        fit(coded, "died", treated=yes)
    effect = fit(coded, "died", treated=yes, event=yes, scale="ratio")
    assert effect.estimate == pytest.approx(fit(table, "died", scale="ratio").estimate)
    options = {"covariates": X, "family": "binomial", "penalty": 0.01}
    with pytest.raises(ValueError, match="`event="):
        jl.lasso(coded, "died", **options)
    expected = jl.lasso(table, "died", **options).coef
    np.testing.assert_allclose(jl.lasso(coded, "died", event=yes, **options).coef, expected)


@pytest.mark.parametrize(("outcome", "low"), [("cost", 0), ("I(cost)", 10)])
def test_two_amounts_are_read_alike_on_every_scale(outcome, low):
    table = cohort().assign(cost=lambda t: low + 10 * t.died)
    control, treated = low + 10 * fit(table, "died").means()["estimate"]
    difference, ratio = fit(table, outcome), fit(table, outcome, scale="ratio")
    assert difference.estimate == pytest.approx(treated - control)
    assert ratio.estimate == pytest.approx(treated / control)
    np.testing.assert_allclose(ratio.means()["estimate"], [control, treated])


def test_log_gives_the_ratio_of_geometric_means():
    table = cohort().assign(sbp=lambda t: np.exp(4.8 + t.y / 20))
    expected = np.exp(fit(table).estimate / 20)
    for outcome in (jl.Log("sbp"), jl.Log(table.sbp.to_numpy())):
        assert fit(table, outcome).estimate == pytest.approx(expected)
    with pytest.raises(ValueError, match=r'jl.Log\("sbp"\)'):
        fit(table, "sbp", scale="geometric_ratio")
    with pytest.raises(ValueError, match="`y` is zero or negative"):
        fit(table, jl.Log("y"))
    with pytest.raises(ValueError, match=r"`jl\.Log` is for"):
        jl.lasso(table, jl.Log("sbp"))


@every_function
def test_containers_that_would_be_misread_are_refused(function):
    table = cohort()
    for covariates in (table[X], pl.from_pandas(table[X]), dict(table[X])):
        with pytest.raises(ValueError, match="`covariates` takes column names"):
            function(table, "y", covariates=covariates)
    with pytest.raises(ValueError, match=r"collect\(\)"):
        function(pl.from_pandas(table).lazy(), "y", covariates=X)
    with pytest.raises(ValueError, match="MultiIndex"):
        function(pd.concat({"first": table}, axis=1), "y", covariates=X)


def test_vectors_must_agree_on_the_rows():
    table = cohort()
    matrix, shuffled = table[X].to_numpy(), table.y.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="`treatment` has another index than `outcome`"):
        fit(matrix, shuffled, treatment=table.a, covariates=None)
    with pytest.raises(ValueError, match="`weights` has another index than `outcome`"):
        jl.lasso(matrix, shuffled, weights=table.a + 1)


def test_record_batches_and_nested_row_labels_are_read():
    table = cohort()
    expected = fit(table).estimate
    assert fit(pa.RecordBatch.from_pandas(table)).estimate == expected
    assert fit(table.set_index([table.index // 10, table.index % 10])).estimate == expected


def test_a_list_may_name_a_factor_but_runs_no_code():
    table = cohort().assign(x3=lambda t: np.arange(ROWS) % 3)
    listed = fit(table, covariates=["x1", "x2", "C(x3)"], force="C(x3)")
    assert listed.estimate == pytest.approx(fit(table, covariates="x1 + x2 + C(x3)").estimate)
    assert listed.forced == ["x3"]
    with pytest.raises(ValueError, match="as one formula"):
        fit(table, covariates=["x1", "I(x2**2)"])


@pytest.mark.parametrize("method", [jl.ipw, jl.oal])
def test_loss_may_differ_between_the_arms(method):
    table = cohort(20_000)
    seen = np.random.default_rng(9).random(len(table)) < expit(1 + (2 * table.a - 1) * table.x1 / 2)
    options = {"treatment": "a", "covariates": X, "missing": "censor", "estimator": "iptw"}
    effect = method(table.assign(y=table.y.where(seen)), "y", **options, draws=32)
    assert abs(effect.estimate - 2) < 3.5 * effect.std_error < 0.12  # one model gives 2.25
