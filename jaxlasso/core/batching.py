"""Host runtime: how many rows and replicates to compute at once, and on how many threads."""

import operator
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np

from jaxlasso.machine import core_count

CACHE_BYTES = 2**25
MEMORY_BYTES = 2**28
HOST_BYTES = 3 * 2**29  # for all the CPU's chunks together
MAX_THREADS = 8
MOST_ON_ACCELERATORS = 2048  # together, so that the default draws keep them all busy


def padded_rows(rows: int, least_step: int = 32) -> int:
    """Round up, by at most a sixteenth or a step, so that near sizes share their programs."""
    return rows + -rows % max(2 ** rows.bit_length() // 32, least_step)


def padded_columns(columns: int) -> int:
    """Round up to a multiple of 8, or of 16 if many, so that editing a model seldom compiles."""
    return columns + -columns % (8 if columns < 64 else 16)


def pad(values: Any, *lengths: int, fill: float = 0) -> Any:
    """Lengthen the first axes of an array, on the host. One that is long enough is not copied."""
    shape = (*lengths, *np.shape(values)[len(lengths) :])
    if shape == np.shape(values):
        return values
    padded = np.full(shape, fill, values.dtype)
    padded[*map(slice, values.shape)] = values
    return padded


def pad_columns[T](arrays: T) -> T:
    """Lengthen every axis of every array in a pytree, as ``padded_columns`` says."""
    return jax.tree.map(lambda values: pad(values, *map(padded_columns, np.shape(values))), arrays)


def on_cpu() -> bool:
    """Say whether there is no accelerator."""
    return jax.default_backend() == "cpu"


def thread_count() -> int:
    """Count the chunks in flight. An accelerator's second hides the host's share of the first."""
    if not on_cpu():
        return 2
    return max(min(core_count(), MAX_THREADS) // jax.local_device_count(), 1)


def chunk_bytes() -> int:
    """Give one chunk its share of a device's memory."""
    if on_cpu():
        return HOST_BYTES // (thread_count() * jax.local_device_count())
    statistics = jax.local_devices()[0].memory_stats() or {}  # some allocators keep none
    return statistics.get("bytes_limit", 4 * HOST_BYTES) // (4 * thread_count())


def chunk_size(rows: int, columns: int, most_on_cpu: int = 256) -> int:
    """Choose each device's replicates per chunk, for a statistic that fits models of this size."""
    replicate_bytes = 8 * (min(4 * columns, 10) * rows + 16 * columns**2)
    # Stay in cache, unless the rows dominate: then a chunk should share each pass over them.
    wanted = max(CACHE_BYTES // replicate_bytes, min(128 * rows // columns**2, 32))
    return _within_memory(min(wanted, most_on_cpu), replicate_bytes)


def screened_chunk_size(rows: int, columns: int) -> int:
    """Choose each device's replicates per chunk, where each has copies of its own columns."""
    return _within_memory(min(MEMORY_BYTES // (64 * rows * columns), 25), 64 * rows * columns)


def looping_chunk_size(cells: int) -> int:
    """Choose each device's replicates per chunk, where each loops long over so many ``cells``.

    A batch runs every branch and waits for its slowest, which only pays on an accelerator.
    """
    return 1 if on_cpu() else min(_within_memory(1, 128 * cells), 128)


def _within_memory(wanted_on_cpu: int, replicate_bytes: int) -> int:
    wanted = wanted_on_cpu if on_cpu() else max(MOST_ON_ACCELERATORS // jax.device_count(), 128)
    size = max(min(wanted, chunk_bytes() // replicate_bytes), 1)
    # On the CPU a power of two, so that the usual counts of draws leave no chunk partly empty.
    return 2 ** (size.bit_length() - 1) if on_cpu() else size


def map_in_threads[T](function: Callable[[Any], T], items: Sequence[Any]) -> Generator[T]:
    """Map a compiled function over ``items``, in order.

    A chunk's operations are too small for XLA to share among cores, so whole chunks are shared.
    """
    with _threads(thread_count()) as pool:
        futures = deque(pool.submit(function, item) for item in items)
        while futures:
            # Once polars is imported, Ctrl-C no longer ends a wait that has no time limit.
            if wait([futures[0]], timeout=0.1).done:
                yield futures.popleft().result()


@contextmanager
def compile_aside(*compilations: Callable[[], Any]) -> Iterator[None]:
    """Compile programs on another core, for later calls, while the block compiles its own."""
    with _threads(1) as pool:
        compiled = pool.map(operator.call, compilations)
        yield
        list(compiled)


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    in_same_precision = jax.enable_x64(jax.config.read("jax_enable_x64"))
    pool = ThreadPoolExecutor(count, initializer=in_same_precision.__enter__)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C waits for no chunk
