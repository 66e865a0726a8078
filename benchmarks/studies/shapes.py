"""How well ``mixed_lasso`` recovers a simulated rhythm, beside a smoothing spline."""

import os
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

import jaxlasso as jl
from jaxlasso.core.linalg import solve_positive
from jaxlasso.methods.mixed.curve_step import Atoms
from jaxlasso.methods.mixed.selection import Selected

GRID = np.arange(2048) / 2048
HARMONICS = 60
CURVES = {"With two sharp peaks": True, "Smooth": False}
ROLES: dict[str, Any] = {"time": "time", "group": "id", "period": 1.0}


def aligned_error(curve: Callable[[Any], Any], truth: Callable[[Any], Any]) -> float:
    """Integrate the squared error over a period, after the best shift and scale."""
    found, true = curve(GRID), truth(GRID)
    products = np.fft.irfft(np.fft.rfft(true) * np.fft.rfft(found).conj())
    return float((true @ true - products.max() ** 2 / (found @ found)) / len(GRID))


def recovery(seed: int, peaks: bool = True, **options: Any) -> pd.Series:
    """Fit one simulated table, and compare the curve and the variances with the truth."""
    table, truth, effects = jl.datasets.rhythms(peaks=peaks, seed=seed)
    mix = jl.mixed_lasso(table, "y", **ROLES, seed=seed, **options)
    found = {"error": aligned_error(mix.curve, truth), "noise": mix.noise_variance / 0.16}
    return pd.concat([pd.Series(found), np.diagonal(mix.covariance) / effects.var()])


def report(data_sets: int = 20) -> pd.DataFrame:
    """Give the mean error, and each variance over its true value."""
    rows = {}
    for name, peaks in CURVES.items():
        ours = pd.DataFrame(recovery(seed, peaks) for seed in range(data_sets)).mean()
        with (
            patch("jaxlasso.methods.mixed.saem.fit_curve", _smoothing_spline),
            patch.dict(os.environ, JAXLASSO_CACHE_DIR=""),  # no later fit may load this code
        ):
            waves = jl.dictionaries.fourier(HARMONICS, phases=2)
            spline = [recovery(s, peaks, dictionary=waves)["error"] for s in range(data_sets)]
        rows[name] = {"Error": ours["error"], "Smoothing spline's": np.mean(spline)}
        rows[name] |= {f"Variance of {part}": f"{ours[part]:.2f}" for part in ours.index[1:]}
    return pd.DataFrame(rows).T.rename_axis("True curve")


def report_bands(data_sets: int = 30) -> pd.DataFrame:
    """Give how often the 95% band holds the true curve."""
    rows = []
    for name, peaks in CURVES.items():
        covered, failed = [], 0
        for seed in range(data_sets):
            table, truth, _ = jl.datasets.rhythms(peaks=peaks, seed=seed)
            mix = jl.mixed_lasso(table, "y", **ROLES, draws=200, seed=seed, progress=False)
            band, true = mix.band(GRID), truth(GRID)
            covered.append(((band["low"] <= true) & (true <= band["high"])).mean())
            failed += mix.failed
        rows.append([name, *100 * pd.Series(covered).agg(["mean", "sem"]), failed])
    return pd.DataFrame(rows, columns=["True curve", "Coverage, %", "Its SE", "Failed draws"])


def _smoothing_spline(atoms: Atoms, sums: Array, noise_variance: Array, *_: Any) -> Selected:
    """Take the lasso's place in the loop: penalise the second derivative, as Mallows's Cp asks."""
    gram, score = jnp.inner(atoms.table * sums[0][None], atoms.table), atoms.table @ sums[1]
    roughness = jnp.repeat(jnp.arange(1.0, HARMONICS + 1), 2) ** 4

    def fit(level: Array) -> tuple[Array, Array]:
        inverse = solve_positive(gram + jnp.diag(level * roughness), jnp.eye(len(score)))
        coef = inverse @ score
        return coef @ (gram @ coef - 2 * score) + 2 * noise_variance * (inverse * gram).sum(), coef

    criteria, coefs = jax.lax.map(fit, jnp.logspace(-5, 2, 15))
    return Selected(coefs[criteria.argmin()], coefs[criteria.argmin()], jnp.array(True))
