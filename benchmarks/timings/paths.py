"""The cross-validated lasso path beside its peers, and the lasso's bootstrap."""

import os
import subprocess
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import Lasso, LassoCV, lasso_path
from sklearn.model_selection import PredefinedSplit

import jaxlasso as jl
from benchmarks.baselines.r import glmnet
from benchmarks.timings.timing import measure
from jaxlasso.methods.regression.paths import _trace_path

SHAPES = [(1147, 26), (10_000, 200), (200, 5000), (100, 8), (50_000, 40), (1000, 2000)]
SCIKIT_LEARN_WIDEST = 1000  # with correlated columns; beyond it, a run takes minutes
ADELIE_PYTHON = os.environ.get("JAXLASSO_ADELIE_PYTHON")  # it has no build for our own


def simulate(rows: int, columns: int, correlation: float, family: str) -> tuple[Any, Any]:
    """Standardise scenario 1: its outcome for the linear model, or its treatment."""
    study = jl.datasets.scenario(1, rows, columns, correlation=correlation)
    x, y = study.data[study.covariates].to_numpy(), study.data["y"].to_numpy()
    x = np.ascontiguousarray((x - x.mean(axis=0)) / x.std(axis=0))
    return x, (y - y.mean()) / y.std() if family == "gaussian" else study.data["a"].to_numpy()


def report() -> pd.DataFrame:
    """Time 100 penalties and 10 folds, for each shape, family and correlation."""
    rows = []
    for shape, family, correlation in product(SHAPES, ["gaussian", "binomial"], [0, 0.5]):
        x, y = simulate(*shape, correlation, family)
        folds = 1 + np.arange(len(y)) % 10
        ours = partial(jl.lasso, x, y, family=family, folds=folds)
        _trace_path.forget()
        timing = measure(ours)
        penalties = timing.result.path.index.to_numpy()
        violation = partial(_violation, x, y, family, penalties)

        peers = {
            "glmnet": time_glmnet(x, y, penalties, family, folds, 5 if timing.warm < 0.3 else 1)
        }
        if family == "gaussian" and (correlation == 0 or shape[1] <= SCIKIT_LEARN_WIDEST):
            peers["scikit-learn"] = time_scikit_learn(x, y, penalties, folds)
        if ADELIE_PYTHON:
            peers["adelie"] = time_adelie(x, y, penalties, family, folds)
        peer, (seconds, coef) = min(peers.items(), key=lambda peer: peer[1][0])
        matched = measure(partial(ours, tolerance=violation(coef)))
        rows.append(
            {
                "Shape": "{:,} × {:,}".format(*shape),
                "Family": family,
                "Correlation": str(correlation),
                "Cold, s": timing.cold,
                "Warm, ms": 1e3 * timing.warm,
                "Fastest peer": peer,
                "Speed-up": seconds / timing.warm,
                "At its accuracy": seconds / matched.warm,
            }
        )
    return pd.DataFrame(rows)


def report_bootstrap() -> pd.DataFrame:
    """Time one linear fit and 2,000 resamples, beside scikit-learn."""
    rows = []
    for shape in [(100, 8), (1147, 26), (10_000, 200)]:
        x, y = simulate(*shape, 0.5, "gaussian")
        ours, peer = partial(jl.lasso, x, y, penalty=0.02, progress=False), Lasso(0.02, tol=1e-6)
        single, resampled = measure(ours), measure(partial(ours, draws=2000))
        counts = np.random.default_rng(0).multinomial(len(y), np.full(len(y), 1 / len(y)))
        plain, weighted = (measure(partial(peer.fit, x, y, w)).warm for w in (None, counts))
        rows.append(
            {
                "Shape": "{:,} × {:,}".format(*shape),
                "One fit, ms": 1e3 * single.warm,
                "scikit-learn's, ms": 1e3 * plain,
                "2,000 resamples, ms": 1e3 * resampled.warm,
                "Speed-up": 2000 * weighted / resampled.warm,
            }
        )
    return pd.DataFrame(rows)


def _violation(x: Any, y: Any, family: str, penalties: Any, coef: Any) -> float:
    predictor = coef[:, :1] + coef[:, 1:] @ x.T
    gradient = ((expit(predictor) if family == "binomial" else predictor) - y) @ x / len(y)
    slopes, bound = coef[:, 1:], penalties[: len(coef), None]
    return np.where(
        slopes != 0, abs(gradient + bound * np.sign(slopes)), abs(gradient) - bound
    ).max()


def time_glmnet(x: Any, y: Any, penalties: Any, family: str, folds: Any, warm: int) -> Any:
    """Return the seconds of ``cv.glmnet``, and its path."""
    found = glmnet(x, y, penalties, family, folds=folds, calls=1 + warm if warm > 1 else 1)
    return np.median(np.atleast_1d(found["seconds"])[-warm:]), found["coef"]


def time_adelie(x: Any, y: Any, penalties: Any, family: str, folds: Any) -> Any:
    """Return the seconds of adelie's cross-validation, on one core or on all, and its path."""
    script = Path(__file__).parents[1] / "baselines" / "adelie_lasso.py"
    with TemporaryDirectory() as folder:
        inputs, outputs = Path(folder, "inputs.npz"), Path(folder, "outputs.npz")
        np.savez(inputs, x, y, penalties, folds)
        subprocess.check_call([str(ADELIE_PYTHON), script, inputs, family, outputs], timeout=1800)
        with np.load(outputs) as found:
            return float(found["seconds"]), found["coef"]


def time_scikit_learn(x: Any, y: Any, penalties: Any, folds: Any) -> Any:
    """Return the seconds and the path of ``LassoCV``, on one core or on all."""
    models = [LassoCV(alphas=penalties, cv=PredefinedSplit(folds), n_jobs=n) for n in (1, -1)]
    with warnings.catch_warnings(action="ignore"):  # it often stops at its limit on iterations
        seconds = min(measure(partial(model.fit, x, y), patience=1).warm for model in models)
        slopes = lasso_path(x, y, alphas=penalties)[1].T
    return seconds, np.column_stack([np.zeros(len(slopes)), slopes])
