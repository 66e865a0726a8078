"""Mixed models whose likelihood has a closed form, and published fits."""

from functools import cache

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import jaxlasso as jl
from jaxlasso.methods.mixed.panel import Panel


def table():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(40), [1, 25, *rng.integers(3, 9, 38)])
    data = pd.DataFrame(rng.normal(size=(len(subject), 60))).rename(columns="x{}".format)
    level, slope, dose = rng.normal(size=(40, 3))[subject].T
    data = data.assign(id=subject, dose=5 + dose, time=rng.random(len(subject)))
    wave = np.cos(2 * np.pi * data.time)
    return data.assign(y=rng.normal(level + dose + (2 + slope) * data.x0 + data.x1 + wave, 0.5))


@cache
def peer(formula, slopes="~x0"):
    model = smf.mixedlm(formula, table(), groups="id", re_formula=slopes)
    return model.fit(reml=False, gtol=1e-8, method="bfgs")


def line(phi, x):
    return phi["level"] + phi["slope"] * x["x0"] + phi["other"] * x["x1"]


def line_with_dose(phi, x):
    return line(phi, x) + phi["dose"] * x["dose"]


LINE = {
    "model": jl.Model(a=line, start={"other": 0, "level": 0, "slope": 0}),
    "random": ["level", "slope"],
    "fixed": {"level": ["dose"]},
}
# The levels can mimic the dose, which plain EM would take thousands of iterations to undo.
SAMPLED = {
    "model": jl.Model(a=line_with_dose, start={"level": 0, "slope": 0, "dose": 0, "other": 0}),
    "random": ["level", "slope"],
    "algorithm": "saem",
}
LINEAR = {"covariates": ["dose", "x0", "x1"], "random": ["level", "x0"], "penalty": 0}


@pytest.mark.parametrize(("options", "accuracy"), [(LINEAR, 1e-4), (LINE, 1e-3), (SAMPLED, 0.15)])
@pytest.mark.slow
def test_each_algorithm_finds_the_maximum_likelihood(options, accuracy):
    mix, expected = jl.mixed_lasso(table(), "y", group="id", **options), peer("y ~ dose + x0 + x1")
    assert mix.log_likelihood == pytest.approx(expected.llf, abs=accuracy)
    order = [0, 2, 1, 3] if options is SAMPLED else [0, 1, 2, 3]
    coef, errors = expected.fe_params.to_numpy()[order], expected.bse_fe.to_numpy()[order]
    assert (abs(mix.coef - coef) < min(10 * accuracy, 0.2) * errors).all()
    np.testing.assert_allclose(mix.std_error, errors, rtol=0.05)  # theirs are the observed ones
    np.testing.assert_allclose(mix.covariance, expected.cov_re, atol=accuracy)
    np.testing.assert_allclose(mix.fitted, expected.fittedvalues, atol=2 * accuracy)
    np.testing.assert_allclose(mix.predict(table()), mix.fitted)
    typical = mix.predict(table().assign(id="new"))
    np.testing.assert_allclose(typical, expected.predict(table()), atol=2 * accuracy)


@pytest.mark.slow
def test_a_curve_with_a_random_level_is_a_linear_mixed_model():
    options = {"time": "time", "group": "id", "period": 1, "random": "level"}
    options |= {"dictionary": jl.dictionaries.fourier(1, 2)}
    mix = jl.mixed_lasso(table(), "y", penalty=0, **options)
    expected = peer("y ~ np.cos(2 * np.pi * time) + I(-np.sin(2 * np.pi * time))", "~1")
    assert "exact EM" in mix.method
    assert mix.log_likelihood == pytest.approx(expected.llf, abs=1e-3)
    np.testing.assert_allclose([*mix.coef, *mix.atoms], expected.fe_params, atol=1e-3)

    by_em, in_turn = (
        jl.mixed_lasso(table(), "y", penalty=5, algorithm=name, **options)
        for name in ("em", "alternate")
    )
    assert abs(by_em.atoms.iloc[0]) < 0.9 * abs(mix.atoms.iloc[0])
    np.testing.assert_allclose(by_em.fitted, in_turn.fitted, atol=1e-3)  # 1% of an SE


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
@pytest.mark.slow
def test_a_penalised_fit_meets_its_optimality_conditions(covariance):
    data, penalty = table(), 25
    options = {"random": ["level", "x0"], "covariance": covariance, "standardize": False}
    mix = jl.mixed_lasso(data, "y", group="id", penalty=penalty, **options)
    x = data.assign(level=1)[mix.coef.index].to_numpy()
    same = np.equal.outer(data.id.to_numpy(), data.id.to_numpy())

    def marginal(between, noise):
        return same * (x[:, :2] @ between @ x[:, :2].T) + noise * np.eye(len(x))

    def log_likelihood(*variances):
        return stats.multivariate_normal(x @ mix.coef, marginal(*variances)).logpdf(data.y)

    between, noise = mix.covariance.to_numpy(), mix.noise_variance
    assert mix.log_likelihood == pytest.approx(log_likelihood(between, noise))
    for change in (0.99, 1.01):
        assert log_likelihood(between * change, noise) < mix.log_likelihood
        assert log_likelihood(between, noise * change) < mix.log_likelihood
    assert (between[0, 1] == 0) == (covariance == "diagonal")
    score = x.T @ np.linalg.solve(marginal(between, noise), data.y - x @ mix.coef)
    bound, kept = penalty * (np.arange(len(score)) > 1), (mix.coef != 0).to_numpy()
    np.testing.assert_allclose(score[kept], (bound * np.sign(mix.coef))[kept], atol=0.01)
    assert 0 < (~kept).sum() == (abs(score[~kept]) < penalty).sum()


def test_the_default_selects_within_and_between_subjects():
    mix = jl.mixed_lasso(table(), "y", group="id", random=["level", "x0"], draws=100)
    assert {"x0", "x1", "dose"} <= set(mix.selected)
    assert len(mix.selected) <= 6  # each of 59 null terms enters with probability 0.004
    assert mix.failed == 0
    assert mix.table()["std_error"]["x0"] == pytest.approx(mix.std_error["x0"], rel=0.3)


def test_slopes_that_leave_no_room_for_noise_are_refused():
    with pytest.raises(ValueError, match="cannot tell the noise from 2 random effects"):
        jl.mixed_lasso(table().groupby("id").head(2), "y", group="id", **LINEAR)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=12))
@settings(max_examples=30)
def test_packing_loses_no_row(counts):
    subject = np.repeat(np.arange(len(counts)), counts)
    panel = Panel.pack({"subject": subject}, np.arange(len(subject)), subject)
    np.testing.assert_array_equal(panel.unpack(panel.outcome), np.arange(len(subject)))
    # A spare subject copies the first.
    assert (panel.columns["subject"] == np.where(panel.real[panel.owner], panel.owner, 0)).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"a": lambda phi, x: phi["q"]}, "parameter 'q'"),
        ({"a": lambda phi, x: phi["p"] * x["age"]}, "no column `age`"),
        ({"a": lambda phi, x: phi["p"] * x["y"]}, "`y` is the outcome"),
        ({"a": lambda phi, x: x.x0}, "index as in"),
        ({"a": lambda phi, x: np.exp(phi["p"])}, "jax.numpy"),
        ({"a": lambda phi, x: jnp.log(phi["p"]) * x["x0"]}, "undefined at `start`"),
        ({"b": lambda phi, x: phi["p"]}, "needs `centred`"),
        ({"b": lambda phi, x: phi["p"], "centred": ["p"]}, "needs an argument"),
    ],
)
def test_faulty_models_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        jl.mixed_lasso(table(), "y", group="id", model=jl.Model(start={"p": 0}, **arguments))


def test_theophylline(outside):
    (data, options), answer = outside.theophylline(), outside.mixed_answers()["theoph_exact_ml"]
    mix, errors = jl.mixed_lasso(data, **options), np.array(answer["se"])
    assert mix.log_likelihood == pytest.approx(answer["loglik"], abs=0.05)
    found = [*mix.coef, *np.diagonal(mix.covariance), mix.noise_variance]
    assert (abs(np.subtract(found, answer["estimate"])) < 0.2 * errors).all()
    np.testing.assert_allclose(mix.std_error, errors[:3], rtol=0.05)


@pytest.mark.parametrize(("algorithm", "accuracy"), [("em", 1e-5), ("saem", 0.15)])
@pytest.mark.slow
def test_orange(outside, algorithm, accuracy):
    def logistic(phi, x):
        return phi["A"] / (1 + jnp.exp((phi["xmid"] - x["age"]) / phi["scal"]))

    model = jl.Model(a=logistic, start={"A": 150, "xmid": 650, "scal": 250})
    options = {"group": "id", "model": model, "random": "A", "algorithm": algorithm}
    mix = jl.mixed_lasso(outside.read("orange"), "circumference", **options)
    answer = outside.mixed_answers()["orange_exact_ml"]
    assert mix.log_likelihood == pytest.approx(answer["loglik"], abs=accuracy)
    np.testing.assert_allclose(mix.std_error, answer["se"][:3], rtol=0.05)


def test_sleepstudy(outside):
    answer = outside.mixed_answers()["sleepstudy_lme4"]
    mix = jl.mixed_lasso(
        outside.read("sleepstudy"), "reaction", group="id", random=["level", "days"]
    )
    assert mix.log_likelihood == pytest.approx(answer["loglik"], abs=1e-6)
    np.testing.assert_allclose(mix.std_error, answer["se"], rtol=1e-4)
    np.testing.assert_allclose(mix.covariance, answer["Gamma"], rtol=1e-3)


@pytest.mark.parametrize("name", ["classroom", "synthetic_lmm_p300"])
@pytest.mark.slow
def test_lmmlasso(outside, name):
    answer = outside.mixed_answers()[f"{name.split('_')[0]}_lmmlasso"]
    options = {"penalty": answer["lambda"], "standardize": False}
    mix = jl.mixed_lasso(outside.read(name), "y", group="id", **options)
    objective = answer["lambda"] * mix.coef[1:].abs().sum() - mix.log_likelihood
    assert objective == pytest.approx(answer["objective"], abs=1e-5)
    assert ["int", *mix.selected] == list(answer["beta_nonzero"])


@pytest.mark.parametrize("kind", ["normal", "depression"])
@pytest.mark.slow
def test_cortisol(outside, kind):
    answer = outside.mixed_answers()[f"cortisol_snm_{kind}"]
    data = outside.read("cortisol").query("type == @kind")
    mix = jl.mixed_lasso(data, "conc", time="time", group="id", period=1)
    shifted = mix.curve(np.add.outer(np.arange(200) / 200, answer["u"]))
    assert np.corrcoef(answer["f"], shifted)[0, 1:].max() >= 0.97
    assert mix.noise_variance == pytest.approx(answer["sigma2"], rel=0.1)


@pytest.mark.slow
def test_cushings_flat_signal_is_named_whatever_the_seed(outside):
    data = outside.read("cortisol").query("type == 'cushing'")
    for seed in range(8):
        with pytest.warns(UserWarning, match="curve is (flat|faint)|do not identify|still moving"):
            mix = jl.mixed_lasso(data, "conc", time="time", group="id", period=1, seed=seed)
        assert "curve is" in mix.notes[0]


@pytest.mark.slow
def test_berkeley(outside):
    girls = outside.read("berkeley_heights").query("sex == 2 and 8 <= age <= 18")
    random, ages = ["level", "shift", "stretch"], np.linspace(8, 18, 1001)
    mix = jl.mixed_lasso(girls, "height", time="age", group="id", random=random)
    assert 0.16 <= mix.noise_variance <= 0.19
    assert 11.5 <= ages[mix.curve(ages, 1).argmax()] <= 11.9
    sitar = outside.mixed_answers()["berkeley_sitar"]["mean_curve_age_8_to_18"]
    np.testing.assert_allclose(mix.curve(ages[::100]), sitar, atol=0.2)


def test_no_covariates_give_the_analysis_of_variance():
    rng, subjects, visits = np.random.default_rng(0), 30, 4
    y = rng.normal(5, 2, (subjects, 1)) + rng.normal(size=(subjects, visits))
    table = pd.DataFrame({"id": np.arange(subjects).repeat(visits), "y": y.ravel()})
    within = y.var(axis=1, ddof=1).mean()
    for covariates in (None, [], "1"):
        mix = jl.mixed_lasso(table, "y", group="id", covariates=covariates)
        assert mix.coef["level"] == pytest.approx(y.mean())
        assert mix.noise_variance == pytest.approx(within, rel=1e-4)
        between = y.mean(axis=1).var() - within / visits
        assert mix.covariance.to_numpy().item() == pytest.approx(between, rel=1e-4)
    np.testing.assert_allclose(mix.predict(table), mix.fitted)
    assert "level" in mix.summary()


def test_a_row_with_no_automatic_derivative_still_counts():
    def emax(phi, x):  # its derivatives at dose 0 are NaN
        return phi["base"] + phi["top"] / (1 + (phi["half"] / x["dose"]) ** 1.5)

    def rearranged(phi, x):
        return phi["base"] + phi["top"] * x["dose"] ** 1.5 / (x["dose"] ** 1.5 + phi["half"] ** 1.5)

    rng, dose = np.random.default_rng(0), np.tile([0.0, 30, 90, 270], 25)
    truth = {"base": rng.normal(8, 2, 25).repeat(4), "top": 30.0, "half": 60.0}
    y = rng.normal(rearranged(truth, {"dose": dose}))
    table = pd.DataFrame({"id": np.arange(25).repeat(4), "dose": dose, "y": y})
    start = {"base": 5.0, "top": 20.0, "half": 40.0}
    fits = [
        jl.mixed_lasso(table, "y", group="id", model=jl.Model(a=a, start=start), random=["base"])
        for a in (emax, rearranged)
    ]
    np.testing.assert_allclose(fits[0].coef, fits[1].coef, rtol=1e-4)
    np.testing.assert_allclose(fits[0].std_error, fits[1].std_error, rtol=1e-3)


def test_a_models_own_column_is_checked_for_codes():
    def fit(column):
        line = jl.Model(a=lambda phi, x: phi["level"] + x[column] / 100, start={"level": 0.0})
        return jl.mixed_lasso(table, "y", group="id", model=line)

    rng, dose = np.random.default_rng(0), np.r_[999, np.tile([1.0, 2, 3], 13)]
    table = pd.DataFrame({"id": np.arange(40) // 4, "dose": dose, "y": rng.normal(dose / 100)})
    table["y"] += table["id"]
    with pytest.raises(ValueError, match="`dose` holds 999"):
        fit("dose")
    assert fit("I(dose)").predict(table)[0] == pytest.approx(10, abs=2)
