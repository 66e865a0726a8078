"""How well ``mixed_lasso`` recovers a simulated rhythm, beside a smoothing spline."""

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


def report(data_sets: int = 20) -> None:
    """Print the mean error, and each variance over its true value."""
    print(f"\nshapes: means over {data_sets} simulated data sets")
    rows = {}
    for peaks in (True, False):
        name = "with peaks" if peaks else "smooth"
        runs = pd.DataFrame(recovery(seed, peaks) for seed in range(data_sets))
        rows[name], rows[f"{name}, Monte Carlo SE"] = runs.mean(), runs.sem()
        with patch("jaxlasso.methods.mixed.saem.fit_curve", _smoothing_spline):
            waves = jl.dictionaries.fourier(HARMONICS, phases=2)
            runs = pd.DataFrame(recovery(s, peaks, dictionary=waves) for s in range(data_sets))
        rows[f"{name}, smoothing spline"] = runs.mean()
    print(pd.DataFrame(rows).T.round(4).to_string(), flush=True)


def report_bands(data_sets: int = 30) -> None:
    """Print how often the 95% band holds the true curve."""
    for peaks in (True, False):
        covered, failed = [], 0
        for seed in range(data_sets):
            table, truth, _ = jl.datasets.rhythms(peaks=peaks, seed=seed)
            mix = jl.mixed_lasso(table, "y", **ROLES, draws=200, seed=seed, progress=False)
            band, true = mix.band(GRID), truth(GRID)
            covered.append(((band["low"] <= true) & (true <= band["high"])).mean())
            failed += mix.failed
        mean, error = pd.Series(covered).agg(["mean", "sem"])
        print(f"bands, peaks {peaks}: {mean:.1%} (SE {error:.1%}), {failed} failed", flush=True)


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
