"""The shared curve: its recovery, its invariances, its bands and its plots."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
import pywt
from matplotlib import pyplot

import jaxlasso as jl
from benchmarks.studies.shapes import GRID, ROLES, recovery
from jaxlasso.methods.dictionaries import Domain

pytestmark = pytest.mark.slow

ODD = "<b>$\\frac{$"


def fit(table=None, outcome="y", **options):
    table = jl.datasets.rhythms().data if table is None else table
    return jl.mixed_lasso(table, outcome, **ROLES | options)


@pytest.mark.parametrize(("peaks", "most"), [(True, 0.004), (False, 0.002)])
@pytest.mark.optimised
def test_the_curve_and_the_variances_are_recovered(peaks, most):
    mean = pd.DataFrame(recovery(seed, peaks) for seed in range(20)).mean()
    assert mean["error"] <= most
    assert mean["noise"] == pytest.approx(1, abs=0.03)
    np.testing.assert_allclose(mean[["level", "amplitude", "shift"]], 1, atol=0.1)


@pytest.mark.parametrize("options", [{"refit": False}, {"algorithm": "alternate"}])
def test_shrinkage_does_not_inflate_the_amplitudes(options):
    found = recovery(0, **options)
    assert found["error"] < 0.008  # a smoothing spline's
    assert found["amplitude"] == pytest.approx(1, abs=0.3)  # one data set's SD is 0.08


def test_units_do_not_matter():
    table = jl.datasets.rhythms().data
    plain, mix = fit(), fit(table.assign(time=24 * table.time, y=1e6 + 1000 * table.y), period=24)
    np.testing.assert_allclose(mix.curve(24 * GRID), 1000 * plain.curve(GRID), atol=0.1)
    scaled = (mix.effects - [1e6, 0, 0]) / [1000, 1, 24]
    np.testing.assert_allclose(scaled, plain.effects, atol=1e-4)
    assert mix.log_likelihood == pytest.approx(plain.log_likelihood - 1500 * np.log(1000), abs=0.01)


def test_levels_far_apart_do_not_disturb_the_curve():
    table = jl.datasets.rhythms().data
    mix = fit(table.assign(y=table.y + 10 * table.id))
    assert np.corrcoef(mix.curve(GRID), fit().curve(GRID))[0, 1] > 0.99


def test_an_untidy_table_gives_the_tidy_ones_result():
    table, expected = jl.datasets.rhythms().data, fit()
    untidy = table.assign(id=table.id.map("subject {:02}".format)).sample(frac=1, random_state=0)
    mix = fit(pl.from_pandas(untidy))
    np.testing.assert_array_equal(mix.effects, expected.effects)
    np.testing.assert_array_equal(mix.fitted, expected.fitted[untidy.index])
    with pytest.warns(UserWarning, match="Dropped 2 of 1502 rows"):
        mix = fit(table.reindex(range(-1, 1501)))
    pd.testing.assert_frame_equal(mix.effects, expected.effects)


def test_a_flat_signal_is_named():
    table = jl.datasets.rhythms().data
    flat = table.assign(y=table.id % 5 + np.random.default_rng(0).normal(size=len(table)))
    with pytest.warns(UserWarning, match="curve is flat|variance of `amplitude`, `shift`"):
        mix = fit(flat)
    assert len(mix.notes) == 2
    assert not mix.curve(GRID).any()
    assert np.isnan(np.diagonal(mix.covariance)).tolist() == [False, True, True]
    assert mix.covariance["level"]["level"] == pytest.approx(2, rel=0.15)


def test_prediction_for_known_and_new_subjects():
    table, mix = jl.datasets.rhythms().data, pickle.loads(pickle.dumps(fit()))
    np.testing.assert_allclose(mix.predict(table), mix.fitted)
    new = pd.DataFrame({"id": [3, 3.5, None, 3], "time": [7.3, 0.3, 0.3, None]})
    level, amplitude, shift = mix.effects.loc[3]
    found = mix.predict(new)
    assert found[0] == pytest.approx(level + np.exp(amplitude) * mix.curve(0.3 - shift))
    np.testing.assert_allclose(found[1:3], mix.coef["level"] + mix.curve(0.3), atol=0.02)
    assert np.isnan(found[3])
    assert mix.predict(new.drop(columns="id"))[0] == pytest.approx(found[1])


def growth(seed=0):
    """Simulate a growth spurt that comes a year later in one sex, with 1 to 40 rows a child."""
    rng = np.random.default_rng(seed)
    child = np.repeat(np.arange(60), [1, 40, *rng.integers(5, 15, 58)])
    age, boy = rng.uniform(8, 18, len(child)), child % 2
    level, shift = rng.normal(0, [5, 0.7], (60, 2))[child].T
    height = rng.normal(level + 100 + 3 * age + 8 * np.tanh(age - 12.5 - boy - shift), 0.4)
    return pd.DataFrame({"id": child, "age": age, "sex": np.array(["f", "m"])[boy], ODD: height})


@cache
def grown():
    options = {"random": ["level", "shift"], "fixed": {"shift": "sex"}, "draws": 40}
    return jl.mixed_lasso(growth(), ODD, time="age", group="id", **options)


def test_a_covariate_shifts_a_growth_curve():
    mix, ages = grown(), np.linspace(9, 17, 801)
    estimate, error = mix.coef["shift:sex[T.m]"], mix.std_error["shift:sex[T.m]"]
    assert error == pytest.approx(0.7 * np.sqrt(4 / 60), rel=0.25)
    assert abs(estimate - 1) < 3 * error
    assert mix.table()["std_error"].iloc[0] == pytest.approx(error, rel=0.4)  # 40 draws: 11%
    assert ages[mix.curve(ages, 1).argmax()] == pytest.approx(13, abs=0.3)
    assert mix.curve(ages, 1).max() == pytest.approx(11, rel=0.1)
    assert mix.noise_variance == pytest.approx(0.16, rel=0.2)
    assert np.isnan(mix.curve(40))

    band = mix.band(9.0)  # before the spurt, the curve's error is that of the mean level
    assert mix.failed == 0
    assert (band["high"] - band["low"]).item() == pytest.approx(3.92 * 5 / np.sqrt(60), rel=0.45)
    assert mix.curve(9.0) == pytest.approx(119, abs=3 * 5 / np.sqrt(60))


def test_subjects_seen_at_different_ages_do_not_absorb_the_trend():
    def truth(age):
        return 100 + 3 * age + 15 / (1 + np.exp(13 - age))

    rng, child, ages = np.random.default_rng(0), np.repeat(np.arange(100), 4), np.arange(7, 18)
    entry, level, shift = np.array([rng.uniform(6, 16, 100), *rng.normal(size=(2, 100))])[:, child]
    age = entry + np.tile(np.linspace(0, 2, 4), 100)
    table = pd.DataFrame({"id": child, "time": age})
    table["y"] = rng.normal(6 * level + truth(age - shift), 0.5)
    mix = fit(table, period=None, random=["level", "shift"])
    np.testing.assert_allclose(mix.curve(ages), truth(ages), atol=3)  # the SE is about 0.9
    assert len(mix.atoms) < 25
    assert np.isnan(mix.curve(23))


@pytest.mark.filterwarnings("ignore:No atom")
def test_a_mistyped_time_is_noticed():
    table = jl.datasets.rhythms().data
    with pytest.warns(UserWarning, match="`time` is 850 in row 0|Most rows lie from 0.0") as caught:
        fit(table.assign(time=table.time.mask(table.index == 0, 850)), period=None, random="level")
    assert "mistyped time" in " ".join(str(warning.message) for warning in caught)


def test_plots_show_the_results_and_keep_names_as_text():
    mix = grown()
    for kind, derivative in {"curve": 0, "derivative": 1, "aligned": 0}.items():
        own = pyplot.subplots()[1]
        assert mix.plot(kind, ax=own) is own
        time, values = own.lines[0].get_data()
        np.testing.assert_array_equal(values, mix.curve(time, derivative))
    time, values = own.lines[1].get_data()
    assert np.std(values - mix.curve(time)) == pytest.approx(mix.residuals.std(ddof=0))
    np.testing.assert_array_equal(mix.plot("residuals").lines[0].get_ydata(), mix.residuals)
    line, points = mix.plot("subjects").lines[:2]
    assert np.abs(np.interp(points.get_xdata(), *line.get_data()) - points.get_ydata()).max() < 1.6
    assert mix.plot("trace")[-1].lines[0].get_ydata()[-1] ** 2 == pytest.approx(mix.noise_variance)
    assert mix.plot("coef").lines[0].get_xdata()[0] == mix.coef.iloc[0]
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()  # mathematics that did not parse would raise here
    pyplot.close("all")


def tabulated(dictionary, periodic):
    domain = Domain(np.linspace(0, 24, 513), np.linspace(3, 20, 50), periodic)
    return np.array([*dictionary.tabulate(domain).values()])


@pytest.mark.parametrize("periodic", [True, False])
def test_splines_sum_to_one(periodic):
    np.testing.assert_allclose(tabulated(jl.dictionaries.splines(7), periodic).sum(axis=0), 1)


@pytest.mark.parametrize("name", ["haar", "db4"])
def test_periodic_wavelets_are_orthogonal(name):
    atoms = tabulated(jl.dictionaries.wavelets(name, 4), True)[:, 1:]
    np.testing.assert_allclose(np.corrcoef(atoms), np.eye(15), atol=0.04)
    _, mother, _ = pywt.Wavelet(name).wavefun(level=10)
    assert np.abs(atoms[-1]).max() == pytest.approx(np.abs(mother).max(), rel=0.01)


def test_dictionaries_add():
    parts = jl.dictionaries
    joined = parts.fourier(1, 2) + parts.spikes(4, [0.1]) + parts.functions({"root": np.sqrt})
    hours, atoms = np.linspace(0, 24, 513), tabulated(joined, True)
    distance = np.minimum(np.abs(hours - 18), hours + 6) / 24
    expected = [-np.sin(2 * np.pi * hours / 24), np.exp(-distance / 0.1), np.sqrt(hours)]
    np.testing.assert_allclose(atoms[[1, 5, 6]], expected, atol=1e-12)
    with pytest.raises(ValueError, match="`log` must be finite from 0"):
        tabulated(parts.functions({"log": np.log}), False)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(id=t.index), {}, "Every subject in `id` has one row"),
        (lambda t: t.assign(id="a"), {}, "one subject"),
        (lambda t: t.assign(y=t.id), {}, "`y` never varies within"),
        (lambda t: t.assign(y=np.where(t.y > 1, "high", "low")), {}, "`y` holds labels"),
        (lambda t: t.assign(time=pd.to_datetime(t.time, unit="D")), {}, "`time` holds datetime"),
        (lambda t: t.assign(time=t.index % 30), {}, "only 1 time of the period"),
        (lambda t: t.assign(x=t.y), {"fixed": {"level": "x"}}, "`x` changes within a subject"),
        (lambda t: t.assign(x=1), {"fixed": {"level": "x"}}, "`x` is constant"),
        (lambda t: t, {"random": ["level", "phase"]}, "no parameter 'phase'"),
        (lambda t: t, {"random": []}, "1 to 10 parameters"),
        (lambda t: t, {"algorithm": "em"}, "Exact EM needs"),
        (lambda t: t, {"covariates": ["time"]}, "`covariates` does not apply"),
        (lambda t: t, {"penalty": 1, "threshold": 1}, "`threshold` does not apply"),
        (lambda t: t, {"period": -1}, "`period` is -1"),
        (lambda t: t, {"dictionary": "splines"}, "must be a Dictionary"),
        (lambda t: t, {"draws": 10**6}, "`draws`"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(ValueError, match=message):
        fit(change(jl.datasets.rhythms().data), **options)
