import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GroupKFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from jaxlasso import sklearn as ours

pytestmark = pytest.mark.slow

SHORT = {"chains": 2, "warmup": 50, "draws": 100}


@pytest.mark.filterwarnings("ignore:The chains have not mixed", "ignore:.*(separate|determine)")
@parametrize_with_checks(
    [
        ours.LassoRegressor(),
        ours.LassoClassifier(),
        ours.BayesianLassoRegressor(**SHORT),
        ours.BayesianLassoClassifier(**SHORT),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_regressor_is_a_drop_in_for_lasso_cv():
    x, y = load_diabetes(return_X_y=True, as_frame=True)
    x, y = x[:440], y[:440]  # scikit-learn weights unequal folds equally
    peer = LassoCV(tol=1e-12, max_iter=10**6).fit(x, y)
    fitted = ours.LassoRegressor(peer.alphas_, standardize=False).fit(x, y)
    assert fitted.penalty_ == peer.alpha_
    np.testing.assert_allclose(fitted.predict(x), peer.predict(x), atol=1e-6)
    assert "bmi" in fitted.result_.selected
    grouped = ours.LassoRegressor(cv=GroupKFold(3)).fit(x, y, groups=np.arange(440) // 20)
    assert "3-fold" in grouped.result_.summary()


ROWS = np.arange(120)
SPLITTERS = {
    "gaps": [(ROWS[abs(ROWS - test.mean()) > 21], test) for test in np.split(ROWS, 10)],
    "time series": TimeSeriesSplit(4, gap=3),
    "repeated folds": RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    "one split": ShuffleSplit(1, test_size=0.3, random_state=0),
    "repeated rows": [(np.r_[ROWS[:80], ROWS[:30]], ROWS[80:]), (ROWS[40:], ROWS[:40])],
}


@pytest.mark.parametrize("cv", SPLITTERS.values(), ids=SPLITTERS)
@pytest.mark.parametrize("columns", [6, 130], ids=["long", "wide"])
@pytest.mark.filterwarnings("ignore:.*still falling")
def test_any_splitter_is_honoured(cv, columns):
    rng, penalties = np.random.default_rng(0), np.geomspace(1, 0.1, 5)
    x = rng.normal(size=(120, columns))
    y = x[:, 0] + rng.normal(size=120)
    peer = LassoCV(alphas=penalties, cv=cv, tol=1e-10, max_iter=10**5).fit(x, y)
    fitted = ours.LassoRegressor(penalties, cv=cv, standardize=False).fit(x, y)
    errors = peer.mse_path_.reshape(5, -1).mean(axis=1)
    np.testing.assert_allclose(fitted.result_.cv["error"], errors, rtol=1e-3)
