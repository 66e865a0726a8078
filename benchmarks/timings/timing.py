"""Timing a call within this process."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Timing(NamedTuple):
    """The first call's seconds, the median of the later ones', and the last call's result."""

    cold: float
    warm: float
    result: Any


def measure(call: Callable[[], Any], patience: float = 3.0) -> Timing:
    """Call once, and then again until ``patience`` seconds have passed or 15 calls are made."""
    seconds: list[float] = []
    while len(seconds) < 2 or (sum(seconds[1:]) < patience and len(seconds) < 16):
        started = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - started)
    return Timing(seconds[0], statistics.median(seconds[1:]), result)
