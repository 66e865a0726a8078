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
from jaxlasso.core.batching import map_in_threads, pad, padded_rows
from jaxlasso.core.conditionals import dirichlet
from jaxlasso.core.devices import (
    PADDING,
    Progress,
    Work,
    each,
    map_chunks,
    on_every_device,
    sharded,
)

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


def survey_bootstrap(sizes: Ints, clusters: Ints) -> RaoWu:
    """Make Rao and Wu's scheme, which draws n - 1 of a stratum's n clusters, and scales them up.

    Parameters
    ----------
    sizes : (strata,)
        Each stratum's number of clusters, in NumPy. A cluster need have no rows. One that is alone
        in its stratum is always drawn.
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
    drawn = np.maximum(sizes - 1, 1)
    of_cluster, of_draw = (np.repeat(np.arange(len(sizes)), counts) for counts in (sizes, drawn))
    first, size = (np.cumsum(sizes) - sizes)[of_draw], sizes[of_draw]
    # So that near numbers of clusters share their programs, spare draws have no weight.
    arrays = first, size, size / drawn[of_draw], 1 + of_cluster
    padded = (pad(values, padded_rows(len(of_cluster))) for values in arrays)
    return RaoWu(*jax.device_put((*padded, clusters)))


class RaoWu(NamedTuple):
    """A survey's resampling scheme."""

    first: Array  # for each draw, like the next two: its stratum's first cluster
    size: Array  # its stratum's number of clusters
    scale: Array
    strata: Array  # per cluster, from 1
    clusters: Array  # per row

    def __call__(self, key: Array, rows: int) -> Array:
        """Draw the rows' weights."""
        picks = self.first + _pick(key, len(self.size), self.size)
        return jnp.zeros_like(self.scale).at[picks].add(self.scale, mode="clip")[self.clusters]

    def by_cluster(self, values: Floats) -> Floats:
        """Turn (sums, rows) values into terms whose squares add up to each sum's variance."""
        strata, clusters = np.asarray(self.strata), np.asarray(self.clusters)
        totals = np.array([np.bincount(clusters, row, len(strata)) for row in values])
        size = np.bincount(strata)[strata]
        means = np.array([np.bincount(strata, row)[strata] for row in totals]) / size
        return (totals - means) * np.sqrt(size / np.maximum(size - 1, 1))


class Published(NamedTuple):
    """Listed replicates. They share one key, since a jackknife would magnify their noise."""

    factors: Array  # (replicates, rows)

    @classmethod
    def after_the_sample(cls, factors: Floats, rows: int) -> Published:
        """List unit weights first, so that the estimate is made just as its replicates are."""
        listed = np.vstack([np.ones(factors.shape[1]), factors])
        return cls(jax.device_put(pad(listed, len(listed), rows)))


Survey = RaoWu | Published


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
    scheme: Scheme | Survey
    rows: int
    chunk: int

    def original(self, data: Any, key: Array) -> tuple[Any, Any]:
        """Evaluate the statistic on the sample itself, with the replicates' compiled program."""
        (results,) = map_in_threads(self._bind(data, key), [self._padding])  # open to Ctrl-C
        return jax.tree.map(lambda values: values[0], results)

    def run(
        self,
        data: Any,
        key: Array,
        count: int,
        progress: Progress | None = None,
        retain: Callable[[Any], Any] = lambda details: details,
        first: int = 0,
    ) -> Replicates:
        """Evaluate ``count`` replicates from ``first``; ``retain`` picks the details to keep."""
        work = self._bind(data, key, retain, first)
        return Replicates(*map_chunks(work, count, self.chunk, progress))

    def compile(self, data: Any, key: Array) -> None:
        """Prepare the program that ``run`` needs."""
        sharded.compile(*self._arguments(data, key), self._padding)

    @property
    def _padding(self) -> Ints:
        """A chunk of replicates that have unit weights."""
        return np.full(self.chunk * jax.local_device_count(), PADDING)

    def _arguments(self, data: Any, key: Array) -> tuple[_Chunk, Any]:
        scheme = self.scheme if isinstance(self.scheme, Partial | Survey) else Partial(self.scheme)
        return _Chunk(self.statistic, self.rows), on_every_device((scheme, data, key))

    def _bind(
        self,
        data: Any,
        key: Array,
        retain: Callable[[Any], Any] = lambda details: details,
        first: int = 0,
    ) -> Work:
        arguments = self._arguments(data, key)

        def work(indices: Ints) -> tuple[Any, Any]:
            numbers = np.where(indices == PADDING, PADDING, first + indices)
            estimates, details = sharded(*arguments, numbers)
            return jax.device_get((estimates, retain(details)))

        return work


@dataclass(frozen=True)
class _Chunk:
    """One device's replicates."""

    statistic: Statistic
    rows: int

    def __call__(self, shared: tuple[Any, Any, Array], indices: Array) -> tuple[Array, Any]:
        scheme, data, key = shared

        def replicate(index: Array) -> tuple[Array, Any]:
            if isinstance(scheme, Published):
                return self.statistic(data, scheme.factors[jnp.maximum(index, 0)], key)
            weight_key, statistic_key = (jax.random.fold_in(key, 2 * index + k) for k in range(2))
            weights = jnp.where(index == PADDING, 1, scheme(weight_key, self.rows))
            return self.statistic(data, weights, statistic_key)

        return each(replicate, indices)
