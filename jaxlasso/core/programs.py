"""Host runtime: compiled entry points, kept in memory and on disk."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial, update_wrapper
from threading import Lock
from typing import Any

import jax
from jax.sharding import NamedSharding
from jax.stages import Compiled

from jaxlasso.core import program_files
from jaxlasso.core.batching import on_cpu
from jaxlasso.machine import release_memory

KEPT_SHAPES = 8
# Delete an option once `python -m benchmarks causal` is no slower without it. Do not add XLA's
# fast-compile preset: in JAX 0.12 it can hand LAPACK a transposed matrix, with no error.
OPTIONS = {
    # Our loops' operations are so small that splitting each, among cores or into a tree of partial
    # sums, costs more than it saves.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,tree_reduction_rewriter",
    "xla_cpu_multi_thread_eigen": False,
    "xla_cpu_experimental_ynn_fusion_type": "",  # that library's products always use the pool
    "xla_cpu_prefer_vector_width": 512,
}
# JAX's settings, but for those that only log or cache. Later imports add some that we never meet.
SETTINGS = [name for name in jax.config.values if "_log" not in name and "cache" not in name]


class _Slot:
    """The place of one signature's code, which the first thread to need it fills."""

    def __init__(self, signature: Hashable) -> None:
        self.signature, self.lock = signature, Lock()
        self.compiled: Compiled | None = None


class Program:
    """``jax.jit`` for a function called from the host with positional arguments, some ``static``.

    A later process loads its code without tracing it. Only the latest shapes stay in memory: each
    takes some 100 MB, and after about seventy a Linux process has no memory maps left.

    ``level`` is LLVM's optimisation on the CPU. At 1, a causal replicate runs as fast as at 3, and
    compiles in a quarter less time.
    """

    def __init__(
        self, function: Callable[..., Any], static: Sequence[int] = (), level: int = 1
    ) -> None:
        self._function, self._static, self._level = function, static, level
        self._slot, self._lock = lru_cache(KEPT_SHAPES)(_Slot), Lock()
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        """Run it, compiling first if the shapes are new."""
        return self.compile(*arguments)(*self._traced(arguments))

    def compile(self, *arguments: Any) -> Compiled:
        """Find the code for these shapes: in memory, on disk, or by compiling it."""
        leaves, structure = jax.tree.flatten((self._traced(arguments), {}))
        static, settings = [arguments[place] for place in self._static], jax.config.values
        signature = self._function, structure, *static, *map(_kind, leaves)
        with self._lock:
            slot = self._slot((*signature, *(settings[name] for name in SETTINGS)))
        with slot.lock:
            if slot.compiled is None:
                file = program_files.find(slot.signature)
                slot.compiled = program_files.load(file, structure)
                if slot.compiled is None:
                    slot.compiled = self.jit().lower(*arguments).compile()
                    program_files.save(file, slot.compiled)
                release_memory()
            return slot.compiled

    def forget(self) -> None:
        """Drop the code that is in memory."""
        self._slot.cache_clear()

    def jit(self) -> Any:
        """Wrap the function afresh. JAX's caches hold it weakly, and so forget it."""
        fresh, options = partial(self._function), dict(OPTIONS)
        if on_cpu() and not jax.config.values["jax_disable_most_optimizations"]:
            options["xla_backend_optimization_level"] = self._level
        return jax.jit(fresh, static_argnums=self._static, compiler_options=options)

    def _traced(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(value for place, value in enumerate(arguments) if place not in self._static)


def _kind(leaf: Any) -> Hashable:
    """Give what compiled code assumes of an argument."""
    kind = jax.typeof(leaf)
    on_mesh = isinstance(getattr(leaf, "sharding", None), NamedSharding)
    return kind.shape, kind.dtype, kind.weak_type, on_mesh
