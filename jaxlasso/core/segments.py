"""Host runtime: running chains in segments, so that they can be stopped and compile once."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxlasso.arrays import Ints
from jaxlasso.core.chains import Kernel, continue_chain
from jaxlasso.core.devices import (
    chains_per_device,
    each,
    map_chunks,
    on_every_device,
    sharded,
    take_items,
)

# ((chain, sweep) states and infos of one segment, its number in the run) -> what to keep of it
Keep = Callable[[Any, int], Any]


@dataclass(frozen=True)
class Segment:
    """So many sweeps of the kernel made from some data. Both are static, and the data is not."""

    make_kernel: Callable[[Any], Kernel]
    sweeps: int

    def run(
        self, data: Any, key: Array, states: Any, numbers: range, keep: Keep
    ) -> tuple[Any, Any]:
        """Run these segments from the chains' ``states``; return the last, and all that is kept.

        A chain's noise depends on the key, its index and the segment's number alone.
        """
        shared, stopped = on_every_device((data, key)), Event()

        def work(chains: Ints) -> tuple[Any, Any]:
            own, kept = take_items(states, chains), []
            for index, number in enumerate(numbers):
                if stopped.is_set():
                    break
                own, history = jax.device_get(sharded(self, shared, (_stream(chains, number), own)))
                kept.append(keep(history, index))
            return own, jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *kept)

        count = len(jax.tree.leaves(states)[0])
        try:
            return map_chunks(work, count, chains_per_device(count))
        finally:
            stopped.set()

    def compile(self, data: Any, key: Array, states: Any) -> None:
        """Prepare the program that ``run`` needs for these shapes."""
        count = chains_per_device(len(jax.tree.leaves(states)[0])) * jax.local_device_count()
        chains = np.zeros(count, int)
        items = _stream(chains, 0), take_items(states, chains)
        sharded.compile(self, on_every_device((data, key)), items)

    def __call__(self, shared: tuple[Any, Array], items: tuple[Array, Any]) -> tuple[Any, Any]:
        """Advance one device's chains."""
        data, key = shared
        kernel = self.make_kernel(data)

        def advance(item: tuple[Array, Any]) -> tuple[Any, Any]:
            stream, state = item
            noise = kernel.draw_noise(jax.random.fold_in(key, stream), self.sweeps)
            history = continue_chain(kernel, kernel.resume(state), noise)
            return jax.tree.map(lambda values: values[-1], history[0]), history

        return each(advance, items)


def _stream(chains: Ints, number: int) -> NDArray[np.uint32]:
    return (chains + (number << 10)).astype(np.uint32)
