"""Driving Gibbs chains a segment at a time, so that their length compiles nothing."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from jaxlasso.core.batching import SMALL_OPERATIONS, map_in_threads
from jaxlasso.core.chains import Kernel, continue_chain
from jaxlasso.core.gibbs import GibbsState
from jaxlasso.core.prior import Prior
from jaxlasso.core.terms import Terms
from jaxlasso.methods.targets import Target


class Hyperprior(NamedTuple):
    """λ is ``centre``; or with a ``shape``, λ² is gamma of that shape and of mean ``centre²``."""

    centre: float
    shape: float | None
    adaptive: bool


class Chains:
    """Several chains on one target. Chain ``i`` depends on the key and ``i`` alone, once tuned."""

    def __init__(self, target: Target, hyperprior: Hyperprior, key: Array, count: int) -> None:
        self.target, self.hyperprior, self.key, self.count = target, hyperprior, key, count
        self.terms, self.data = Terms.of_sizes(target.sizes), jax.device_put(target.data)
        self.segments_run = 0
        # Chains that start apart let R-hat see a λ that mixes slowly.
        penalties = np.ones(len(target.sizes) if hyperprior.adaptive else 1) * hyperprior.centre
        apart = np.geomspace(1 / 3, 3, count)
        self.states = [target.start._replace(penalty=penalties * factor) for factor in apart]

    def warm_up(self, sweeps: int) -> None:
        """Discard at least this many sweeps."""
        segments = -(-sweeps // self.target.segment)
        if self.target.tune is None:
            self._run(segments, lambda *_: None)
            return
        for _ in range(segments):
            self.tuning_segment()

    def tuning_segment(self) -> Any:
        """Run one segment, tune the kernel on it, and return its (chain, sweep) states."""
        states, infos = _stack([parts[0] for parts in self._run(1, lambda history, _: history)])
        if self.target.tune is not None:
            self.data = jax.device_put(self.target.tune(self.data, states, infos))
        return states

    def sample(self, draws: int, thin: int) -> Any:
        """Return (chain, draw) states, each the last of ``thin`` sweeps."""
        length = self.target.segment

        def keep(history: Any, index: int) -> Any:
            skip = (thin - 1 - index * length) % thin
            return jax.tree.map(lambda values: values[skip::thin], history[0])

        chains = self._run(-(-draws * thin // length), keep)
        join = partial(jax.tree.map, lambda *parts: np.concatenate(parts)[:draws])
        return _stack([join(*parts) for parts in chains])

    def _run(self, segments: int, keep: Callable[..., Any]) -> list[list[Any]]:
        centre, shape, adaptive = self.hyperprior
        prior = self.terms, np.where(self.target.free, 0.0, centre), shape
        prior, settings = jax.device_put(prior), (self.target.kernel, adaptive, self.target.segment)

        def run(chain: int) -> list[Any]:
            kept = []
            for index in range(segments):
                stream = np.array([chain, self.segments_run + index], np.uint32)
                self.states[chain], history = _segment(
                    *settings, self.data, prior, self.key, stream, self.states[chain]
                )
                kept.append(keep(jax.tree.map(np.asarray, history), index))
            return kept

        chains = list(map_in_threads(run, range(self.count)))
        self.segments_run += segments
        return chains


@partial(jax.jit, static_argnums=(0, 1, 2), compiler_options=SMALL_OPERATIONS)
def _segment(
    make_kernel: Callable[[Any, Prior], Kernel],
    adaptive: bool,
    sweeps: int,
    data: Any,
    prior: tuple[Terms, Array, Array | None],
    key: Array,
    stream: Array,
    state: Any,
) -> tuple[Any, Any]:
    kernel = make_kernel(data, Prior(*prior, shared=not adaptive))
    if isinstance(state, GibbsState):  # tuning may have replaced the remainder's quadratic
        state = state._replace(remainder=kernel.init(state.position).remainder)
    key = jax.random.fold_in(key, stream[0] + (stream[1] << 10))
    history = continue_chain(kernel, state, kernel.draw_noise(key, sweeps))
    return jax.tree.map(lambda values: values[-1], history[0]), history


def _stack(chains: list[Any]) -> Any:
    return jax.tree.map(lambda *values: np.stack(values), *chains)
