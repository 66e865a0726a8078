"""How many replicates to compute at once, and on how many threads."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import jax
from jax.stages import Compiled, Lowered

T = TypeVar("T")

CACHE_BYTES = 2**24
MEMORY_BYTES = 2**28
MAX_THREADS = 8
# For loops of operations so small that splitting each, among cores or into a tree of partial sums,
# costs more than it saves.
SMALL_OPERATIONS = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner,tree_reduction_rewriter"}


def chunk_size(rows: int, columns: int, most_on_cpu: int = 256) -> int:
    """Choose the replicates per chunk, for a statistic that fits models of this size."""
    replicate_bytes = 8 * (min(4 * columns, 24) * rows + 16 * columns**2)
    if jax.default_backend() != "cpu":
        return max(1, min(4 * MEMORY_BYTES // replicate_bytes, 4096))
    # Stay in cache, unless the rows dominate: then a chunk should share each pass over them.
    wanted = max(CACHE_BYTES // replicate_bytes, min(128 * rows // columns**2, 32))
    return max(1, min(wanted, MEMORY_BYTES // replicate_bytes, most_on_cpu))


def screened_chunk_size(rows: int, columns: int) -> int:
    """Do the same where each replicate has copies of its own columns."""
    cpu, replicate_bytes = jax.default_backend() == "cpu", 64 * rows * columns
    return max(1, min(MEMORY_BYTES * (1 if cpu else 4) // replicate_bytes, 25 if cpu else 1024))


def map_in_threads(function: Callable[[int], T], items: Sequence[int]) -> Generator[T, None, None]:
    """Map a compiled function over ``items``, in order.

    A chunk's operations are too small for XLA to share among cores, so whole chunks are shared.
    """
    in_same_precision = jax.enable_x64(jax.config.read("jax_enable_x64"))
    threads = min(os.cpu_count() or 1, MAX_THREADS) if jax.default_backend() == "cpu" else 1
    with ThreadPoolExecutor(threads, initializer=in_same_precision.__enter__) as pool:
        yield from pool.map(function, items)


@contextmanager
def compile_aside(program: Lowered) -> Iterator[Future[Compiled]]:
    """Compile a float64 program on another core, while the block compiles its own."""
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(jax.enable_x64(True)(program.compile))
