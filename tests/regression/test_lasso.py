"""The lasso against scikit-learn, glmnet, its optimality conditions and closed forms."""

import pickle
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import ElasticNet, Lasso, LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit

import jaxlasso as jl
from benchmarks.baselines import r

ROWS, COLUMNS = 120, 12
FOLDS = np.arange(ROWS) % 5
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")


def simulate(seed=0, family="gaussian", rows=ROWS, columns=COLUMNS, correlation=0.3):
    rng = np.random.default_rng(seed)
    own, shared = rng.normal(size=(rows, columns)), rng.normal(size=(rows, 1))
    x = np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared
    y = x[:, :3] @ [1.5, -1, 0.5] + rng.logistic(size=rows)
    x = x * rng.uniform(0.5, 3, columns) + rng.normal(size=columns)
    return x, (y > 0) * 1.0 if family == "binomial" else 10 + 3 * y, rng.uniform(0.2, 2, rows)


def both(fit):
    return np.r_[fit.intercept, fit.coef]


def spread(x, weights):
    return np.sqrt(np.cov(x.T, aweights=weights, ddof=0).diagonal())


def scikit_learn(x, y, weights, penalty, family="gaussian", l1_ratio=1.0):
    if family == "gaussian":
        peer = ElasticNet(penalty, l1_ratio=l1_ratio, tol=1e-15, max_iter=10**6)
    else:
        options = {"solver": "saga", "tol": 1e-12, "max_iter": 10**6, "random_state": 0}
        peer = LogisticRegression(alpha=penalty * weights.sum(), l1_ratio=l1_ratio, **options)
    centre = x.mean(axis=0)
    slopes = peer.fit(x - centre, y, sample_weight=weights).coef_.ravel()
    return np.r_[peer.intercept_ - centre @ slopes, slopes]


def real_table(outside, name, family):
    table = pd.read_csv(f"{outside.FOLDER}/{name}.csv")
    x, y = table.drop(columns="y").to_numpy(), table["y"].to_numpy()
    y = (y > np.median(y)) * 1.0 if family == "binomial" else y
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    centred = weights * (y - np.average(y, weights=weights))
    return x, y, weights, np.abs(centred @ x / spread(x, weights)).max() / weights.sum()


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
@pytest.mark.parametrize("standardize", [True, False])
def test_fixed_penalty_matches_scikit_learn(family, l1_ratio, standardize):
    x, y, weights = simulate(family=family)
    options = {"l1_ratio": l1_ratio, "standardize": standardize, "weights": weights}
    fit = jl.lasso(x, y, family=family, penalty=0.04, **options)
    scale = np.r_[1, spread(x, weights) if standardize else np.ones(COLUMNS)]
    expected = scikit_learn(x / scale[1:], y, weights, 0.04, family, l1_ratio) / scale
    np.testing.assert_allclose(both(fit), expected, atol=1e-7)
    assert fit.selected == [f"x{j}" for j in np.flatnonzero(expected[1:])]


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("name", ["diabetes_x2", "eyedata"])
@pytest.mark.parametrize("peer", ["scikit-learn", pytest.param("glmnet", marks=needs_r)])
@pytest.mark.filterwarnings("ignore:.* in row 79")  # one of eyedata's rats is far out
@pytest.mark.slow
def test_real_tables_match_the_peers(outside, name, family, peer):
    x, y, weights, top = real_table(outside, name, family)
    scale = np.r_[1, spread(x, weights)]
    slow = (peer, name, family) == ("scikit-learn", "eyedata", "binomial")  # 40 s at the weaker one
    for penalty in top * np.array([0.3] if slow else [0.3, 0.05]):
        if peer == "glmnet":
            found = r.glmnet(x, y, [penalty], family, weights=weights, threshold=1e-24)
            expected = found["coef"][0]
        else:
            expected = scikit_learn(x / scale[1:], y, weights, penalty, family) / scale
        fit = jl.lasso(x, y, family=family, penalty=penalty, weights=weights)
        np.testing.assert_allclose(both(fit), expected, atol=1e-6, rtol=0)


def test_cross_validation_matches_scikit_learn():
    x, y, weights = simulate()
    fit = jl.lasso(x, y, folds=FOLDS, weights=weights, standardize=False, tolerance=1e-11)
    peer = LassoCV(eps=1e-4, cv=PredefinedSplit(FOLDS), tol=1e-13, max_iter=10**5)
    peer.fit(x, y, sample_weight=weights)
    np.testing.assert_allclose(fit.cv["penalty"], peer.alphas_, rtol=1e-7)
    expected = np.average(peer.mse_path_, axis=1, weights=np.bincount(FOLDS, weights))
    np.testing.assert_allclose(fit.cv["error"], expected, rtol=1e-7)
    assert not fit.path.iloc[0].any()
    assert fit.path.iloc[1].any()


@needs_r
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_cross_validation_and_both_rules_match_glmnet(family):
    x, y, weights = simulate(family=family)
    options = {"family": family, "weights": weights, "folds": 1 + FOLDS}
    fit, sparse = (jl.lasso(x, y, rule=rule, tolerance=1e-11, **options) for rule in ("min", "1se"))
    peer = r.glmnet(x, y, fit.path.index, threshold=1e-22, **options)
    np.testing.assert_allclose(np.c_[fit.path_intercept, fit.path], peer["coef"], atol=1e-6)
    np.testing.assert_allclose(
        fit.cv[["error", "std_error"]].T, [peer["error"], peer["std_error"]], rtol=1e-6
    )
    best = peer["error"].argmin()
    within = peer["error"] <= peer["error"][best] + peer["std_error"][best]
    assert (fit.penalty, sparse.penalty) == (fit.path.index[best], fit.path.index[within].max())


def kkt_violation(x, y, weights, family, penalty, coef, sizes):
    """For unstandardised columns; a term of k columns has the bound ``penalty √k``."""
    predictor = coef[0] + x @ coef[1:]
    residual = weights * ((expit(predictor) if family == "binomial" else predictor) - y)
    gradient, edges = residual @ x / weights.sum(), np.cumsum(sizes)[:-1]
    worst = abs(residual.sum() / weights.sum())
    for g, b in zip(np.split(gradient, edges), np.split(coef[1:], edges), strict=True):
        bound, norm = penalty * np.sqrt(len(b)), np.linalg.norm
        worst = max(worst, norm(g + bound * b / norm(b)) if b.any() else norm(g) - bound)
    return worst


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("columns", [COLUMNS, 500])
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32), correlation=st.sampled_from([0, 0.6, 0.99]))
@pytest.mark.slow
@pytest.mark.optimised
def test_whole_paths_meet_their_kkt_conditions(family, columns, seed, correlation):
    x, y, weights = simulate(seed, family, ROWS if columns < ROWS else 40, columns, correlation)
    options = {"family": family, "weights": weights, "standardize": False, "tolerance": 1e-7}
    fit = jl.lasso(x, y, folds=2, **options)
    path = np.c_[fit.path_intercept, fit.path]
    for penalty, coef in zip(fit.path.index[::9], path[::9], strict=True):
        assert kkt_violation(x, y, weights, family, penalty, coef, [1] * columns) < 1e-5
    assert kkt_violation(x, y, weights, family, fit.penalty, both(fit), [1] * columns) < 1e-9


@pytest.mark.parametrize(
    ("family", "shape"), [("binomial", (40_000, 15)), ("gaussian", (200, 2700))]
)
@pytest.mark.slow
@pytest.mark.optimised
def test_a_large_path_in_single_precision_meets_its_tolerance(family, shape):
    x, y, _ = simulate(0, family, *shape)
    x, y, ones = stats.zscore(x), y / y.std() if family == "gaussian" else y, np.ones(len(y))
    fit = jl.lasso(x, y, family=family, penalty=0.02, tolerance=1e-6)
    violation = partial(kkt_violation, x, y, ones, family, sizes=[1] * shape[1])
    path = zip(fit.path.index, np.c_[fit.path_intercept, fit.path], strict=True)
    assert max(violation(penalty, coef) for penalty, coef in path) < 1.2e-6
    assert violation(fit.penalty, both(fit)) < 1e-9


def test_factors_on_working_sets_meet_their_kkt_conditions():
    rng = np.random.default_rng(0)
    codes = rng.permuted(np.tile(np.arange(60)[:, None] % 4, 150), axis=0)
    table = pd.DataFrame(codes).astype("category").assign(number=rng.normal(size=60))
    y = rng.normal(2 * (codes[:, 149] == 2) - (codes[:, 70] == 1) + table["number"])
    fit = jl.lasso(table, y, penalty=0.03, standardize=False)
    x = np.c_[np.eye(4)[codes][..., 1:].reshape(60, -1), table["number"]]
    sizes = [3] * 150 + [1]
    assert kkt_violation(x, y, np.ones(60), "gaussian", 0.03, both(fit), sizes) < 1e-9
    assert {"149", "number"} < set(fit.selected)


def test_a_full_working_set_grows():
    x, y, weights = simulate(rows=40, columns=500)
    fit = jl.lasso(x, y, penalty=2.0, l1_ratio=0.005, standardize=False, weights=weights)
    assert len(fit.selected) > 384
    np.testing.assert_allclose(
        both(fit), scikit_learn(x, y, weights, 2.0, l1_ratio=0.005), atol=1e-7
    )


def test_no_penalty_is_least_squares_and_no_l1_share_is_ridge():
    x, y, _ = simulate()
    design = np.c_[np.ones(ROWS), x]
    coef, squares = np.linalg.lstsq(design, y)[:2]
    fit = jl.lasso(x, y, penalty=0)
    np.testing.assert_allclose(both(fit), coef, atol=1e-9)
    covariance = squares / (ROWS - COLUMNS - 1) * np.linalg.inv(design.T @ design)
    np.testing.assert_allclose(fit.std_error, np.sqrt(covariance.diagonal()[1:]))
    ridge = jl.lasso(x, y, penalty=0.5, l1_ratio=0, standardize=False)
    np.testing.assert_allclose(ridge.coef, Ridge(0.5 * ROWS).fit(x, y).coef_, atol=1e-9)


def test_a_forced_term_is_partialled_out():
    x, y, _ = simulate()
    fit = jl.lasso(x, y, penalty=0.8, force="x7", standardize=False)
    free = np.c_[np.ones(ROWS), x[:, 7]]
    others, rest = (v - free @ np.linalg.lstsq(free, v)[0] for v in (np.delete(x, 7, axis=1), y))
    np.testing.assert_allclose(
        fit.coef.drop("x7"), Lasso(0.8, tol=1e-14).fit(others, rest).coef_, atol=1e-8
    )
    assert "x7" in fit.selected
    assert list(jl.lasso(x, y, force="x7").path.iloc[0].loc[lambda c: c != 0].index) == ["x7"]


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_the_bound_recovers_the_penalised_fit(family):
    x, y, _ = simulate(family=family)
    penalised = jl.lasso(x, y, family=family, penalty=0.03)
    bounded = jl.lasso(x, y, family=family, bound=penalised.coef.abs() @ x.std(axis=0))
    assert bounded.penalty == pytest.approx(0.03, rel=1e-7)
    np.testing.assert_allclose(both(bounded), both(penalised), atol=1e-8)
    slack, free = (jl.lasso(x, y, family=family, **o) for o in ({"bound": 1e3}, {"penalty": 0}))
    np.testing.assert_allclose(both(slack), both(free), atol=1e-6)
    assert jl.lasso(x, y, family=family, bound=0).selected == []


def adaptive_by_hand(x, y, penalty, gamma, ridge=0.0):
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    stretch = np.abs(Ridge(ridge).fit(z, y).coef_) ** gamma
    peer = Lasso(penalty, tol=1e-14, max_iter=10**6).fit(z * stretch, y)
    slopes = peer.coef_ * stretch / x.std(axis=0)
    return np.r_[peer.intercept_ - x.mean(axis=0) @ slopes, slopes]


@pytest.mark.parametrize(("pilot", "ridge"), [("auto", 0), ("ridge", COLUMNS)])
def test_the_adaptive_lasso_is_a_lasso_on_stretched_columns(pilot, ridge):
    x, y, _ = simulate()
    fit = jl.lasso(x, y, adaptive=True, penalty=0.3, gamma=2, pilot=pilot)
    np.testing.assert_allclose(both(fit), adaptive_by_hand(x, y, 0.3, 2, ridge), atol=1e-7)


def test_each_fold_refits_the_pilot_and_gamma_is_chosen_with_the_penalty():
    x, y, _ = simulate()
    fit = jl.lasso(x, y, adaptive=True, folds=FOLDS, tolerance=1e-11)
    for gamma, penalty, error in fit.cv[["gamma", "penalty", "error"]].to_numpy()[30::70]:
        residuals = []
        for fold in range(5):
            coef = adaptive_by_hand(x[fold != FOLDS], y[fold != FOLDS], penalty, gamma)
            residuals.extend((y - coef[0] - x @ coef[1:])[fold == FOLDS])
        assert error == pytest.approx(np.mean(np.square(residuals)), rel=1e-6)
    assert [fit.gamma, fit.penalty] == list(
        fit.cv.loc[fit.cv["error"].idxmin(), ["gamma", "penalty"]]
    )


@pytest.mark.parametrize("adaptive", [False, True])
def test_sandwich_follows_the_thesis_and_skips_dropped_columns(adaptive):
    x, y, _ = simulate()
    fit = jl.lasso(x, y, penalty=0.7, adaptive=adaptive, standardize=False)
    x, y, kept = x - x.mean(axis=0), y - y.mean(), fit.coef.to_numpy() != 0
    pilot, squares = np.linalg.lstsq(x, y)[:2]
    slope = ROWS * 0.7 / np.abs(fit.coef.to_numpy() * (pilot if adaptive else 1))[kept]
    gram = x[:, kept].T @ x[:, kept]
    bread = np.linalg.inv(gram + np.diag(slope))
    expected = np.sqrt(squares / (ROWS - COLUMNS - 1) * (bread @ gram @ bread).diagonal())
    np.testing.assert_allclose(fit.std_error[kept], expected, rtol=1e-7)
    assert 0 < fit.std_error.isna().sum() == (~kept).sum()
    assert "conditional on the selection" in fit.summary()


@pytest.mark.parametrize("adaptive", [False, True])
def test_bootstrap_matches_resampling_by_hand(adaptive):
    x, y, _ = simulate()
    fit = jl.lasso(x, y, penalty=0.3, adaptive=adaptive, standardize=False, draws=4000)
    by_hand = []
    for rows in np.random.default_rng(1).integers(ROWS, size=(600, ROWS)):
        pilot = np.linalg.lstsq(np.c_[x[rows], np.ones(ROWS)], y[rows])[0][:-1]
        stretch = np.abs(pilot) if adaptive else 1
        by_hand.append(Lasso(0.3).fit(x[rows] * stretch, y[rows]).coef_ * stretch)
    by_hand, noise = np.array(by_hand), 4 * np.sqrt(1 / 600 + 1 / 4000)
    assert (np.abs(fit.inclusion - (by_hand != 0).mean(axis=0)) < noise / 2).all()
    for power in (1, 2):
        ours, theirs = fit.draws**power, by_hand**power
        assert (np.abs(ours.mean() - theirs.mean(axis=0)) <= noise * ours.std()).all()
    pd.testing.assert_series_equal(fit.bootstrap_std_error, fit.draws.std(), check_names=False)


def test_a_wide_logistic_bootstrap_counts_resamples_that_lose_a_class():
    x, _, _ = simulate(rows=40, columns=500)
    with pytest.warns(UserWarning, match="replicates failed: they lost a class"):
        fit = jl.lasso(x, np.arange(40) < 2, family="binomial", penalty=0.05, draws=200)
    expected = 200 * 0.95**40
    assert abs(fit.failed - expected) < 4 * np.sqrt(expected)
    assert len(fit.draws) == 200 - fit.failed


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_units_and_the_scale_of_weights_change_nothing(family):
    x, y, weights = simulate(family=family)
    fit = jl.lasso(x, y, family=family, weights=weights)
    unit, origin = (1e3, 1e6) if family == "gaussian" else (1, 0)
    scale = np.geomspace(1e-6, 1e6, COLUMNS)
    other = jl.lasso(x * scale + 5, y * unit + origin, family=family, weights=weights * 1e9)
    np.testing.assert_allclose(other.coef * scale / unit, fit.coef, atol=1e-7)
    np.testing.assert_allclose(other.std_error * scale / unit, fit.std_error, rtol=1e-6)


def test_results_pickle_and_predict():
    x, y, _ = simulate(family="binomial")
    fit = pickle.loads(pickle.dumps(jl.lasso(x, y, family="binomial")))
    np.testing.assert_allclose(fit.predict(x), expit(fit.intercept + x @ fit.coef))
    assert fit.predict(x).mean() == pytest.approx(y.mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": -1}, "`penalty` is -1"),
        ({"penalty": "aic"}, "`penalty` is 'aic'"),
        ({"penalty": []}, "lists 0 values"),
        ({"penalty": 1, "bound": 1}, "`bound` replaces"),
        ({"penalty": 1, "rule": "1se"}, "`rule` is for cross"),
        ({"penalty": 1, "adaptive": True, "gamma": [1, 2]}, "list of `gamma`"),
        ({"gamma": 1}, "needs `adaptive=True`"),
        ({"l1_ratio": 2}, "up to 1"),
        ({"folds": ROWS + 1}, f"from 2 to {ROWS}"),
        ({"folds": np.zeros(ROWS)}, "has 1 label"),
        ({"weights": -np.ones(ROWS)}, "not negative"),
        ({"weights": np.zeros(ROWS)}, "zero in every row"),
        ({"family": "binomial"}, f"has {ROWS} classes"),
        ({"force": "age"}, "`force` names `age`"),
        ({"draws": 1}, "`draws` is 1"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        jl.lasso(*simulate()[:2], **options)


def test_separated_classes_give_a_finite_fit_or_an_error():
    x, _, _ = simulate()
    y = x[:, 0] > np.median(x[:, 0])
    assert (jl.lasso(x, y, family="binomial", penalty=0.01).predict(x).round() == y).mean() > 0.97
    for options in ({"penalty": 0}, {"force": "x0"}):
        with pytest.raises(ValueError, match="`x0`, alone or with other terms, separates"):
            jl.lasso(x, y, family="binomial", **options)


@pytest.mark.filterwarnings("ignore:`x0` is 60 in row 0")
def test_a_rare_level_with_no_events_cannot_go_unpenalised():
    x, y, _ = simulate(family="binomial")
    x[:, 5] = (y == 0) & (np.arange(ROWS) < 12)
    x[0, 0], y[0] = 60, 1  # an outlier on the right side separates nothing
    x[0, 5] = 0
    for options in (
        {"penalty": [0, 1]},
        {"force": "x5"},
        {"adaptive": True, "pilot": "least_squares"},
    ):
        with pytest.raises(ValueError, match="`x5`, alone or with other terms, separates"):
            jl.lasso(x, y, family="binomial", **options)
    assert "x0" in jl.lasso(x, y, family="binomial", force="x0").selected


def test_collinear_or_too_many_columns_cannot_go_unpenalised():
    x, y, _ = simulate()
    x[:, 2] = x[:, 0] + x[:, 1]
    for options in ({"penalty": 0}, {"force": ["x0", "x1", "x2"]}):
        with pytest.raises(ValueError, match=r"Other unpenalised terms determine `x[012]`"):
            jl.lasso(x, y, **options)
    with pytest.raises(ValueError, match="10 rows cannot determine 12"):
        jl.lasso(x[:10], y[:10], penalty=[0])


def test_a_resample_without_a_forced_level_fails():
    x, y, _ = simulate()
    x[:, 5] = np.arange(ROWS) == 0
    with pytest.warns(UserWarning, match="forced term's rare level"):
        fit = jl.lasso(x, y, penalty=0.3, force="x5", draws=1000)
    assert fit.failed == pytest.approx(1000 / np.e, abs=4 * np.sqrt(1000 * 0.37 * 0.63))


@pytest.mark.parametrize(
    ("stretch", "boost", "unit", "options"),
    [
        (1, 0, 1e5, {"l1_ratio": 0}),
        (1, 0, 1e5, {"l1_ratio": 0.5}),
        (1e6, 0, 1, {"standardize": False}),
        (1, 3e3, 1, {"adaptive": True}),
        (1, 1e6, 1, {}),
    ],
)
def test_the_path_reaches_a_good_fit_whatever_the_scales(stretch, boost, unit, options):
    x, y, _ = simulate()
    y = unit * (y + boost * x[:, 3])
    x[:, 7] *= stretch
    least_squares = jl.lasso(x, y, penalty=[0], folds=FOLDS).cv["error"].item()
    assert jl.lasso(x, y, folds=FOLDS, **options).cv["error"].min() < 1.02 * least_squares


def test_a_list_of_penalties_that_ends_too_soon_warns():
    with pytest.warns(UserWarning, match="still falling"):
        jl.lasso(*simulate()[:2], penalty=[2, 4])
