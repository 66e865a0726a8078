"""How often the 95% intervals hold the truth, under the study options."""

import warnings
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import hadamard
from scipy.special import expit

import jaxlasso as jl
from jaxlasso.datasets import Simulation

COHORT = partial(jl.datasets.scenario, 2, p=10)
SURVEY = {"weights": "weight", "strata": "stratum", "cluster": "cluster"}


class Design(NamedTuple):
    """A simulator, and the options that its truth belongs to."""

    simulate: Callable[..., Simulation]
    options: dict[str, Any]


def varying_effect(seed: int, n: int = 1000) -> Simulation:
    """Give scenario 2 the effect ``1 + x1``; the truth is its mean among the treated."""
    table, covariates, _ = COHORT(n, seed=seed)
    return Simulation(table.assign(y=table.y + table.a * (1 + table.x1)), covariates, _truths()[0])


def binary_outcome(seed: int, n: int = 1000) -> Simulation:
    """Give scenario 2 an outcome with a risk near 30%; the truth is the risk ratio."""
    table, covariates, _ = COHORT(n, seed=seed)
    events = np.random.default_rng([seed, 1]).random(n) < _risk(table, table.a)
    return Simulation(table.assign(y=events), covariates, _truths()[1])


def _risk(table: pd.DataFrame, treated: Any) -> pd.Series:
    return expit(-1.3 + 0.6 * table[["x1", "x2", "x3", "x4"]].sum(axis=1) + 0.5 * treated)


@cache
def _truths() -> tuple[float, float]:
    people = jl.datasets.scenario(2, 4_000_000, 6, seed=2**40).data
    return 1 + people.x1[people.a == 1].mean(), _risk(people, 1).mean() / _risk(people, 0).mean()


def _survey(seed: int, strata: int, clusters: int) -> Simulation:
    """Keep 900 of a survey's rows at random, so that one compilation serves every data set."""
    table, covariates, effect = jl.datasets.survey(
        strata, clusters, 1100 // (strata * clusters), seed=seed
    )
    return Simulation(table.sample(900, random_state=seed), covariates, effect)


def with_replicates(seed: int, method: str) -> Simulation:
    """Give the survey of 20 pairs its jackknife's multipliers, or 32 of Fay's with rho 0.5."""
    table, covariates, effect = _survey(seed, strata=20, clusters=2)
    strata, signs = table.stratum.to_numpy(), 2 * table.cluster.to_numpy() - 1
    patterns = (
        0.5 * hadamard(32)[:, 1:21] if method == "fay" else np.vstack([np.eye(20), -np.eye(20)])
    )
    factors = pd.DataFrame((1 + patterns[:, strata] * signs).T, table.index)
    return Simulation(table.join(factors.add_prefix("r")), covariates, effect)


def _published(method: Any, count: int) -> Design:
    replicates = jl.ReplicateWeights([f"r{k}" for k in range(count)], method, combined=False)
    options = {"weights": "weight", "replicates": replicates, "draws": "auto"}
    return Design(partial(with_replicates, method=method), options)


DESIGNS = {
    "att": Design(varying_effect, {"estimand": "att"}),
    "risk-ratio": Design(binary_outcome, {"scale": "ratio"}),
    "survey-pairs": Design(partial(_survey, strata=20, clusters=2), SURVEY),
    "survey-small": Design(partial(_survey, strata=4, clusters=4), SURVEY),
    "survey-jackknife": _published("jkn", 40),
    "survey-fay": _published("fay", 32),
}


def report(names: Iterable[str], data_sets: int, draws: int) -> None:
    """Print each method's coverage and errors on each design; data set i uses seed i."""
    for name, method in product(names, (jl.bayesian_oal, jl.oal, jl.ipw)):
        analyse = partial(run, method, DESIGNS[name], draws=draws)
        runs = pd.DataFrame(map(analyse, range(data_sets)))
        print(
            f"{method.__name__}, {name}, {data_sets} data sets: coverage "
            f"{runs.covered.mean():.1%} (Monte Carlo SE {runs.covered.sem():.1%}), "
            f"bias {runs.error.mean():.4f}, SD {runs.error.std():.4f}, "
            f"mean SE {runs.std_error.mean():.4f}, {runs.failed.sum()} failed replicates",
            flush=True,
        )


def run(
    method: Callable[..., jl.Effect], design: Design, seed: int, level: float = 0.95, **options: Any
) -> dict[str, Any]:
    """Analyse one data set. A ratio's error is on the log scale, like its standard error."""
    table, covariates, truth = design.simulate(seed=seed)
    options |= {"treatment": "a", "covariates": covariates, "seed": seed, "progress": False}
    # The chains on the whole sample do not enter the effect.
    options |= {"warmup": 0, "sweeps": 50} if method is jl.bayesian_oal else {}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        effect = method(table, "y", **options | design.options)
    low, high = effect.interval(level)
    ratio = effect.scale != "difference"
    return {
        "covered": low <= truth <= high,
        "error": np.log(effect.estimate / truth) if ratio else effect.estimate - truth,
        "std_error": effect.std_error,
        "failed": effect.failed,
    }
