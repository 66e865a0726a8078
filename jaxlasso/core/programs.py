"""Host runtime: compiled entry points that forget old shapes."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial, update_wrapper
from threading import Lock
from typing import Any

import jax
import numpy as np

KEPT_SHAPES = 16
# Delete an option once `python -m benchmarks causal` is no slower without it.
OPTIONS = {
    # Our loops' operations are so small that splitting each, among cores or into a tree of partial
    # sums, costs more than it saves.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,tree_reduction_rewriter",
    "xla_cpu_prefer_vector_width": 512,
}


class Program:
    """``jax.jit`` for a function called from the host with positional arguments, some ``static``.

    JAX would keep the code for every shape that it meets. On the CPU that is some 100 MB a shape,
    and after about seventy a Linux process has no memory maps left.
    """

    def __init__(self, function: Callable[..., Any], static: Sequence[int] = ()) -> None:
        def fresh(signature: Hashable) -> Any:
            # JAX's caches hold a function weakly, so each signature gets its own.
            return jax.jit(partial(function), static_argnums=static, compiler_options=OPTIONS)

        self._static, self._jit_for, self._lock = static, lru_cache(KEPT_SHAPES)(fresh), Lock()
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        """Run it, compiling first if the shapes are new."""
        return self.jit(*arguments)(*arguments)

    def lower(self, *arguments: Any) -> jax.stages.Lowered:
        """Trace it for these shapes. Once compiled, the result serves later calls."""
        return self.jit(*arguments).lower(*arguments)

    def jit(self, *arguments: Any) -> Any:
        """Find the jitted function for these shapes."""
        static = tuple(arguments[place] for place in self._static)
        leaves, structure = jax.tree.flatten(
            [value for place, value in enumerate(arguments) if place not in self._static]
        )
        with self._lock:
            return self._jit_for((static, structure, *map(np.shape, leaves)))
