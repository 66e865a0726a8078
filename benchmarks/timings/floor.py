"""The two headline jobs' arithmetic and memory traffic, and the least time that they allow."""

import os
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

import jaxlasso as jl
from benchmarks.timings.jobs import JOBS
from benchmarks.timings.timing import measure
from jaxlasso.api.causal.preparation import to_study
from jaxlasso.data.causal.design import Roles, build_design
from jaxlasso.methods.causal import oal
from jaxlasso.methods.causal.fitting import fit_propensity
from jaxlasso.methods.causal.linearised import for_replicates
from jaxlasso.methods.causal.outcome import strengths
from jaxlasso.methods.causal.study import Study

TRANSCENDENTAL, PHILOX = 20, 60  # operations for an exponential or a logarithm, and a random word


class Work(NamedTuple):
    """Operations in each precision, and bytes of row vectors written and read."""

    single: float
    double: float
    moved: float


def report() -> pd.DataFrame:
    """Give each job's counts, its floor on this machine, and its warm time over that."""
    rates = [_product_rate(np.float32), _product_rate(np.float64), _copy_rate()]
    table, covariates, _ = jl.datasets.predise_stand_in()
    with jax.enable_x64(True):
        steps = _mean_steps(to_study(build_design(table, Roles("y", "a"), covariates), False))
    n, p = len(table), 1 + len(covariates)
    rows = {}
    for name, work in {"oal": _oal(n, p, steps), "bayesian_oal": _bayesian_oal(n, p)}.items():
        single, double, moved = np.divide(work, rates)
        rows[f"`{name}`"] = {
            "GFLOP in float32": work.single / 1e9,
            "GFLOP in float64": work.double / 1e9,
            "Traffic, GB": work.moved / 1e9,
            "Arithmetic, s": single + double,
            "Traffic, s": moved,
            "Ours over the floor": measure(JOBS[name].prepare()).warm / max(single + double, moved),
        }
    return pd.DataFrame(rows).T.rename_axis("Job")


def _oal(n: int, p: int, steps: float, resamples: int = 10_000) -> Work:
    """Count the strengths' Gram matrix, the steps, a pass for each wAMD, and the estimate's."""
    gram, solve, row_pass = n * p * (p + 1), p**3 / 3 + 10 * p**2, n * (4 * p + TRANSCENDENTAL)
    rounded, exact = steps + 9, 2  # passes in single precision, and in double
    single = n * PHILOX + rounded * row_pass + steps * solve
    double = gram + exact * row_pass + solve
    return Work(*resamples * np.array([single, double, 5 * n * (4 * rounded + 8 * exact)]))


def _bayesian_oal(n: int, p: int, count: int = 20_000) -> Work:
    """Count a likelihood and a factorisation for each sweep, and a weighted mean for each draw."""
    sweep = n * (2 * p + 2 * TRANSCENDENTAL) + p**3 / 3 + 6 * p**2
    single, double = n * (PHILOX + TRANSCENDENTAL), sweep + 10 * n
    return Work(*count * np.array([single, double, 8 * n * (4 + 4)]))


def _mean_steps(study: Study) -> float:
    def steps(weights: jax.Array) -> jax.Array:
        penalties = oal.penalties(study, strengths(study, weights))
        return fit_propensity(warm, weights, penalties).iterations

    _, model = jax.jit(oal.replicate)(study, np.ones(study.rows), jax.random.key(0))
    warm = for_replicates(study, model, oal.WAMD_STRICTNESS)
    shares = np.asarray(study.sample.weights) / study.sample.weights.sum()
    counts = np.random.default_rng(0).multinomial(int(study.sample.n_rows), shares, 200)
    return float(jax.jit(jax.vmap(steps))(1.0 * counts).mean())


def _product_rate(kind: type) -> float:
    matrix = np.random.default_rng(0).random((1500, 1500)).astype(kind)
    with jax.enable_x64(True):
        square, placed = jax.jit(lambda a: a @ a), jax.device_put(matrix)
        return 2 * 1500**3 / measure(lambda: square(placed).block_until_ready(), 1).warm


def _copy_rate() -> float:
    source, target = np.ones((2, 2**15))

    def copy() -> None:
        for _ in range(1000):
            target[:] = source

    return (os.cpu_count() or 1) * 2000 * source.nbytes / measure(copy, 1).warm
