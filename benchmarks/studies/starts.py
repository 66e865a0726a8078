"""How far default mixed-model fits of hard, simulated tables end below fits begun at the truth."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple
from unittest.mock import patch

import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.special import expit

import jaxlasso as jl
from jaxlasso.core.batching import pad
from jaxlasso.methods.mixed import nonlinear
from jaxlasso.methods.mixed.state import ModelData, State


class Case(NamedTuple):
    """A table, the arguments of its default fit, and the way to fit it from the truth."""

    table: pd.DataFrame
    options: dict[str, Any]
    from_truth: Callable[[], jl.Mixed]


def _fit(table: pd.DataFrame, **options: Any) -> jl.Mixed:
    return jl.mixed_lasso(table, "y", group="id", **options)


def _parametric(table: pd.DataFrame, model: jl.Model, random: str, truth: dict) -> Case:
    options = {"model": model, "random": [random]}
    return Case(
        table, options, lambda: _fit(table, model=replace(model, start=truth), random=random)
    )


def _emax(phi: Any, x: Any) -> Any:
    return phi["base"] + phi["top"] / (1 + (phi["half"] / x["dose"]) ** phi["power"])


def dose_zero(seed: int) -> Case:
    """Give 30 subjects five doses, of which the first is 0."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(30), 5)
    dose = np.tile([0, 40, 80, 160, 320.0], 30)
    base, top = rng.normal([10, 40], [2, 6], (30, 2))[subject].T
    y = rng.normal(base + top * dose**1.5 / (50**1.5 + dose**1.5), 2)
    truth = {"base": 10.0, "top": 40.0, "half": 50.0, "power": 1.5}
    model = jl.Model(a=_emax, start=truth | {"half": 40.0, "power": 1.0})
    return _parametric(pd.DataFrame({"id": subject, "dose": dose, "y": y}), model, "base", truth)


def _exponential(phi: Any, x: Any) -> Any:
    return jnp.exp(phi["size"] + jnp.exp(phi["rate"]) * x["time"])


def rough_start(seed: int) -> Case:
    """Start exponential growth at a rate that predicts 200 times the last outcome."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(40), 10)
    time = np.tile(np.arange(10.0), 40)
    y = rng.normal(np.exp(rng.normal(0.4, 0.05, 40)[subject] * time))
    model = jl.Model(a=_exponential, start={"size": 0.0, "rate": 0.0})
    table = pd.DataFrame({"id": subject, "time": time, "y": y})
    return _parametric(table, model, "rate", {"size": 0.0, "rate": np.log(0.4)})


def _height(age: Any) -> Any:
    return 130 + 3 * (age - 8) + 18 * expit(1.2 * (age - 13))


def three_visits(seed: int) -> Case:
    """Measure 150 children in three successive years, from an age between 8 and 16."""
    rng, child = np.random.default_rng(seed), np.repeat(np.arange(150), 3)
    age = rng.uniform(8, 16, 150)[child] + np.tile(np.arange(3), 150)
    own = np.column_stack([rng.normal(0, 6, 150), rng.normal(0, 1, 150)])
    y = rng.normal(own[child, 0] + _height(age - own[child, 1]), 0.5)
    table = pd.DataFrame({"id": child, "age": age, "y": y})
    options = {"time": "age", "random": ["level", "shift"]}
    fit = nonlinear.fit

    def start_at_truth(form: Any, data: ModelData, start: State, **settings: Any) -> Any:
        curve, noise = start.curve, np.float64(0.25)
        grid = curve.low + np.linspace(0, curve.span, len(curve.values))
        subjects = pad(own, len(data.panel.counts))
        start = start._replace(
            covariance=np.diag([36.0, 1.0]),
            noise_variance=noise,
            shape=start.shape._replace(curve=curve._replace(values=_height(grid) - y.mean())),
            statistics=start.statistics._replace(mean=subjects, noise_variance=noise),
            draws=np.broadcast_to(subjects, start.draws.shape),
        )
        return fit(form, data, start, **settings)

    def from_truth() -> jl.Mixed:
        with patch.multiple(nonlinear, fit=start_at_truth, RUNS_IF_SPARSE=1):
            return _fit(table, **options)

    return Case(table, options, from_truth)


CASES = [dose_zero, rough_start, three_visits]


def shortfall(case: Case) -> float:
    """Subtract the default fit's log-likelihood from that of the fit begun at the truth."""
    return case.from_truth().log_likelihood - _fit(case.table, **case.options).log_likelihood


def report(tables: int = 25) -> None:
    """Print each case's shortfalls."""
    warnings.simplefilter("ignore", UserWarning)
    for case in CASES:
        found = np.array([shortfall(case(seed)) for seed in range(tables)])
        print(
            f"{case.__name__}: median {np.median(found):.2f}, from {found.min():.2f} to "
            f"{found.max():.2f}; {(found > 1).sum()} of {tables} over 1",
            flush=True,
        )
