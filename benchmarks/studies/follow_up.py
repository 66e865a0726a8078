"""Coverage and accuracy for times to event and rates, on simulated cohorts.

As in Shortreed and Ertefaie's scenarios, x1 and x2 confound, x3 and x4 predict the outcome, and x5
and x6 are instruments. The horizon is 1.
"""

import multiprocessing
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import jaxlasso as jl
from benchmarks import tables
from benchmarks.studies.calibration import share_programs
from jaxlasso.arrays import Floats
from jaxlasso.machine import core_count

BATCH, PEOPLE_FOR_TRUTH = 50, 1_000_000
PLAIN = {"flexible": False, "estimator": "iptw"}

# (generator, covariates by column, arms) -> two values for each row
Draw = Callable[[np.random.Generator, Floats, Any], tuple[Floats, Floats]]


def _risk_score(x: Floats) -> Floats:
    return x[:4].sum(axis=0) / 2


def _wait(rng: np.random.Generator, rate: Floats) -> Floats:
    return rng.exponential(size=len(rate)) / rate


def _proportional(rate: float, score: Callable[[Floats], Floats] = _risk_score) -> Draw:
    return lambda rng, x, a: (_wait(rng, rate * np.exp(score(x) - 0.4 * a)), np.ones(x.shape[1]))


def _crossing(rng: np.random.Generator, x: Floats, a: Any) -> tuple[Floats, Floats]:
    """Give the treated an early hazard, as of surgery, and the controls a late one."""
    time = _wait(rng, np.exp(_risk_score(x)) * np.where(a, 0.35, 0.5)) ** np.where(a, 2, 0.5)
    return time, np.ones(len(time))


def _competing(rng: np.random.Generator, x: Floats, a: Any) -> tuple[Floats, Floats]:
    """Let x2 confound through the competing event alone."""
    first = _wait(rng, 0.4 * np.exp((x[0] + x[2] + x[3]) / 2 - 0.4 * a))
    second = _wait(rng, 0.3 * np.exp(0.5 * x[0] + 0.8 * x[1] + 0.3 * a))
    return np.minimum(first, second), np.where(first < second, 1, 2)


def _in_months(rng: np.random.Generator, x: Floats, a: Any) -> tuple[Floats, Floats]:
    time, cause = _proportional(0.4)(rng, x, a)
    return np.ceil(12 * time) / 12, cause


def _overdispersed(rng: np.random.Generator, x: Floats, a: Any) -> tuple[Floats, Floats]:
    years = np.minimum(_wait(rng, 0.5 * np.exp(0.4 * x[0] - 0.5 * a)), 2)
    frailty = rng.gamma(1, size=len(years))
    return years, rng.poisson(frailty * years * np.exp(0.6 * _risk_score(x) - 0.4 * a))


def _deaths(rng: np.random.Generator, x: Floats, a: Any) -> tuple[Floats, Floats]:
    time, _ = _proportional(0.15)(rng, x, a)
    return np.minimum(time, 2), 1.0 * (time < 2)


def _at_random(rng: np.random.Generator, x: Floats, a: Floats) -> Floats:
    return rng.uniform(0, 3, len(a))


def _informative(rng: np.random.Generator, x: Floats, a: Floats) -> Floats:
    return _wait(rng, 0.3 * np.exp(0.5 * x[0] + 0.7 * x[2] + 0.7 * a))


def _with_late_entry(rng: np.random.Generator, x: Floats, a: Floats) -> Floats:
    """Add the end of the study, so that no Cox model of censoring is right. Count whole months."""
    return np.ceil(12 * np.minimum(_informative(rng, x, a), rng.uniform(0.5, 1.5, len(a)))) / 12


def _usual_logit(x: Floats) -> Floats:
    return 0.4 * (x[0] + x[1]) + x[4] + x[5]


def _weak_sum(x: Floats) -> Floats:
    return x[6:].sum(axis=0) / np.sqrt(len(x) - 6)


def _bend(x: Floats) -> Floats:
    return abs(x[0]) - 0.8 + x[1] * x[2] / 2


class Design(NamedTuple):
    """How a cohort is treated, has its events, and is censored. A rate has no ``censoring``."""

    events: Draw
    censoring: Callable[[np.random.Generator, Floats, Floats], Floats] | None = _at_random
    logit: Callable[[Floats], Floats] = _usual_logit
    rows: int = 1000
    columns: int = 20

    @property
    def scales(self) -> list[str]:
        """Those that are judged."""
        return ["difference", "ratio" if self.censoring is None else "rmst"]


DESIGNS = {
    "Proportional hazards": Design(_proportional(0.4)),
    "Informative censoring": Design(_proportional(0.4), _informative),
    "Crossing hazards": Design(_crossing),
    "A competing event": Design(_competing),
    "5% events": Design(_proportional(0.045)),
    "Many weak confounders": Design(
        _proportional(0.4, lambda x: x[2] / 2 + 0.6 * _weak_sum(x)),
        logit=lambda x: 0.8 * _weak_sum(x) + x[4],
        columns=46,
    ),
    "Nonlinear confounding": Design(
        _proportional(0.4, lambda x: _bend(x) + x[3] / 2), logit=lambda x: _bend(x) + x[4] + x[5]
    ),
    "Dropout and late entry, in months": Design(_in_months, _with_late_entry),
    "Overdispersed rates": Design(_overdispersed, None),
    "Death rates": Design(_deaths, None),
}


def simulate(design: Design, seed: int) -> tuple[pd.DataFrame, Any]:
    """Make one table, and the record of its outcome."""
    rng = np.random.default_rng([seed, design.columns])
    x = rng.normal(size=(design.columns, design.rows))
    a = 1.0 * (rng.random(design.rows) < expit(design.logit(x)))
    time, y = design.events(rng, x, a)
    outcome: Any = jl.Rate("y", "time")
    if design.censoring is not None:
        end = design.censoring(rng, x, a)
        time, y = np.minimum(time, end), y * (time <= end)
        outcome = jl.Survival("time", "y", horizon=1, cause=1)
    return pd.DataFrame(x.T).add_prefix("x").assign(a=a, time=time, y=y), outcome


@cache
def truths(name: str) -> dict[str, float]:
    """Follow a million people in either arm, with no censoring. A ratio is a logarithm."""
    design, arms = DESIGNS[name], []
    x = np.random.default_rng(2**40).standard_normal((design.columns, PEOPLE_FOR_TRUTH), np.float32)
    for arm in (0, 1):
        time, y = design.events(np.random.default_rng(2**41), x, arm)
        if design.censoring is None:
            arms.append([rate := y.sum() / time.sum(), np.log(rate)])
        else:
            had_event = (y == 1) & (time <= 1)
            arms.append([had_event.mean(), 1 - np.mean(had_event * (1 - time))])
    return dict(zip(design.scales, np.subtract(arms[1], arms[0]), strict=True))


def analyse(name: str, seed: int, draws: Any) -> list[dict[str, Any]]:
    """Give each method's error on each scale. Of weighting on everything, only the error counts."""
    table, outcome = simulate(DESIGNS[name], seed)
    model = {"treatment": "a", "covariates": list(table.filter(like="x")), "seed": seed}
    calls: dict[str, Any] = {
        # The chains on the whole sample do not enter the effect.
        "bayesian_oal": (jl.bayesian_oal, {"draws": draws, "warmup": 0, "sweeps": 50}),
        "oal": (jl.oal, {"draws": draws}),
        "IPTW": (jl.ipw, {"draws": 2, "refit": False, **PLAIN}),
    }
    rows = []
    for method, (function, options) in calls.items():
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            effect = function(table, outcome, **model, **options, progress=False)
            on_scales = {scale: effect.on(scale) for scale in truths(name)}
        for scale, truth in truths(name).items():
            own, link = on_scales[scale], np.log if scale == "ratio" else np.asarray
            estimate, low, high = link([own.estimate, *own.interval()])
            found = {"error": estimate - truth, "covered": low <= truth <= high}
            found |= {"std_error": own.std_error, "failed": own.failed}
            rows.append({"design": name, "seed": seed, "method": method, "scale": scale, **found})
    return rows


def _store_batch(job: tuple[Path, str, tuple[int, ...], Any]) -> None:
    file, name, seeds, draws = job
    rows = [row for seed in seeds for row in analyse(name, seed, draws)]
    pd.DataFrame(rows).to_csv(draft := file.with_suffix(".part"), index=False)
    draft.rename(file)


def report(folder: Path, data_sets: int, draws: Any) -> None:
    """Compute the batches that ``folder`` lacks, on every core, and print a row for each scale."""
    folder.mkdir(parents=True, exist_ok=True)
    jobs = [
        (folder / f"{name}, {draws} draws, seeds {seeds[0]} to {seeds[-1]}.csv", name, seeds, draws)
        for seeds in batched(range(data_sets), BATCH, strict=False)
        for name in DESIGNS
    ]
    context, compiled = multiprocessing.get_context("spawn"), str(folder / "compiled")
    with ProcessPoolExecutor(core_count(), context, share_programs, (compiled,)) as pool:
        list(pool.map(_store_batch, [job for job in jobs if not job[0].exists()]))
    runs = pd.concat(pd.read_csv(job[0]) for job in jobs)
    print(tables.markdown(runs.groupby(["design", "scale"], sort=False).apply(_summarise)))
    print(f"{runs.query('method != "IPTW"').failed.sum()} draws failed.")


def _summarise(runs: pd.DataFrame) -> pd.Series:
    by_method = dict(list(runs.groupby("method")))
    rmse = {method: np.sqrt(np.mean(own.error**2)) for method, own in by_method.items()}
    figures = {
        "Coverage, %": lambda method, own: f"{100 * own.covered.mean():.1f}",
        "Bias over SE": lambda method, own: f"{own.error.mean() / own.std_error.mean():z.2f}",
        "SD over SE": lambda method, own: f"{own.error.std() / own.std_error.mean():.2f}",
        "RMSE over IPTW's": lambda method, own: f"{rmse[method] / rmse['IPTW']:.2f}",
    }
    methods = "bayesian_oal", "oal"
    return pd.Series(
        {name: ", ".join(f(m, by_method[m]) for m in methods) for name, f in figures.items()}
    )
