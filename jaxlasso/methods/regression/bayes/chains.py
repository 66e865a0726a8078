"""The Bayesian lasso's chains: warming them up, tuning them, and thinning their draws."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from jaxlasso.core import Kernel, Prior, Terms
from jaxlasso.core.batching import pad, pad_columns, padded_columns
from jaxlasso.core.segments import Keep, Segment
from jaxlasso.methods.regression.bayes.posteriors import PosteriorSetup


class Hyperprior(NamedTuple):
    """λ is ``centre``; or with a ``shape``, λ² is gamma of that shape and of mean ``centre²``."""

    centre: float
    shape: float | None
    adaptive: bool
    random_rate: bool = False


class Chains:
    """Chains on one posterior. Chain ``i`` depends on the key and ``i`` alone, once tuned.

    They run on padded columns, whose coefficients are free and touch nothing else.
    """

    def __init__(
        self, setup: PosteriorSetup, hyperprior: Hyperprior, key: Array, count: int
    ) -> None:
        self.setup, self.hyperprior, self.key, self.count = setup, hyperprior, key, count
        self.terms = Terms.padded(setup.sizes, padded_columns(len(setup.start.position)))
        self.data, self.segments_run = setup.data, 0
        # Chains that start apart let R-hat see a λ that mixes slowly.
        penalties = np.ones(len(self.terms.sizes) if hyperprior.adaptive else 1) * hyperprior.centre
        apart = np.geomspace(1 / 3, 3, count)
        starts = [pad_columns(setup.start)._replace(penalty=penalties * factor) for factor in apart]
        self.states = jax.tree.map(lambda *values: np.stack(values), *starts)

    def warm_up(self, sweeps: int) -> None:
        """Discard at least this many sweeps."""
        segments = -(-sweeps // self.setup.segment)
        if segments and self.setup.tune is None:
            self._run(segments, lambda *_: None)
            return
        for _ in range(segments):
            self.tuning_segment()

    def tuning_segment(self) -> Any:
        """Run one segment, tune the kernel on it, and return its (chain, sweep) states."""
        states, infos = self._run(1, lambda history, _: history)
        if self.setup.tune is not None:
            self.data = self.setup.tune(self.data, states, infos)
        return states

    def sample(self, draws: int, thin: int) -> Any:
        """Return (chain, draw) states, each the last of ``thin`` sweeps."""
        length = self.setup.segment

        def keep(history: Any, index: int) -> Any:
            skip = (thin - 1 - index * length) % thin
            return jax.tree.map(lambda values: values[:, skip::thin], history[0])

        states = self._run(-(-draws * thin // length), keep)
        return jax.tree.map(lambda values: values[:, :draws], states)

    def _run(self, segments: int, keep: Keep) -> Any:
        centre, shape, *kind = self.hyperprior
        penalty = pad(np.where(self.setup.free, 0.0, centre), len(self.terms.sizes))
        data = pad_columns(self.data), (self.terms, penalty, shape)
        segment = Segment(_WithPrior(self.setup.kernel, *kind), self.setup.segment)
        numbers = range(self.segments_run, self.segments_run + segments)
        self.states, kept = segment.run(
            data,
            self.key,
            self.states,
            numbers,
            lambda history, i: keep(self._unpadded(history), i),
        )
        self.segments_run += segments
        return kept

    def _unpadded(self, history: tuple[Any, Any]) -> tuple[Any, Any]:
        (states, infos), sizes = history, self.setup.sizes
        position, penalty = states.position[..., : sizes.sum()], states.penalty[..., : len(sizes)]
        return states._replace(position=position, penalty=penalty), infos


@dataclass(frozen=True)
class _WithPrior:
    make_kernel: Callable[[Any, Prior], Kernel]
    adaptive: bool
    random_rate: bool

    def __call__(self, data: tuple[Any, tuple[Terms, Array, Array | None]]) -> Kernel:
        prior = Prior(*data[1], shared=not self.adaptive, random_rate=self.random_rate)
        return self.make_kernel(data[0], prior)
