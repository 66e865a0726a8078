"""The default Bayesian lasso on simulated tables that its columns can fit exactly."""

import warnings
from itertools import product

import numpy as np
import pandas as pd

import jaxlasso as jl
from benchmarks.tables import markdown

NEW_ROWS = 50
SHAPES = [(50, 100), (100, 200)]
# The first slopes, and the correlation of neighbouring columns. The noise has variance 1.
SIGNALS = {
    "three large": ([3, -2, 1.5], 0),
    "three large, correlated": ([3, -2, 1.5], 0.6),
    "five very large": ([4] * 5, 0),
    "five small": ([0.45] * 5, 0),
    "fifty small": ([0.2, -0.2] * 25, 0),
    "none": ([], 0),
}


def simulate(signal: str, rows: int, columns: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Make columns and a continuous outcome."""
    (slopes, correlation), rng = SIGNALS[signal], np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    for j in range(1, columns):
        x[:, j] = correlation * x[:, j - 1] + np.sqrt(1 - correlation**2) * x[:, j]
    return x, rng.normal(x[:, : len(slopes)] @ slopes)


def linear(signal: str, rows: int, columns: int, adaptive: bool, seed: int) -> dict[str, float]:
    """Say whether one fit's intervals cover the noise variance, and what share of new rows."""
    x, y = simulate(signal, rows + NEW_ROWS, columns, seed)
    post = jl.bayesian_lasso(x[:rows], y[:rows], adaptive=adaptive, seed=seed)
    table, new = post.table(), post.predict_interval(x[rows:])
    return {
        "noise": table.low["noise_variance"] < 1 < table.high["noise_variance"],
        "new": np.mean((new.low < y[rows:]) & (y[rows:] < new.high)),
        "r_hat": table.r_hat.max(),
    }


def separable(rows: int, columns: int, adaptive: bool, seed: int) -> float:
    """Find the largest R-hat where the sign of two columns' sum is the class."""
    x = np.random.default_rng(seed).normal(size=(rows, columns))
    options = {"family": "binomial", "adaptive": adaptive, "seed": seed}
    return jl.bayesian_lasso(x, x[:, 0] + x[:, 1] > 0, **options).table().r_hat.max()


def report(data_sets: int = 20, first_seed: int = 1000) -> None:
    """Print the coverage and the largest R-hat of each kind of table."""
    warnings.simplefilter("ignore", UserWarning)
    seeds = range(first_seed, first_seed + data_sets)
    fits = pd.DataFrame(
        {"Slopes": signal, "Adaptive": str(adaptive), **linear(signal, *shape, adaptive, seed)}
        for signal, shape, adaptive, seed in product(SIGNALS, SHAPES, (False, True), seeds)
    ).groupby(["Adaptive", "Slopes"], sort=True)
    covered = fits[["noise", "new"]].mean().map("{:.0%}".format)
    print(markdown(covered.assign(r_hat=fits["r_hat"].max().map("{:.3f}".format))))
    for shape, adaptive in product([(80, 4), (200, 10), (50, 100)], (False, True)):
        largest = max(separable(*shape, adaptive, seed) for seed in seeds[:5])
        print(f"separable, {shape}, adaptive={adaptive}: largest R-hat {largest:.3f}", flush=True)
