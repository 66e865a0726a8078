"""What must leave the effect unchanged. The draws share a seed, so most of it holds to rounding."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxlasso as jl

pytestmark = pytest.mark.slow

COVARIATES = ["x1", "x2", "x3", "x5", "x6", "region"]
METHODS = pytest.mark.parametrize("method", [jl.bayesian_oal, jl.oal, jl.ipw])


def table():
    data = jl.datasets.scenario(2, 400, 6).data
    return data.assign(region=pd.qcut(data.x4, 4, labels=list("nesw")).cat.as_unordered())


def fit(method, data, covariates=COVARIATES, **options):
    return method(data, "y", treatment="a", covariates=covariates, draws=200, **options)


def assert_same(method, changed, original, unit=1.0):
    # A block's rotation changes the noise that the Gibbs chains give it.
    noise = 4 * np.sqrt(2 / 200) if method is jl.bayesian_oal else 1e-5
    assert abs(changed.estimate / unit - original.estimate) < noise * original.std_error
    assert changed.std_error / abs(unit) == pytest.approx(original.std_error, rel=noise)
    assert len(changed.selected) == len(original.selected)
    np.testing.assert_array_equal(np.sort(changed.inclusion), np.sort(original.inclusion))


@METHODS
@settings(max_examples=8)
@given(
    unit=st.sampled_from([1e-6, -1.0, 1e3]),
    origin=st.sampled_from([0, 1e6]),
    scales=st.lists(st.sampled_from([1e-8, -2.0, 1e9]), min_size=2, max_size=2),
    order=st.permutations(COVARIATES),
    levels=st.permutations("nesw"),
)
def test_units_order_and_reference_level(method, unit, origin, scales, order, levels):
    data = table()
    changed = data.assign(
        y=unit * (data.y + origin),
        x1=scales[0] * (data.x1 + origin),
        x5=scales[1] * data.x5,
        region=data.region.cat.reorder_categories(levels),
    )
    assert_same(method, fit(method, changed, order), fit(method, data), unit)


@METHODS
def test_swapping_the_arms_flips_the_sign(method):
    assert_same(method, fit(method, table(), treated=0), fit(method, table()), unit=-1)


@METHODS
def test_the_seed_decides_the_draws(method):
    first, again, other = (fit(method, table(), seed=seed).draws for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.isin(other, first).any()


def test_reference_level_inside_an_interaction():
    data = table()
    formulas = [f"x2 + x1 * C(region, contr.treatment('{level}'))" for level in "nw"]
    data["y"] += data.x1 * (data.region == "e")
    assert_same(jl.oal, *(fit(jl.oal, data, formula) for formula in formulas))


def test_which_collinear_column_goes_does_not_depend_on_their_order():
    data = table().assign(total=lambda data: data.x1 + data.x5)
    names = [*COVARIATES, "total"]
    assert_same(jl.oal, fit(jl.oal, data, names), fit(jl.oal, data, names[::-1]))


def test_a_two_valued_outcome_keeps_its_unit():
    data = table().assign(y=lambda data: data.y > 0)
    changed = data.assign(y=1000 * data.y)
    assert_same(jl.ipw, fit(jl.ipw, changed), fit(jl.ipw, data), unit=1000)


@pytest.mark.parametrize("method", [jl.bayesian_oal, jl.oal])
def test_a_forced_instrument_is_always_kept(method):
    effect = fit(method, table(), force=["x5"])
    assert effect.inclusion["x5"] == 1 > effect.inclusion["x6"]
    assert effect.coef["x5"] > 0.5
    assert "forced" in effect.summary()
