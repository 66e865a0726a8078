"""Checks on settings, made before any work starts."""

from numbers import Integral
from typing import Any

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


def require_choice(name: str, value: Any, *choices: Any) -> None:
    """Insist on one of the choices."""
    if value not in choices:
        raise ValueError(f"`{name}` is {value!r}. Choose {' or '.join(map(repr, choices))}.")


def require_chains_fit(chains: int, length: int, columns: int) -> None:
    """Refuse chains whose draws and noise would take more than about 2 GB."""
    if chains * length * columns > MAX_CHAIN_VALUES:
        raise ValueError(
            f"{chains} chains of {length:,} sweeps over {columns} columns exceed the limit of "
            f"{MAX_CHAIN_VALUES:,} values. Lower `chains`, `warmup` or `sweeps`."
        )
