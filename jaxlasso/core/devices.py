"""Host runtime: sharing replicates or chains among threads, devices and hosts."""

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache, partial
from itertools import chain
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxlasso.arrays import Ints
from jaxlasso.core.batching import map_in_threads, on_cpu, thread_count
from jaxlasso.core.programs import Program

# (chunks, their number) -> the same chunks, as tqdm does
Progress = Callable[[Iterable[Any], int], Iterable[Any]]
# indices -> results with one row for each
Work = Callable[[Ints], Any]

PADDING = -1  # the index that fills a chunk's spare places


@cache
def _mesh() -> Mesh:
    return Mesh(np.array(jax.local_devices()), "items")


def on_every_device(shared: Any) -> Any:
    """Copy a pytree to each of this host's devices, once for many calls of ``sharded``."""
    return jax.device_put(shared, NamedSharding(_mesh(), PartitionSpec()))


@partial(Program, static=[0])
def sharded(function: Callable[[Any, Any], Any], shared: Any, items: Any) -> Any:
    """Split ``items`` along their first axis, and call ``function(shared, part)`` on each device.

    The devices never wait for each other, so any number of threads may call this at once.
    """
    split = PartitionSpec("items")
    return jax.shard_map(
        function, mesh=_mesh(), in_specs=(PartitionSpec(), split), out_specs=split, check_vma=False
    )(shared, items)


def each(function: Callable[[Any], Any], items: Any) -> Any:
    """Apply vmap, but not to a single item, whose loops and branches stay plain."""
    if len(jax.tree.leaves(items)[0]) > 1:
        return jax.vmap(function)(items)
    result = function(jax.tree.map(lambda values: values[0], items))
    return jax.tree.map(lambda values: values[None], result)


def take_items(items: Any, indices: Ints) -> Any:
    """Index the first axis of every array in a pytree."""
    return jax.tree.map(lambda values: values[indices], items)


def chunks_at_once() -> int:
    """Count the chunks that keep every core, device and host busy. A GPU takes one batch."""
    return (thread_count() if on_cpu() else 1) * jax.device_count()


def chains_per_device(count: int) -> int:
    """Share out some chains. A CPU runs each alone, since so small a batch has slow products."""
    return 1 if on_cpu() else -(-count // jax.device_count())


def map_chunks(work: Work, count: int, per_device: int, progress: Progress | None = None) -> Any:
    """Work through ``range(count)`` in chunks, and return the results in order.

    Under ``jax.distributed`` each process takes one stretch, and all return the whole.
    """
    stretch, size = -(-count // jax.process_count()), per_device * jax.local_device_count()
    first = stretch * jax.process_index()
    indices = first + np.arange(stretch + -stretch % size)
    indices[indices >= min(first + stretch, count)] = PADDING
    chunks = list(indices.reshape(-1, size))
    with closing(map_in_threads(work, chunks)) as running:
        # The first may compile, which a progress bar would take for the pace of the rest.
        finished = chain([next(running)], running)
        parts = list(progress(finished, len(chunks)) if progress else finished)
    results = jax.tree.map(lambda *part: np.concatenate(part)[:stretch], *parts)
    if jax.process_count() > 1:
        results = process_allgather(results, tiled=True)
    return jax.tree.map(lambda values: values[:count], results)
