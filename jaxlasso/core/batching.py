"""How many replicates to compute at once, and on how many threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import jax

T = TypeVar("T")

CACHE_BYTES = 2**24
MEMORY_BYTES = 2**28
MAX_THREADS = 8


def chunk_size(bytes_per_replicate: int) -> int:
    """Choose the replicates per chunk: on the CPU, few enough to stay in cache if possible."""
    if jax.default_backend() != "cpu":
        return max(1, min(4 * MEMORY_BYTES // bytes_per_replicate, 4096))
    # Below 32 replicates, the matrix products lose more than the cache gains.
    wanted = max(CACHE_BYTES // bytes_per_replicate, 32)
    return max(1, min(wanted, MEMORY_BYTES // bytes_per_replicate, 256))


def map_in_threads(function: Callable[[int], T], items: Sequence[int]) -> Iterator[T]:
    """Map a compiled function over ``items``, in order.

    A chunk's operations are too small for XLA to share among cores, so whole chunks are shared.
    """
    yield function(items[0])  # compiles once, before the threads would race to
    in_same_precision = jax.enable_x64(jax.config.read("jax_enable_x64"))
    threads = min(os.cpu_count() or 1, MAX_THREADS) if jax.default_backend() == "cpu" else 1
    with ThreadPoolExecutor(threads, initializer=in_same_precision.__enter__) as pool:
        yield from pool.map(function, items[1:])
