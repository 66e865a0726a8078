import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GroupKFold, ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from jaxlasso import sklearn as ours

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
    with pytest.raises(ValueError, match="exactly once"):
        ours.LassoRegressor(cv=ShuffleSplit(random_state=0)).fit(x, y)
