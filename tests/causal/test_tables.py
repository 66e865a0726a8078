"""Tables as analysts keep them give the clean table's result, or an error that names the cause."""

import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import jaxlasso as jl

COVARIATES = ["age", "smoker", "region"]
ROWS = 240


def clean():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(20, 70, ROWS),
            "smoker": rng.integers(0, 2, ROWS),
            "region": rng.choice(["east", "north", "west"], ROWS),
        }
    )
    table["a"] = (rng.logistic(size=ROWS) < (table.age - 45) / 15).astype(int)
    table["y"] = rng.normal(table.age / 10 + table.a + (table.region == "west"))
    return table


def fit(table, outcome="y", method=jl.ipw, **options):
    defaults = {"treatment": "a", "covariates": COVARIATES, "estimator": "iptw", "draws": 50}
    return method(table, outcome, **defaults | options)


def assert_as_clean(effect):
    np.testing.assert_allclose(effect.draws, fit(clean()).draws, atol=1e-4)  # the SE is 0.14


def relabel(table, column, *labels):
    return table.assign(**{column: np.array(labels)[table[column]]})


def spoil(table, column, value):
    return table.assign(**{column: table[column].astype(object).mask(table.index == 3, value)})


SAME = {
    "yes and no": lambda t: relabel(t, "a", "no", "yes"),
    "a negated label": lambda t: relabel(t, "a", "No RHC", "RHC"),
    "a negation that sorts last": lambda t: relabel(t, "a", "unexposed", "exposed"),
    "booleans": lambda t: t.astype({"a": bool, "smoker": "boolean"}),
    "0 and 5": lambda t: t.assign(a=5 * t.a),
    "categories": lambda t: t.astype({"a": "category", "smoker": "category"}),
    "ordered": lambda t: t.assign(a=pd.cut(t.a, 2, labels=["low", "high"])),
    "nullable": lambda t: t.convert_dtypes(),
    "objects": lambda t: t.astype(object),
    "pandas on Arrow": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "unused level": lambda t: t.assign(region=pd.Categorical(t.region, ["x", *set(t.region)])),
    "stray spaces": lambda t: t.assign(region=t.region.mask(t.index < 9, t.region + " ")),
    "repeated index": lambda t: t.set_axis([7] * ROWS),
    "Arrow dictionaries": lambda t: pa.Table.from_pandas(
        t.astype({"region": "category"})
    ).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "polars categories": lambda t: pl.from_pandas(t).cast({"region": pl.Categorical, "a": bool}),
    "Arrow": pa.Table.from_pandas,
}


@pytest.mark.parametrize("change", SAME.values(), ids=SAME)
def test_same_result(change):
    assert_as_clean(fit(change(clean())))


def test_formulas_vectors_and_arrays():
    table = clean()
    assert_as_clean(fit(table, covariates="age + C(smoker) + region"))
    assert_as_clean(fit(table, covariates="scale(age) + smoker + C(region, contr.sum)"))
    assert_as_clean(fit(table.drop(columns="y"), table.y, covariates=None))
    matrix = pd.get_dummies(table[COVARIATES], drop_first=True).to_numpy(float)
    assert_as_clean(fit(matrix, list(table.y), treatment=table.a.to_numpy(), covariates=None))


def test_odd_names_stay_text():
    names = {"age": "âge (ans)", "smoker": "<script>", "region": 3}
    effect = fit(clean().rename(columns=names), covariates=list(names.values()))
    assert_as_clean(effect)
    assert effect.selected == ["âge (ans)", "<script>", "3"]
    assert_as_clean(fit(clean().rename(columns=names), covariates=[*names.values()], force=[3]))
    quoted = "np.abs(`âge (ans)`) + `<script>` + region"
    assert_as_clean(fit(clean().rename(columns=names | {"region": "region"}), covariates=quoted))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_missing_rows_are_counted(convert):
    table = clean()
    extra = table.head(3).assign(age=[np.nan, 30, np.nan], region=["east", "", "west"])
    with pytest.warns(UserWarning, match=r"Dropped 3 of 243 rows .*`age` 2, `region` 1"):
        effect = fit(
            convert(pd.concat([table, extra])), covariates="poly(age, 1) + smoker + region"
        )
    assert_as_clean(effect)
    assert "Dropped 3 of 243" in effect.summary()


def test_a_masked_outcome_is_missing():
    table = pd.concat([clean(), clean().head(2).assign(y=-999)])
    with pytest.warns(UserWarning, match="`outcome` 2"):
        assert_as_clean(fit(table, np.ma.masked_equal(table.y.to_numpy(), -999)))


def test_blank_rows_do_not_count_against_the_table():
    with pytest.warns(UserWarning, match="Dropped 760 of 1000"):
        assert_as_clean(fit(clean().reindex(range(1000))))


def test_useless_columns_are_dropped_and_named():
    table = clean().assign(one=0.1, a_copy=lambda t: 2 * t.age, level="only")
    table["sum"] = table.age + table.smoker
    effect = fit(table, covariates=[*COVARIATES, "one", "a_copy", "level", "sum"])
    assert_as_clean(effect)
    assert effect.selected == COVARIATES
    assert all(f"`{name}` was dropped" in effect.summary() for name in table.columns[-4:])


REFUSED = {
    "`region` spells.*'East', 'east'": lambda t: spoil(t, "region", "East"),
    "`age` holds numbers as text, such as '1,5'": lambda t: spoil(t, "age", "1,5"),
    "`age` holds numbers as text, such as 'n/a'": lambda t: spoil(t, "age", "n/a"),
    r"`smoker` holds numbers as text, such as '\.'": lambda t: spoil(t, "smoker", "."),
    "`region` holds 'N/A'": lambda t: spoil(t, "region", "N/A"),
    "`region` spells.*'east', 'east.'": lambda t: spoil(t, "region", "east."),
    "`age` holds numbers as text, such as '20 y'": lambda t: t.assign(age=t.age.astype(str) + " y"),
    "`y` never varies where `a` is 1": lambda t: t.assign(y=(t.y > 4) & (t.a == 0)),
    "Together the covariates, chiefly `age`": lambda t: t.assign(a=t.age + 9 * t.smoker > 50.5),
    "`y` .* not evident which is the event": lambda t: t.assign(
        y=pd.cut(t.y, 2, labels=["relapsed", "well"])
    ),
    "`age` is infinite": lambda t: spoil(t, "age", np.inf),
    "`region` has 240 levels": lambda t: t.assign(region="id" + t.index.astype(str)),
    "`age` holds datetime": lambda t: t.assign(age=pd.to_datetime(t.age, unit="D")),
    "`a` takes 3 values": lambda t: spoil(t, "a", 2),
    "`a` takes 1 value ": lambda t: t.assign(a=1),
    "`a` is 1 in only 2": lambda t: t.assign(a=t.index < 2),
    "`a` .* not evident .*`treated='aspirin'`": lambda t: relabel(t, "a", "aspirin", "heparin"),
    "`y` takes 1 value": lambda t: t.assign(y=3.0),
    "`y` takes 3 values": lambda t: t.assign(y=t.region),
    "`age` repeats the outcome": lambda t: t.assign(age=2 * t.y + 1),
    "`age` separates the arms": lambda t: t.assign(age=t.age + 100 * t.a),
    r"`age` 200\): too many": lambda t: t.assign(age=t.age.mask(t.index < 200)),
    "no column `smoker`. Did you mean `Smoker`": lambda t: t.rename(columns={"smoker": "Smoker"}),
    "several columns named `age`": lambda t: pd.concat([t, t.age], axis=1),
    "no rows": lambda t: t.head(0),
    "`data` is a str": lambda t: "table.csv",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused_tables(message):
    with pytest.raises(ValueError, match=message):
        fit(REFUSED[message](clean()))


def regress(method):
    return lambda table, outcome, *, treatment, covariates: method(
        table, outcome, covariates=[treatment, *covariates]
    )


OTHERS = {function.__name__: function for function in (jl.bayesian_oal, jl.oal, jl.compare)}
OTHERS |= {function.__name__: regress(function) for function in (jl.lasso, jl.bayesian_lasso)}


@pytest.mark.parametrize("name", OTHERS)
def test_every_function_refuses_the_same_tables(name):
    # Only `ipw` must use every covariate, so only it must refuse those that separate together.
    exempt = "`a`|the arms|Together|`y`" if "lasso" in name else "Together"
    for message, change in REFUSED.items():
        if not re.search(exempt, message):
            with pytest.raises(ValueError, match=message):
                OTHERS[name](change(clean()), "y", treatment="a", covariates=COVARIATES)


@pytest.mark.parametrize("name", ["bayesian_oal", "oal", "bayesian_lasso"])
@pytest.mark.slow
def test_every_function_reads_the_same_tables(name):
    def coef(table):
        return OTHERS[name](table, "y", treatment="a", covariates=COVARIATES).coef.to_numpy()

    expected = coef(clean())
    for kind in ("yes and no", "booleans", "pandas on Arrow", "stray spaces", "polars", "Arrow"):
        np.testing.assert_allclose(coef(SAME[kind](clean())), expected, atol=1e-6)


@pytest.mark.slow
def test_compare_shows_each_functions_own_result():
    table = SAME["polars"](SAME["yes and no"](clean()))
    found = jl.compare(table, "y", treatment="a", covariates=COVARIATES).table
    alone = jl.oal(clean(), "y", treatment="a", covariates=COVARIATES)
    assert found["estimate"]["Outcome-adaptive lasso"] == pytest.approx(alone.estimate)
    assert (abs(found["estimate"] - 1) < 3.5 * found["std_error"]).tolist() == [False] + [True] * 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": None}, "List the `covariates`"),
        ({"covariates": []}, "`covariates` is empty"),
        ({"covariates": ["age", "y"]}, "`y` is the outcome"),
        ({"covariates": "age + I(a * age)"}, "`a` is the treatment"),
        ({"covariates": "age + age**2"}, r"I\(age\*\*2\)"),
        ({"covariates": "age + I(age^2)"}, r"I\(age\*\*2\)"),
        ({"covariates": np.ones((ROWS, 2))}, "`covariates` takes column names"),
        ({"covariates": "a ~ age"}, "right-hand side"),
        ({"covariates": "age + (1 | region)"}, "formula"),
        ({"covariates": "age + np.log(smoker)"}, r"np.log\(smoker\)"),
        ({"covariates": "age + np.log(height)"}, "height"),
        ({"covariates": "C(age) * region"}, "The limit is one per two rows"),
        ({"force": ["height"]}, "`force` names `height`"),
        ({"treated": "yes"}, "`treated='yes'` is not in `a`"),
        ({"treatment": [0, 1]}, r"`treatment` has shape \(2,\)"),
        ({"treatment": clean().a[::-1]}, "another index"),
        ({"estimator": "tmle"}, "`estimator` is 'tmle'"),
        ({"draws": 10**9}, "`draws`"),
        ({"draws": 2.5}, "`draws`"),
        ({"seed": -1}, "`seed`"),
        ({"method": jl.bayesian_oal, "chains": 1000, "sweeps": 10**6}, "exceed the limit"),
    ],
)
def test_refused_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        fit(clean(), **options)


def test_treated_names_the_arm():
    effect = fit(relabel(clean(), "a", "heparin", "aspirin"), treated="aspirin")
    assert_as_clean(effect)
    assert "a (aspirin vs heparin)" in effect.summary()


def test_a_level_in_one_arm_only_is_named():
    table = clean()
    table.loc[table.index[table.a == 1][:3], "region"] = "island"
    with pytest.warns(UserWarning, match=r"`region\[island\]` \(3 rows\)"):
        effect = fit(table, method=jl.oal, force="region", estimator="aipw", draws=500)
    assert effect.failed == 0
    assert abs(effect.estimate - 1) < 4 * effect.std_error


def test_poor_overlap_is_named():
    table = clean().assign(a=lambda t: (t.age > 45) ^ (t.index == t.age.sub(47).abs().idxmin()))
    with pytest.warns(UserWarning, match="Poor overlap") as caught:
        fit(table)
    assert "chiefly through `age`" in str(caught[0].message)


def test_a_mistyped_value_that_takes_all_the_weight_is_named():
    table = clean()
    row = table.index[table.a == 0][0]
    right = fit(table)
    table.loc[row, "age"] = 400
    with pytest.warns(UserWarning, match=f"row {row}") as caught:
        fit(table, flexible=False)
    assert f"`age` is 400 in row {row}" in str(caught[0].message)
    assert f"row {row} carries" in str(caught[1].message)
    # The search bends the line, so that the value no longer decides the weights.
    with pytest.warns(UserWarning, match="`age` is 400"):
        assert fit(table).estimate == pytest.approx(right.estimate, abs=right.std_error / 2)


def test_few_events_are_counted():
    table = clean().assign(y=lambda t: t.groupby("a").cumcount() < 4 + 20 * t.a)
    with pytest.warns(UserWarning, match="only 4 rows where `a` is 0"):
        fit(table)


@pytest.mark.filterwarnings("ignore:Poor overlap", "ignore:`income` is 800000")
def test_dollars_beside_their_squares_and_an_outlier():
    table = clean().assign(income=lambda t: 1000.0 * t.age.mask(t.index == 0, 800))
    effect = fit(table, covariates="income + I(income**2) + smoker + region", draws=500)
    assert effect.failed == 0
    score = (table.a - effect.propensity) @ (table.income / table.income.std())
    assert abs(score) < 1e-5


@pytest.mark.filterwarnings("ignore:.*may be too narrow")
@pytest.mark.parametrize("method", [jl.bayesian_oal, jl.oal])
def test_twenty_rows_and_one_useless_covariate(method):
    table = pd.DataFrame({"a": [0, 1] * 10, "y": np.arange(20.0) // 4, "x": [1, 1, -1, -1] * 5})
    table["y"] += table.a
    effect = fit(table, method=method, covariates=["x"], draws=200)
    assert effect.selected == []
    assert abs(effect.estimate - 1) < 4 * effect.std_error / np.sqrt(200)


@pytest.mark.filterwarnings("ignore:.*may be too narrow", "ignore:Poor overlap")
def test_resamples_that_lose_an_arm_are_counted():
    table = clean().assign(a=lambda t: t.index < 5)
    with pytest.warns(UserWarning, match=r"\d+ of 2000 replicates failed"):
        effect = fit(table, method=jl.oal, covariates=["age"], draws=2000)
    assert effect.failed == pytest.approx(2000 * np.exp(-5), abs=4 * np.sqrt(13))
    assert len(effect.draws) == 2000 - effect.failed
    assert np.isfinite(effect.interval()).all()


def test_the_result_pickles_and_prints_and_the_table_is_untouched():
    table = clean()
    effect = pickle.loads(pickle.dumps(fit(table)))
    assert str(effect) == repr(effect) == repr(effect.summary())
    assert f"{effect.estimate:.3f}" in str(effect)
    assert list(effect.balance().index[-3:]) == ["region[east]", "region[north]", "region[west]"]
    pd.testing.assert_frame_equal(table, clean())
    with pytest.raises(ValueError, match="`level` is 95"):
        effect.interval(95)


def test_importing_starts_no_backend_and_changes_no_setting():
    script = (
        "import jax; before = dict(jax.config.values); import jaxlasso;"
        "assert dict(jax.config.values) == before;"
        "jax.config.update('jax_num_cpu_devices', 2)"  # refused once a backend has started
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
