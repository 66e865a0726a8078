"""A formula is obeyed, or refused with the remedy."""

import numpy as np
import pandas as pd
import pytest

import jaxlasso as jl


def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 70, 200), "site": rng.choice(list("pqr"), 200)})
    frame["dose"] = rng.lognormal(size=200)
    frame["a"] = rng.integers(2, size=200)
    return frame.assign(y=rng.normal(frame.age / 10 + frame.a))


def least_squares(data, formula):
    return jl.lasso(data, "y", covariates=formula, penalty=0)


@pytest.mark.parametrize(
    "term",
    [
        "I(age / age.max())",
        "I(age - np.min(age))",
        "I(age.rank())",
        "I(age.cumsum())",
        "I(age >= sorted(age)[100])",
        "I(age.clip(upper=age.quantile(0.95)))",
        "I(age.groupby(a).transform('mean'))",
        "I(dose.fillna(dose.median()))",
    ],
)
def test_a_term_that_depends_on_other_rows_does_not_predict(term):
    data = table().assign(dose=lambda t: t.dose.mask(t.index % 7 == 3))
    with pytest.raises(ValueError, match="depends on the other rows"):
        least_squares(data, f"site + {term}").predict(data.head(3))


@pytest.mark.parametrize(
    "term",
    ["scale(age)", "poly(age, 2)", "I(center(age)**2):site", "np.log(dose)", "C(a):I(age > 40)"],
)
def test_other_terms_predict_a_row_alone_as_among_the_rest(term):
    fit = least_squares(table(), f"site + {term}")
    assert fit.predict(table()[5:6]).item() == pytest.approx(fit.predict(table())[5])


def test_a_formula_that_fills_its_gaps_keeps_its_rows():
    data = table()
    gappy = data.assign(
        dose=data.dose.mask(data.index % 3 == 0), site=data.site.mask(data.site == "r")
    )
    filled = data.assign(dose=gappy.dose.fillna(0))
    formula = "age + I(dose.fillna(0)) + I(site.fillna('r'))"
    expected = least_squares(filled, "age + dose + site").predict(filled)
    np.testing.assert_allclose(least_squares(gappy, formula).predict(gappy), expected)
    options = {"treatment": "a", "draws": 50, "flexible": False}
    effect = jl.ipw(gappy, "y", covariates=formula, **options)
    alike = jl.ipw(filled, "y", covariates="age + dose + site", **options)
    assert (effect.n, effect.estimate) == (200, pytest.approx(alike.estimate))
    np.testing.assert_allclose(effect.balance()["after"], alike.balance()["after"], atol=1e-7)
    with pytest.warns(UserWarning, match="Dropped 67"):  # a comparison would take a gap for false
        least_squares(gappy, "age + I(dose > 1)")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("0 + age", "has an intercept"),
        ("age + site - 1", "has an intercept"),
        ("age + offset(np.log(dose))", r"`offset\(\)`"),
        ("age + (1|site)", "`jl.mixed_lasso`"),
        ("(1 + age || site) + age", "`jl.mixed_lasso`"),
        ("age + (dose", "not a column name or a formula"),
    ],
)
def test_what_cannot_be_obeyed_is_refused_in_plain_text(formula, message):
    with pytest.raises(ValueError, match=message) as caught:
        least_squares(table(), formula)
    assert "\x1b" not in str(caught.value)
