"""The one resampling engine. A replicate is a vector of row weights."""

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxlasso.core.batching import SMALL_OPERATIONS, map_in_threads
from jaxlasso.core.conditionals import dirichlet

# (key, rows) -> row weights that sum to the number of rows
Scheme = Callable[[Array, int], Array]
# (data, row weights, key) -> (estimate, details); an estimate that is not finite has failed
Statistic = Callable[[Any, Array, Array], tuple[Array, Any]]
# (chunks, their number) -> the same chunks, as tqdm does
Progress = Callable[[Iterable[Any], int], Iterable[Any]]


def bootstrap(key: Array, rows: int) -> Array:
    """Count each row's appearances in a sample with replacement."""
    picks = (jax.random.bits(key, (rows,), jnp.uint32) * (rows / 2**32)).astype(jnp.int32)
    return jnp.zeros(rows).at[picks].add(1, mode="clip")


def bayesian_bootstrap(key: Array, rows: int) -> Array:
    """Draw flat Dirichlet weights with mean 1."""
    return rows * dirichlet(key, rows)


class Replicates(NamedTuple):
    """Every replicate's result, failed or not, and each row weight's covariance with the rest."""

    estimates: NDArray[np.float64]
    details: Any
    covariance: NDArray[np.float64]


class Resampler(NamedTuple):
    """Evaluates a statistic under random row weights, ``chunk`` replicates at a time.

    Replicate ``i`` depends on the key and ``i`` alone. ``statistic`` and ``scheme`` are static,
    and ``data`` is any pytree, so new data of the same shape compiles nothing.
    """

    statistic: Statistic
    scheme: Scheme
    rows: int
    chunk: int

    def original(self, data: Any, key: Array) -> tuple[float, Any]:
        """Evaluate the statistic on the sample itself, with the replicates' compiled program."""
        results, _ = jax.device_get(_run_chunk(self, data, key, 0, 0, True))
        estimate, details = jax.tree.map(lambda values: values[0], results)
        return float(estimate), details

    def run(
        self, data: Any, key: Array, count: int, progress: Progress | None = None
    ) -> Replicates:
        """Evaluate ``count`` replicates."""

        def run_from(first: int) -> Any:
            return jax.device_get(_run_chunk(self, data, key, first, count, False))

        firsts = range(0, count, self.chunk)
        parts, moments = [], np.zeros((2, self.rows))
        with closing(map_in_threads(run_from, firsts)) as running:
            # The first may compile, which a progress bar would take for the pace of the rest.
            chunks = chain([next(running)], running)
            for part, part_moments in progress(chunks, len(firsts)) if progress else chunks:
                parts.append(part)
                moments += part_moments
        estimates, details = jax.tree.map(lambda *part: np.concatenate(part)[:count], *parts)
        good = estimates[np.isfinite(estimates)]
        mean_weight, mean_product = moments / max(len(good), 1)
        mean_estimate = good.sum() / max(len(good), 1)
        return Replicates(estimates, details, mean_product - mean_weight * mean_estimate)


@partial(jax.jit, static_argnums=0, compiler_options=SMALL_OPERATIONS)
def _run_chunk(
    resampler: Resampler, data: Any, key: Array, first: int, count: int, original: bool
) -> tuple[tuple[Array, Any], Array]:
    def replicate(index: Array) -> tuple[Array, tuple[Array, Any]]:
        weight_key, statistic_key = (jax.random.fold_in(key, 2 * index + k) for k in range(2))
        weights = jnp.where(original, 1, resampler.scheme(weight_key, resampler.rows))
        return weights, resampler.statistic(data, weights, statistic_key)

    indices = first + jnp.arange(resampler.chunk)
    weights, (estimates, details) = jax.vmap(replicate)(indices)
    counted = jnp.isfinite(estimates) & (indices < count)
    return (estimates, details), jnp.stack([counted, jnp.where(counted, estimates, 0)]) @ weights


def smoothed_std_error(replicates: Replicates) -> float:
    """Estimate the standard error of the mean of bootstrap replicates (Efron 2014).

    The variance is ``Σ_i cov(count_i, estimate)²``, less its Monte Carlo bias. Its relative
    noise is about ``√(2 rows) / replicates``. Above 5%, the replicates' plain standard deviation
    is returned instead, which is slightly conservative.
    """
    estimates = replicates.estimates[np.isfinite(replicates.estimates)]
    rows, count, plain = len(replicates.covariance), len(estimates), estimates.var(ddof=1)
    smoothed = np.sum(replicates.covariance**2) - rows * plain / count
    reliable = np.sqrt(2 * rows) / count <= 0.05 and smoothed > 0
    return float(np.sqrt(smoothed if reliable else plain))
