"""The scope in which every public function computes, and which leaves the process as it was."""

import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import jax
from jax._src.xla_bridge import backends_are_initialized  # JAX has no public way to ask
from threadpoolctl import ThreadpoolController

# Finding the libraries takes milliseconds, as long as a small fit.
_thread_pools = cache(ThreadpoolController)
# Held by the one call that changes the process's settings. Two would restore each other's.
_settings = Lock()
_forked_with_jax: set[int] = set()  # the processes that have forked after starting JAX


def _note_fork() -> None:
    if _forked_with_jax or backends_are_initialized():
        _forked_with_jax.add(os.getpid())


@contextmanager
def computing() -> Iterator[None]:
    """Compute in float64, with BLAS on one thread and the cycle collector paused."""
    if _forked_with_jax - {os.getpid()}:
        raise RuntimeError(
            "This process was forked from one that had used JAX, and JAX would hang here. Start "
            'workers by "spawn", as with `multiprocessing.get_context("spawn")`.'
        )
    with jax.enable_x64(True), ExitStack() as restore:
        if _settings.acquire(blocking=False):
            restore.callback(_settings.release)
            # The engine keeps every core busy; LAPACK's own threads made wide designs much slower.
            restore.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            if gc.isenabled():
                gc.disable()  # its passes over what JAX traces add half a second to a first call
                restore.callback(gc.enable)
        yield


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_note_fork)
