"""The regressions as scikit-learn estimators. They need ``pip install ".[sklearn]"``.

Their parameters are those of :func:`jaxlasso.lasso` and :func:`jaxlasso.bayesian_lasso`, but that
``cv`` replaces the first's ``folds``, and ``random_state`` the second's ``seed``. A fitted one has
``coef_``, ``intercept_``, and the whole ``result_``.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxlasso.api.regression.bayesian_lasso import bayesian_lasso
from jaxlasso.api.regression.lasso import lasso
from jaxlasso.arrays import Floats


class _Adapter(BaseEstimator):
    def _validated(self, X: Any, y: Any) -> tuple[Any, Floats, Any]:
        """Check the data as scikit-learn does; also return the family."""
        binary = is_classifier(self)
        x, y = validate_data(self, X, y, dtype=float, y_numeric=not binary, ensure_min_samples=2)
        if hasattr(self, "feature_names_in_"):
            x = pd.DataFrame(x, columns=self.feature_names_in_, copy=False)
        if not binary:
            return x, y.astype(float), "gaussian"
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise ValueError("Only binary classification is supported. Merge or drop classes.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        return x, codes.astype(float), "binomial"

    def _keep(self, result: Any) -> Self:
        self.result_ = result
        self.coef_, self.intercept_ = result.coef.to_numpy(copy=True), result.intercept
        if is_classifier(self):
            self.coef_, self.intercept_ = self.coef_[None], np.array([self.intercept_])
        return self

    def _mean(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.result_.predict(validate_data(self, X, reset=False)).to_numpy(copy=True)


class _Regressor(RegressorMixin, _Adapter):
    def predict(self, X: Any) -> Floats:
        """Predict each row's mean."""
        return self._mean(X)


class _Classifier(ClassifierMixin, _Adapter):
    def predict_proba(self, X: Any) -> Floats:
        """Predict each row's probability of each class."""
        second = self._mean(X)
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's likelier class."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class _Lasso(_Adapter):
    def __init__(
        self,
        penalty: Any = "cv",
        *,
        l1_ratio: float = 1.0,
        adaptive: bool = False,
        gamma: Any = None,
        cv: Any = 5,
        rule: str = "min",
        standardize: bool = True,
    ) -> None:
        self.penalty, self.l1_ratio, self.adaptive, self.gamma = penalty, l1_ratio, adaptive, gamma
        self.cv, self.rule, self.standardize = cv, rule, standardize

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model, passing ``groups`` to ``cv``; ``penalty_`` is then the penalty used."""
        x, y, family = self._validated(X, y)
        options = self.get_params(deep=False)
        splitter = check_cv(options.pop("cv"), y, classifier=is_classifier(self))
        if np.ndim(self.penalty) or self.penalty == "cv":
            options["folds"] = list(splitter.split(x, y, groups))
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        result = lasso(x, y, family=family, weights=weights, **options)
        self.penalty_ = result.penalty
        return self._keep(result)


class _BayesianLasso(_Adapter):
    def __init__(
        self,
        penalty: Any = None,
        *,
        penalty_prior: tuple[float, float] | None = None,
        adaptive: bool = False,
        standardize: bool = True,
        chains: int = 4,
        warmup: int = 500,
        draws: int = 1000,
        random_state: Any = 0,
    ) -> None:
        self.penalty, self.penalty_prior, self.adaptive = penalty, penalty_prior, adaptive
        self.standardize, self.random_state = standardize, random_state
        self.chains, self.warmup, self.draws = chains, warmup, draws

    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior."""
        x, y, family = self._validated(X, y)
        options = self.get_params(deep=False)
        seed = check_random_state(options.pop("random_state")).randint(2**31 - 1)
        return self._keep(bayesian_lasso(x, y, family=family, seed=seed, **options))


class LassoRegressor(_Regressor, _Lasso):
    """The linear lasso, elastic net or adaptive lasso."""


class LassoClassifier(_Classifier, _Lasso):
    """The logistic lasso, elastic net or adaptive lasso, for two classes."""


class BayesianLassoRegressor(_Regressor, _BayesianLasso):
    """The linear Bayesian lasso, predicting by its posterior mean."""


class BayesianLassoClassifier(_Classifier, _BayesianLasso):
    """The logistic Bayesian lasso, for two classes, predicting by its posterior mean."""
