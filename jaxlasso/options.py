"""Checks on settings, made before any work starts."""

import math
from collections.abc import Hashable
from numbers import Integral, Real
from typing import Any

from jaxlasso.machine import memory_bytes

MAX_DRAWS = 1_000_000
MAX_CHAIN_VALUES = 30_000_000


def require_count(name: str, value: Any, least: int, most: int) -> None:
    """Insist on a whole number in a range."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise ValueError(f"`{name}` is {value!r}. Give a whole number from {least} to {most:,}.")


def require_number(name: str, value: Any, *, zero: bool = False, most: float = math.inf) -> float:
    """Insist on a finite number up to ``most``, that is positive or, if allowed, zero."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and 0 <= number <= most and (zero or number > 0):
            return number
    limit = f", up to {most:g}" if math.isfinite(most) else ""
    wanted = "a number from 0" if zero else "a positive number"
    raise ValueError(f"`{name}` is {value!r}. Give {wanted}{limit}.")


def require_choice(name: str, value: Any, *choices: Any) -> None:
    """Insist on one of the choices."""
    if not isinstance(value, Hashable) or value not in choices:
        raise ValueError(f"`{name}` is {value!r}. Choose {' or '.join(map(repr, choices))}.")


def require_chains_fit(chains: int, length: int, columns: int, remedy: str) -> None:
    """Refuse chains whose draws and noise would take more than about 2 GB."""
    if chains * length * columns > MAX_CHAIN_VALUES:
        raise ValueError(
            f"{chains} chains of {length:,} sweeps over {columns} columns exceed the limit of "
            f"{MAX_CHAIN_VALUES:,} values. {remedy}"
        )


def require_memory(needed: float, job: str, remedy: str) -> None:
    """Refuse a job that needs more bytes than the process may have."""
    if needed > (total := memory_bytes()):
        raise ValueError(
            f"{job} need about {needed / 1e9:,.1f} GB of memory, and this process may use "
            f"{total / 1e9:,.1f}. {remedy}"
        )
