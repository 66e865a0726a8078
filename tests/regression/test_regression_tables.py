"""The regressions on tables as analysts keep them, their predictions and their plots."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot

import jaxlasso as jl

ROWS = 200
FORMULA = "bs(age, df=4) + C(smoker) + region + np.log(age):smoker"


def clean():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(20, 70, ROWS),
            "region": rng.choice(["east", "north", "west"], ROWS),
            "smoker": rng.integers(0, 2, ROWS),
        }
    )
    return table.assign(y=rng.normal(table.age / 10 + (table.region == "west")))


def fit(table, **options):
    return jl.lasso(table, "y", penalty=0.05, **options)


SAME = {
    "polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
    "nullable": lambda t: t.convert_dtypes(),
    "objects": lambda t: t.astype(object),
    "booleans": lambda t: t.astype({"smoker": bool}),
    "another reference": lambda t: t.astype(
        {"region": pd.CategoricalDtype(["west", "x", "east", "north"])}
    ),
    "another order": lambda t: t.iloc[:, ::-1],
    "padded text": lambda t: t.assign(region=t.region.mask(t.index % 2 == 0, t.region + " ")),
    "a constant": lambda t: t.assign(one=0.1),
    "a factor of one level": lambda t: t.assign(country="Canada"),
    "a repeat": lambda t: t.assign(born=2000 - t.age),
}


@pytest.mark.parametrize("change", SAME.values(), ids=SAME)
def test_the_clean_tables_predictions(change):
    table = change(clean())
    np.testing.assert_allclose(fit(table).predict(table), fit(clean()).predict(clean()), atol=1e-9)


def test_missing_values_and_zero_weights_drop_rows():
    table = clean().assign(w=np.arange(ROWS) >= 10)
    with pytest.warns(UserWarning, match=r"Dropped 2 of 190 rows .*`age` 2") as caught:
        found = fit(table.assign(age=table.age.mask(table.index.isin([10, 11]))), weights="w")
    assert caught[0].filename == __file__
    assert found.n == ROWS - 12
    pd.testing.assert_series_equal(found.coef, fit(clean()[12:]).coef)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(id=[f"p{i}" for i in range(ROWS)]), "`id` has 200 levels"),
        (lambda t: t.assign(age=t.age.astype(float).mask(t.index == 3, np.inf)), "`age` is inf"),
        (lambda t: t.assign(seen=pd.Timestamp("2020-01-01")), "`seen` holds datetime"),
        (lambda t: t.assign(y=2.5), "`y` is constant"),
        (lambda t: t.assign(y=np.where(t.y > 4, "yes", "no")), 'use `family="binomial"`'),
        (lambda t: t[["y"]], "`covariates` is empty"),
        (lambda t: t[["y"]].assign(one=1), "Every covariate is constant"),
        (lambda t: t[:0], "no rows"),
        (lambda t: t.assign(pounds=2.2 * t.y), "`pounds` repeats the outcome"),
    ],
)
def test_unusable_tables_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        fit(change(clean()))


@pytest.mark.parametrize("covariates", [None, FORMULA])
def test_new_rows_are_encoded_as_the_old_were(covariates):
    table = clean()
    before = table.copy()
    model = fit(table, covariates=covariates)
    expected = model.predict(table)
    few = table[table.region == "west"].iloc[::-5].drop(columns="y").astype({"smoker": float})
    pd.testing.assert_series_equal(model.predict(few), expected[few.index])
    gappy = model.predict(table.assign(region=table.region.mask(table.index == 1)))
    pd.testing.assert_series_equal(gappy, expected.mask(table.index == 1))
    for new, message in [
        (table.assign(region="south"), "`region` has the level 'south'"),
        (table.drop(columns="age"), "no column `age`"),
        (table.assign(age="old"), "`age` held numbers"),
        (np.ones((2, 9)), "has 9 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(new)
    pd.testing.assert_frame_equal(table, before)


def test_columns_given_as_series_are_not_covariates():
    table = clean().assign(w=np.linspace(1, 2, ROWS))
    found = jl.lasso(table, table["y"], weights=table["w"], penalty=0.05)
    pd.testing.assert_series_equal(found.coef, fit(table, weights="w").coef)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("I(age - age.mean())", "depends on the other rows"),
        ("I(age > np.median(age)) + np.log(age)", r"`I\(age > np.median"),
        ("C(age // 20)", "categories outside"),
    ],
)
def test_a_formula_that_cannot_encode_new_rows_is_refused(formula, message):
    with pytest.raises(ValueError, match=message):
        fit(clean(), covariates=formula).predict(clean().assign(age=90))


def test_plots_show_the_results_and_keep_names_as_text():
    name = r"cost $\frac{$ <b>"
    table = clean().rename(columns={"age": name})
    model, post = jl.lasso(table, "y"), jl.bayesian_lasso(table, "y")
    sd = table[name].std(ddof=0)

    path = model.plot("path")
    assert any(
        np.array_equal(line.get_ydata(), model.path[name] * model._column_sds[0])
        for line in path.lines
    )
    np.testing.assert_array_equal(model.plot("cv").lines[0].get_ydata(), model.cv["error"])
    for result in (model, post):
        own = pyplot.subplots()[1]
        assert result.plot("coef", ax=own) is own
        assert own.lines[0].get_xdata()[0] == pytest.approx(result.coef[name] * sd)
    trace = post.plot("trace", parameters=[name, "penalty"])
    np.testing.assert_array_equal(trace[1].lines[3].get_ydata(), post.draws["penalty"][3])
    assert post.plot("autocorrelation")[0].lines[0].get_ydata()[0] == pytest.approx(1)
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()  # mathematics that did not parse would raise here
    pyplot.close("all")
    with pytest.raises(ValueError, match="no plot 'trace'"):
        model.plot("trace")
