"""Each public function on five shapes of table, beside the fastest peer at hand."""

import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import jaxlasso as jl
from benchmarks.baselines.r import run_script
from benchmarks.tables import DOCS
from benchmarks.timings import paths, samplers
from benchmarks.timings.timing import Timing, measure
from jaxlasso.core.models import logistic_lasso

# A longer table's peers are timed on one this long, and scaled up, which flatters them.
PEER_ROWS = 100_000

AS_IN_PEERS = {"estimator": "iptw", "flexible": False}


class Shape(NamedTuple):
    """A simulated table, our draws on it, and the resamples that a peer is timed on."""

    rows: int
    columns: int
    draws: int
    timed: int
    binary: bool = False  # the outcome is, and three columns in four come from factors

    def __str__(self) -> str:
        """Give the table's size."""
        return f"{self.rows:,} × {self.columns:,}" + ", factors, binary" * self.binary

    @property
    def wide(self) -> bool:
        """Whether one regression cannot hold the columns."""
        return self.columns > self.rows / 2

    @property
    def for_peers(self) -> Shape:
        """The shape that peers are timed on."""
        return self._replace(rows=min(self.rows, PEER_ROWS))


SHAPES = [
    Shape(200, 5, draws=2000, timed=200),
    Shape(3000, 40, draws=2000, timed=100, binary=True),
    Shape(500, 5000, draws=200, timed=0),
    Shape(100_000, 50, draws=200, timed=5),
    Shape(1_000_000, 50, draws=48, timed=5),
]


def table(shape: Shape) -> pd.DataFrame:
    """Simulate scenario 2, with the outcome ``y`` and the treatment ``a``."""
    factors = shape.columns // 4 * shape.binary
    columns = shape.columns - 2 * factors
    data = jl.datasets.scenario(2, shape.rows, max(columns, 6), correlation=0.2).data
    data = data.iloc[:, : 2 + columns]
    if shape.binary:
        levels = partial(pd.qcut, q=[0, 0.5, 0.8, 0.95, 1], labels=list("pqrs"))
        data = data.assign(
            y=1 * (data.y > 1), **{n: levels(data[n]) for n in data.columns[-factors:]}
        )
    return data


@cache
def _numbers(shape: Shape) -> pd.DataFrame:
    return pd.get_dummies(table(shape), drop_first=True, dtype=float)


def _regression(shape: Shape) -> tuple[Any, Any]:
    numbers = _numbers(shape)
    x, y = stats.zscore(numbers.drop(columns=["y", "a"]).to_numpy()), numbers.y.to_numpy()
    return np.ascontiguousarray(x), y if shape.binary else stats.zscore(y)


# Each returns our timing, and the peer's name and seconds on ``shape.for_peers``.
Cell = tuple[Timing, str, float]


def _causal(method: Callable[..., Any], shape: Shape, data: Any, **options: Any) -> Timing:
    options |= {"treatment": "a", "covariates": list(data.columns[2:]), "progress": False}
    return measure(partial(method, data, "y", draws=shape.draws, **options), 1)


@cache
def _r_seconds(script: str, rows: Shape, replicates: int) -> float:
    return float(run_script(script, [_numbers(rows)], replicates)["seconds"])


def _oal(shape: Shape, data: Any) -> Cell:
    ours = _causal(jl.oal, shape, data, **AS_IN_PEERS)
    if shape.wide:
        return ours, "", np.nan
    each = _r_seconds("oal.R", shape.for_peers._replace(draws=0), shape.timed) / shape.timed
    return ours, "glmnet", each * shape.draws


def _bayesian_oal(shape: Shape, data: Any) -> Cell:
    lengths = {"warmup": shape.draws // 20, "sweeps": max(shape.draws // 5, 10)}
    ours = _causal(jl.bayesian_oal, shape, data, **AS_IN_PEERS, refit=False, **lengths)
    if shape.wide:
        return ours, "", np.nan
    return ours, "plain R", _r_seconds("bayesian_oal.R", shape.for_peers, shape.draws)


def _ipw(shape: Shape, data: Any) -> Cell | None:
    if shape.wide:
        return None
    ours = _causal(jl.ipw, shape, data, **AS_IN_PEERS)
    (x, y), a = _regression(shape.for_peers), _numbers(shape.for_peers).a.to_numpy()
    model = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-6, warm_start=True)
    model.fit(x, a)
    started = time.perf_counter()
    for weights in np.random.default_rng(0).exponential(size=(shape.timed, len(a))):
        logit = model.fit(x, a, weights).decision_function(x)
        for arm in (a, 1 - a):
            np.average(y, weights=arm * weights / expit((2 * a - 1) * logit))
    return ours, "scikit-learn", (time.perf_counter() - started) * shape.draws / shape.timed


def _lasso(shape: Shape, data: Any) -> Cell:
    family, covariates = "binomial" if shape.binary else "gaussian", list(data.columns[2:])
    ours = measure(partial(jl.lasso, data, "y", covariates=covariates, family=family), 1)
    x, y = _regression(shape.for_peers)
    penalties = ours.result.path.index.to_numpy() / (1 if shape.binary else data.y.std())
    folds = 1 + np.arange(len(y)) % 10
    peers = {"glmnet": paths.time_glmnet(x, y, penalties, family, folds, 1 + 4 * (x.size < 1e6))[0]}
    if not (shape.binary or shape.wide):
        peers["scikit-learn"] = paths.time_scikit_learn(x, y, penalties, folds)[0]
    if paths.ADELIE_PYTHON:
        peers["adelie"] = paths.time_adelie(x, y, penalties, family, folds)[0]
    return ours, *min(peers.items(), key=lambda peer: peer[1])


def _bayesian_lasso(shape: Shape, data: Any) -> Cell:
    """Give the time that NumPyro's NUTS needs for the coefficients' least effective size."""
    options = {"family": "binomial" if shape.binary else "gaussian", "covariates": data.columns[2:]}
    options |= {"penalty_prior": (0.1, 0.1)}  # as in the peer's model
    options |= {"draws": 100, "warmup": 100} if shape.wide else {}
    ours = measure(partial(jl.bayesian_lasso, data, "y", **options), 1)
    if shape.wide:
        return ours, "", np.nan
    wanted, (x, y) = (
        samplers.least_ess(ours.result.draws, "penalty")[1],
        _regression(shape.for_peers),
    )
    if shape.binary:
        return ours, "NUTS", wanted / samplers.nuts(logistic_lasso, (x, y), True, 1000)[1]
    summing = measure(lambda: (x.T @ x, x.T @ y, shape.rows), 0.1)
    sums = (summing.result[0] * shape.rows / len(y), summing.result[1] * shape.rows / len(y))
    sampling = wanted / samplers.nuts(samplers.summed_model, (*sums, shape.rows), True, 1000)[1]
    return ours, "NUTS", summing.warm + sampling * len(y) / shape.rows


def _compare(shape: Shape, data: Any) -> Cell | None:
    return (_causal(jl.compare, shape, data), "", np.nan) if shape.rows <= 200 else None


FUNCTIONS = [_oal, _bayesian_oal, _ipw, _lasso, _bayesian_lasso, _compare]


def report() -> pd.DataFrame:
    """Time each cell, and draw the speed-ups in ``docs/pictures/speed.png``."""
    cells = []
    for shape in SHAPES:
        data = table(shape)
        for function in FUNCTIONS:
            with warnings.catch_warnings(action="ignore"):
                found = function(shape, data)
            if found is not None:
                (cold, warm, _), peer, seconds = found
                seconds *= shape.rows / shape.for_peers.rows
                cells.append([function.__name__[1:], str(shape), cold, warm, peer, seconds / warm])
    columns = ["Function", "Shape", "Cold, s", "Warm, s", "Fastest peer", "Speed-up"]
    timed = pd.DataFrame(cells, columns=columns)
    draw(timed.dropna()).savefig(DOCS / "pictures" / "speed.png", dpi=130)
    timed = timed.sort_values("Function", kind="stable", ignore_index=True)
    return timed.assign(Function="`" + timed["Function"] + "`")


def draw(cells: pd.DataFrame) -> Figure:
    """Plot each function's speed-up over its peer, with a marker for each shape."""
    figure = Figure((7.5, 3.2), layout="constrained")
    axes, functions = figure.subplots(), list(cells["Function"].unique())
    for marker, (shape, own) in zip("osD^v", cells.groupby("Shape", sort=False), strict=False):
        axes.plot(own["Speed-up"], own["Function"].map(functions.index), marker, label=shape)
    axes.axvline(1, color="grey", linewidth=1)
    axes.set(xscale="log", xlabel="The fastest peer's time over ours, once compiled")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(functions)), functions)
    axes.invert_yaxis()
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right upper", title="Rows × columns", frameon=False)
    return figure
