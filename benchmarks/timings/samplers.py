"""The Bayesian lasso's effective samples per second, beside NumPyro's NUTS on the same model."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from numpyro.infer import MCMC, NUTS
from sklearn.datasets import load_diabetes

import jaxlasso as jl
from benchmarks.timings.paths import simulate
from benchmarks.timings.timing import measure
from jaxlasso.core.batching import map_in_threads
from jaxlasso.core.models import linear_lasso
from jaxlasso.results.chains import posterior_table

CHAINS, WARMUP = 4, 500


def summed_model(gram: Any, score: Any, rows: int) -> None:
    """Write the same posterior for centred data of variance 1, with no pass over the rows."""
    log_sd = numpyro.sample("log_sd", dist.ImproperUniform(dist.constraints.real, (), ()))
    variance = numpyro.deterministic("noise_variance", jnp.exp(2 * log_sd))
    squared = numpyro.sample("penalty_squared", dist.Gamma(0.1, 0.1))
    laplace = dist.Laplace(0, jnp.sqrt(variance / squared)).expand(score.shape).to_event()
    coef = numpyro.sample("coef", laplace)
    squares = rows - 2 * coef @ score + coef @ gram @ coef
    numpyro.factor("likelihood", -(rows - 1) * log_sd - squares / (2 * variance))


def report() -> pd.DataFrame:
    """Give each table's least bulk ESS per second: over everything, and over coefficients."""
    x, y = load_diabetes(return_X_y=True)
    tables = {
        "Diabetes, 442 × 10": ((x - x.mean(axis=0)) / x.std(axis=0), (y - y.mean()) / y.std())
    }
    for shape in [(1147, 26), (500, 100), (100, 500)]:
        tables["Scenario 1, {:,} × {}".format(*shape)] = simulate(*shape, 0.2, "gaussian")
    rows = []
    for name, (x, y) in tables.items():
        wide = x.shape[1] > len(x)
        draws = 1000 if wide else 5000
        jax.clear_caches()
        with warnings.catch_warnings(action="ignore"):
            timing = measure(
                partial(jl.bayesian_lasso, x, y, draws=draws, penalty_prior=(0.1, 0.1))
            )
        ours = least_ess(timing.result.draws, "penalty") / timing.warm
        row = {
            "Data": name,
            "Cold, s": timing.cold,
            "Warm, s": timing.warm,
            "ESS per second": ours[0],
        }
        over_nuts = ours / nuts(linear_lasso, (x, y), False, draws)
        row |= {"Over NUTS": over_nuts[0], "On the coefficients alone": over_nuts[1]}
        if not wide:
            tuned = nuts(summed_model, (x.T @ x, x.T @ y, len(y)), True, draws)
            row["Over tuned NUTS"] = ours[0] / tuned[0]
        rows.append(row)
    return pd.DataFrame(rows)


def least_ess(draws: dict[str, Any], penalty: str) -> Any:
    """Return the least bulk ESS over everything, and over the coefficients."""
    values = np.dstack([draws["coef"], draws.get("noise_variance", draws[penalty]), draws[penalty]])
    ess = posterior_table(values, list(map(str, range(values.shape[2]))))["ess"].to_numpy()
    return np.array([ess.min(), ess[:-2].min()])


def nuts(model: Callable[..., None], data: Any, dense: bool, draws: int) -> Any:
    """Compile a whole chain ahead of time, and run the chains on every core, as jaxlasso does."""

    def chain(seed: int, data: Any) -> Any:
        kernel = NUTS(model, dense_mass=dense)
        run = MCMC(kernel, num_warmup=WARMUP, num_samples=draws, progress_bar=False)
        run.run(jax.random.key(seed), *data)
        return run.get_samples()

    with jax.enable_x64(True):
        compiled = jax.jit(chain).lower(0, data).compile()
        started = time.perf_counter()
        chains = list(map_in_threads(lambda i: jax.device_get(compiled(i, data)), range(CHAINS)))
        seconds = time.perf_counter() - started
    return least_ess(jax.tree.map(lambda *c: np.stack(c), *chains), "penalty_squared") / seconds
