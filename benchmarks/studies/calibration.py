"""The calibration study: every method on many simulated data sets of each cell.

Each batch of data sets is stored when it is done, so a run that is stopped goes on where it was.
"""

import multiprocessing
import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

import jaxlasso as jl
from benchmarks.baselines import textbook
from benchmarks.studies.designs import DESIGNS, as_numbers, right_columns
from jaxlasso.api.causal.request import DrawCount
from jaxlasso.machine import core_count
from jaxlasso.tuning import PLAIN_DRAWS, ROWS_PER_COLUMN

BATCH = 50
FIRST_SEED = 20_000  # the methods were developed on lower ones
# The chains on the whole sample do not enter the effect's draws, so they can be short.
METHODS = {
    "bayesian_oal": partial(jl.bayesian_oal, chains=2, warmup=100, sweeps=250),
    "oal": jl.oal,
}
ROLES = {"confounders": ["x1", "x2"], "predictors": ["x3", "x4"], "instruments": ["x5", "x6"]}


class Cell(NamedTuple):
    """A design at one shape."""

    design: str
    n: int
    p: int
    correlation: float = 0.0
    data_sets: int = 300
    scale: str = "difference"  # a ratio's errors are those of its logarithm, and its truth is 1
    most_draws: int = 10**6

    @property
    def is_costly(self) -> bool:
        """Whether "auto" takes long: on many rows of codes, or with a wide table's plain draws."""
        return self.most_draws < PLAIN_DRAWS or self.p * ROWS_PER_COLUMN > self.n

    def at_most(self, data_sets: int, draws: DrawCount) -> Cell:
        """Limit the data sets; with "auto", a costly cell's to a fifth of that."""
        most = data_sets // 5 if draws == "auto" and self.is_costly else data_sets
        return self._replace(data_sets=min(self.data_sets, most))

    def __str__(self) -> str:
        """Name the cell."""
        correlation = f", r {self.correlation}" if self.correlation else ""
        return f"{self.design}, {self.n} x {self.p}{correlation}"


GROUPS = {
    "Main cells": [
        Cell("scenario 1", 200, 20, 0.0, 500),
        Cell("scenario 1", 200, 20, 0.5, 500),
        Cell("scenario 2", 200, 20, 0.2, 500),
        Cell("scenario 3", 200, 20, 0.0, 500),
        Cell("scenario 3", 200, 20, 0.5, 500),
        Cell("scenario 4", 200, 20, 0.2, 500),
        Cell("weak confounders", 200, 20, 0.2, 500),
        Cell("nonlinear outcome", 200, 20, 0.0, 500),
        Cell("risk 30%", 200, 20, 0.2, 500),
        Cell("10% treated", 200, 20, 0.0, 500),
        Cell("scenario 1", 1000, 20),
        Cell("scenario 1", 1000, 20, 0.5),
        Cell("scenario 2", 1000, 20, 0.5),
        Cell("scenario 3", 1000, 20, 0.2),
        Cell("scenario 4", 1000, 20),
        Cell("weak confounders", 1000, 20),
        Cell("nonlinear outcome", 1000, 20, 0.2),
        Cell("risk 5%", 1000, 20),
        Cell("10% treated", 1000, 20, 0.2),
        Cell("stand-in", 1147, 26),
        Cell("scenario 1", 200, 100),
        Cell("scenario 2", 200, 100, 0.5),
        Cell("scenario 3", 200, 100),
        Cell("scenario 4", 200, 100, 0.2),
        Cell("risk 30%", 200, 100),
        Cell("scenario 1", 500, 200, 0.2, 200),
        Cell("scenario 3", 500, 200, 0.5, 200),
        Cell("weak confounders", 500, 200, 0.0, 200),
        Cell("nonlinear outcome", 500, 200, 0.0, 200),
        Cell("scenario 1", 300, 2000, 0.0, 100),
    ],
    "Hard cells": [
        Cell("many weak confounders", 200, 60, 0.0, 200),
        Cell("many weak confounders", 200, 400, 0.0, 100),
        Cell("many weak confounders", 400, 400, 0.0, 100),
        Cell("weak beside instruments", 200, 60, 0.0, 200),
        Cell("claims", 10_000, 200, 0.0, 60, "ratio", most_draws=64),
        Cell("nonlinear confounding", 1000, 20, 0.0, 200),
        Cell("12 sites", 1000, 20, 0.0, 200),
        Cell("12 sites", 300, 20, 0.0, 200),
        Cell("small-arm modifier", 1000, 20, 0.0, 200),
        Cell("risk 5%", 200, 20, 0.0, 200),
        Cell("scenario 2", 200, 20, 0.9, 200),
        Cell("RHC covariates", 600, 51, 0.0, 200),
        Cell("RHC covariates, binary", 600, 51, 0.0, 200),
    ],
    "Designs held out": [
        Cell("clustered codes", 5000, 100, 0.0, 50, "ratio", most_draws=64),
        Cell("claims with instruments", 5000, 100, 0.0, 50, "ratio", most_draws=64),
        Cell("fading confounders", 300, 50),
        Cell("many weak confounders, binary", 500, 60, 0.0, 100),
        Cell("threshold confounding", 1000, 20, 0.0, 100),
        Cell("30 sites", 1000, 20),
        Cell("uneven noise", 300, 12, 0.2, 100),
        Cell("indicators", 300, 12, 0.2, 100),
        Cell("wrong outcome model", 300, 12, 0.0, 100),
        Cell("wrong propensity model", 300, 12, 0.2, 100),
    ],
}


def run(cells: list[Cell], folder: Path, draws: DrawCount) -> pd.DataFrame:
    """Compute the batches that ``folder`` lacks, on every core; return a row for each analysis."""
    folder.mkdir(parents=True, exist_ok=True)
    batches = {
        folder / f"{cell}, {draws} draws, seeds {seeds[0]} to {seeds[-1]}.csv": (cell, seeds)
        for cell in cells
        for seeds in batched(range(FIRST_SEED, FIRST_SEED + cell.data_sets), BATCH, strict=False)
    }
    wanted = [(file, *batch, draws) for file, batch in batches.items() if not file.exists()]
    # JAX does not survive a fork.
    context, compiled = multiprocessing.get_context("spawn"), str(folder / "compiled")
    with ProcessPoolExecutor(core_count(), context, share_programs, (compiled,)) as pool:
        for file in pool.map(_store_batch, wanted):
            print(file.stem, flush=True)
    return pd.concat(map(pd.read_csv, batches), ignore_index=True)


def share_programs(folder: str) -> None:
    """Compile each shape once: what a call adds to the terms differs from data set to data set."""
    os.environ["JAXLASSO_CACHE_DIR"] = folder


def _store_batch(job: tuple[Path, Cell, Sequence[int], DrawCount]) -> Path:
    file, cell, seeds, draws = job
    with threadpool_limits(1):
        rows = [
            {"cell": str(cell), "seed": seed, **row}
            for seed in seeds
            for row in analyse(cell, seed, draws)
        ]
    pd.DataFrame(rows).to_csv(partial_file := file.with_suffix(".part"), index=False)
    return partial_file.rename(file)


def analyse(cell: Cell, seed: int, draws: DrawCount) -> Iterator[dict[str, Any]]:
    """Run every method on one data set. One that refuses it gets a row with no error."""
    table, covariates, truth = DESIGNS[cell.design](cell.n, cell.p, cell.correlation, seed)
    options = {"treatment": "a", "covariates": covariates, "seed": seed, "progress": False}
    options |= {
        "draws": draws if draws == "auto" else min(draws, cell.most_draws),
        "scale": cell.scale,
    }
    link = np.log if cell.scale == "ratio" else np.asarray
    propensity = None
    for name, method in METHODS.items():
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                effect = method(table, "y", **options)
        except ValueError as error:
            yield {"method": name, "refusal": str(error)}
            continue
        propensity = effect.propensity.to_numpy() if name == "bayesian_oal" else propensity
        ends = link(effect.interval()) - truth
        yield _row(name, link(effect.estimate) - truth, effect.std_error, ends) | _findings(effect)
    for name, (value, std_error) in _comparators(cell, table, covariates, propensity):
        ends = value - truth + 1.96 * std_error * np.array([-1, 1])
        yield _row(name, value - truth, std_error, ends)


def _row(method: str, error: float, std_error: float, ends: Any) -> dict[str, Any]:
    covered, width = float(ends[0] <= 0 <= ends[1]), ends[1] - ends[0]
    return {
        "method": method,
        "error": error,
        "std_error": std_error,
        "covered": covered,
        "width": width,
    }


def _findings(effect: jl.Effect) -> dict[str, Any]:
    kept = effect.inclusion.index.to_series().isin(effect.selected)
    roles = ROLES | {"noise": kept.index.difference([f"x{j}" for j in range(1, 7)])}
    rates = (
        {role: kept.reindex(names).mean() for role, names in roles.items()} if "x1" in kept else {}
    )
    notes = " ".join(effect.notes)
    flags = {
        "warned": any(sign in notes for sign in ("overlap:", "too narrow", "be biased")),
        "expanded": "`flexible` added" in notes,
        "indexed": effect.index_share,
    }
    counts = {"terms": effect.inclusion.sum(), "failed": effect.failed, "draws": len(effect.draws)}
    return rates | {name: float(flag) for name, flag in flags.items()} | counts


def _comparators(
    cell: Cell, table: pd.DataFrame, covariates: list[str], propensity: Any
) -> Iterator[tuple[str, textbook.Estimate]]:
    treated, outcome = table.a.to_numpy(float), table.y.to_numpy(float)
    weighted = partial(textbook.weighted, treated, outcome, ratio=cell.scale == "ratio")

    def models(columns: pd.DataFrame) -> tuple[Any, Any]:
        x = np.c_[np.ones(len(table)), columns]
        return expit(x @ textbook.logistic(x, treated)), textbook.predictions(x, treated, outcome)

    if propensity is not None:
        yield "thesis", weighted(propensity)
    if cell.p < cell.n:
        everything = models(as_numbers(table[covariates]))
        yield "iptw", weighted(everything[0])
        yield "aipw", weighted(*everything)
    right = right_columns(cell.design, table, covariates)
    if 2 * right.shape[1] <= cell.n:
        yield "oracle", weighted(*models(right), cap=True)
