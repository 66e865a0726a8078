"""Default calls on two public benchmarks, beside cross-fitted AIPW with gradient boosting."""

import time
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import StratifiedKFold

import jaxlasso as jl
from benchmarks import reference
from benchmarks.baselines import textbook
from jaxlasso.datasets import Simulation

Answer = tuple[float, tuple[float, float]]


def ours(method: Callable[..., jl.Effect], study: Simulation, **options: Any) -> Answer:
    """Make a default call, but for the ``options``."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        effect = method(
            study.data, "y", treatment="a", covariates=study.covariates, progress=False, **options
        )
    return effect.estimate, effect.interval()


def boosted(study: Simulation) -> Answer:
    """Cross-fit each arm's outcome and the propensity in five folds, by scikit-learn's defaults."""
    x = pd.get_dummies(study.data[study.covariates]).to_numpy(float)
    treated, outcome = study.data.a.to_numpy(float), study.data.y.to_numpy()
    fitted, propensity = np.empty((2, len(x))), np.empty(len(x))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(x, treated):
        classifier = HistGradientBoostingClassifier().fit(x[train], treated[train])
        propensity[test] = classifier.predict_proba(x[test])[:, 1]
        for arm in (0, 1):
            rows = train[treated[train] == arm]
            regressor = HistGradientBoostingRegressor().fit(x[rows], outcome[rows])
            fitted[arm, test] = regressor.predict(x[test])
    value, error = textbook.weighted(treated, outcome, propensity, fitted, cap=True)
    return value, (value - 1.96 * error, value + 1.96 * error)


METHODS = {
    "bayesian_oal": partial(ours, jl.bayesian_oal),
    "oal": partial(ours, jl.oal),
    "bayesian_oal, flexible=False": partial(ours, jl.bayesian_oal, flexible=False),
    "boosted AIPW": boosted,
}


def compare(title: str, studies: Iterable[Simulation]) -> None:
    """Print each method's RMSE, the intervals that cover, and its time with compilation."""
    studies = list(studies)
    for name, method in METHODS.items():
        started, errors, covered = time.perf_counter(), [], 0
        for study in studies:
            value, (low, high) = method(study)
            errors.append(value - study.effect)
            covered += low <= study.effect <= high
        print(
            f"{title}, {name}: RMSE {np.sqrt(np.mean(np.square(errors))):.3f}, {covered} of "
            f"{len(studies)} cover, {(time.perf_counter() - started) / len(studies):.1f} s each",
            flush=True,
        )


def report() -> None:
    """Run ACIC 2016's sets 1 to 5, and IHDP's ten if the reference data is at hand."""
    compare("ACIC 2016", map(reference.acic, range(1, 6)))
    if reference.FOLDER:
        compare("IHDP", map(reference.ihdp, range(1, 11)))
