"""The one resampling engine. A replicate is a vector of row weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from jax.typing import ArrayLike

from jaxlasso.arrays import Floats, Ints
from jaxlasso.core.batching import map_in_threads
from jaxlasso.core.conditionals import dirichlet
from jaxlasso.core.devices import PADDING, Progress, Work, map_chunks, on_every_device, sharded

# (key, rows) -> row weights with mean 1. Bind arrays to one with `jax.tree_util.Partial`.
Scheme = Callable[[Array, int], Array]
# (data, row weights, key) -> (estimates, details); unless all the estimates are finite, it failed
Statistic = Callable[[Any, Array, Array], tuple[Array, Any]]


def bootstrap(key: Array, rows: int, n_rows: ArrayLike | None = None) -> Array:
    """Count each row's appearances in a sample with replacement.

    Parameters
    ----------
    key, rows
        The noise, and the static length of the result.
    n_rows : scalar, optional
        Sample only so many of the first rows, where the others are padding.

    Examples
    --------
    >>> import jax
    >>> from jaxlasso import core
    >>> counts = core.bootstrap(jax.random.key(0), 5)
    >>> counts.shape, float(counts.sum())
    ((5,), 5.0)
    """
    n_rows = rows if n_rows is None else n_rows
    return jnp.zeros(rows).at[_pick(key, rows, n_rows)].add(jnp.arange(rows) < n_rows, mode="clip")


def bayesian_bootstrap(key: Array, rows: int) -> Array:
    """Draw flat Dirichlet weights with mean 1.

    Parameters
    ----------
    key, rows
        The noise, and the static length of the result.

    Examples
    --------
    >>> import jax
    >>> from jaxlasso import core
    >>> keys = jax.random.split(jax.random.key(0), 100)
    >>> jax.vmap(core.bayesian_bootstrap, (0, None))(keys, 5).shape
    (100, 5)
    """
    return rows * dirichlet(key, rows)


def survey_bootstrap(sizes: Ints, clusters: Ints) -> Scheme:
    """Make Rao and Wu's scheme, which draws n - 1 of a stratum's n clusters, and scales them up.

    Parameters
    ----------
    sizes : (strata,)
        Each stratum's number of clusters, in NumPy. A cluster need have no rows.
    clusters : (rows,)
        Each row's cluster. They are numbered stratum by stratum.

    Returns
    -------
    (key, rows) -> (rows,)
        A function that draws weights, as ``bootstrap`` does.

    Examples
    --------
    >>> import jax
    >>> import numpy as np
    >>> from jaxlasso import core
    >>> scheme = core.survey_bootstrap(np.array([2]), np.array([0, 0, 1, 1]))
    >>> sorted(scheme(jax.random.key(0), 4).tolist())
    [0.0, 0.0, 2.0, 2.0]
    """
    stratum = np.repeat(np.arange(len(sizes)), sizes - 1)  # of each draw
    first, size = (np.cumsum(sizes) - sizes)[stratum], sizes[stratum]
    return Partial(_rao_wu, *jax.device_put((np.zeros(sizes.sum()), first, size, clusters)))


def _rao_wu(
    zeros: Array, first: Array, size: Array, clusters: Array, key: Array, rows: int
) -> Array:
    picks = first + _pick(key, len(size), size)
    return zeros.at[picks].add(size / (size - 1), mode="clip")[clusters]


def _pick(key: Array, count: int, among: Any) -> Array:
    return (jax.random.bits(key, (count,), jnp.uint32) * (among / 2.0**32)).astype(jnp.int32)


class Replicates(NamedTuple):
    """Every replicate's result, failed or not."""

    estimates: Floats  # (replicates, ...)
    details: Any


class Resampler(NamedTuple):
    """Evaluates a statistic under random row weights, ``chunk`` replicates to a device.

    Replicate ``i`` depends on the key and ``i`` alone. ``statistic`` and ``scheme`` are static,
    and ``data`` is any pytree, so new data of the same shape compiles nothing.
    """

    statistic: Statistic
    scheme: Scheme
    rows: int
    chunk: int

    def original(self, data: Any, key: Array) -> tuple[Any, Any]:
        """Evaluate the statistic on the sample itself, with the replicates' compiled program."""
        # Padding has unit weights.
        padding = np.full(self.chunk * jax.local_device_count(), PADDING)
        (results,) = map_in_threads(self._bind(data, key), [padding])  # open to Ctrl-C
        return jax.tree.map(lambda values: values[0], results)

    def run(
        self,
        data: Any,
        key: Array,
        count: int,
        progress: Progress | None = None,
        retain: Callable[[Any], Any] = lambda details: details,
    ) -> Replicates:
        """Evaluate ``count`` replicates; ``retain`` picks the details to keep from each chunk's."""
        work = self._bind(data, key, retain)
        return Replicates(*map_chunks(work, count, self.chunk, progress))

    def _bind(
        self, data: Any, key: Array, retain: Callable[[Any], Any] = lambda details: details
    ) -> Work:
        scheme = self.scheme if isinstance(self.scheme, Partial) else Partial(self.scheme)
        chunk, shared = _Chunk(self.statistic, self.rows), on_every_device((scheme, data, key))

        def work(indices: Ints) -> tuple[Any, Any]:
            estimates, details = sharded(chunk, shared, indices)
            return jax.device_get((estimates, retain(details)))

        return work


@dataclass(frozen=True)
class _Chunk:
    """One device's replicates."""

    statistic: Statistic
    rows: int

    def __call__(self, shared: tuple[Scheme, Any, Array], indices: Array) -> tuple[Array, Any]:
        scheme, data, key = shared

        def replicate(index: Array) -> tuple[Array, Any]:
            weight_key, statistic_key = (jax.random.fold_in(key, 2 * index + k) for k in range(2))
            weights = jnp.where(index == PADDING, 1, scheme(weight_key, self.rows))
            return self.statistic(data, weights, statistic_key)

        return jax.vmap(replicate)(indices)
