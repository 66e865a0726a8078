"""Small calls of every public function. As a script, it saves what the named ones draw.

Usage: python calls.py FILE CPU_DEVICES PORT PROCESSES PROCESS_ID NAME...
"""

import sys
import warnings

import jax
import numpy as np

import jaxlasso as jl


def causal(method, rows=200, columns=6, **options):
    table, covariates, _ = jl.datasets.scenario(2, rows, columns)
    options = {"treatment": "a", "covariates": covariates, "draws": 203} | options
    effect = method(table, "y", **options)
    return np.concatenate([effect.draws, effect.coef, [effect.std_error]])


def regression(method, outcome="y", rows=200, **options):
    table, covariates, _ = jl.datasets.scenario(2, rows, 6)
    return method(table, outcome, covariates=covariates, **options)


def posterior(**options):
    options = {"chains": 5, "warmup": 100, "draws": 100} | options
    return regression(jl.bayesian_lasso, **options).draws["coef"]


def mixed(**options):
    table = jl.datasets.rhythms(12, 10).data
    mix = jl.mixed_lasso(table, "y", group="id", draws=10, **options)
    return np.append(mix.table().to_numpy(float), mix.predict(table))


CALLS = {
    "ipw": lambda **options: causal(jl.ipw, **options),
    "auto": lambda: causal(jl.ipw, draws="auto"),
    "bayesian_lasso": posterior,
    "oal": lambda **options: causal(jl.oal, **options),
    "bayesian_oal": lambda **options: causal(jl.bayesian_oal, **{"sweeps": 300} | options),
    "lasso": lambda **options: regression(jl.lasso, **{"draws": 203} | options).draws.to_numpy(),
    "screened": lambda: causal(jl.bayesian_oal, columns=120, refit=False, sweeps=300),
    "logistic": lambda **options: posterior(outcome="a", family="binomial", **options),
    "wide": lambda: posterior(rows=11, adaptive=True, warmup=0, draws=10),
    # Its trajectories are chaotic, so rounding would soon part longer chains.
    "nuts": lambda: posterior(sampler="nuts", warmup=20, draws=10),
    "curve": lambda: mixed(time="time", period=1.0, iterations=30),
    "linear_mixed": lambda: mixed(covariates=["time"]),
}

if __name__ == "__main__":
    file, devices, port, processes, process, *names = sys.argv[1:]
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", int(devices))
    if int(processes) > 1:
        jax.distributed.initialize(f"127.0.0.1:{port}", int(processes), int(process))
    assert jax.device_count() == int(devices) * int(processes)
    with warnings.catch_warnings(action="ignore"):
        np.savez(file, **{name: CALLS[name]() for name in names})
