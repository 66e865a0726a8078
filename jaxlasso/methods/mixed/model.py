"""A mixed model as its user writes it, and the one that is built in."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import jax.numpy as jnp

from jaxlasso.methods.mixed.form import Function

MAX_PARAMETERS = 30
SHAPE_PARAMETERS = ("level", "amplitude", "shift", "stretch")


@dataclass(frozen=True, kw_only=True)
class Model:
    """The mean ``a + b f(c)`` of a mixed model, where f is the unknown curve.

    Parameters
    ----------
    start
        Each parameter's name, and a first guess at its mean.
    a, b, c
        JAX functions of ``(phi, x)``: one subject's parameters and one row's numeric columns, both
        by name. With ``a`` alone there is no curve. Otherwise they default to 0, 1 and the time.
    centred
        The parameters whose mean the curve could take over, such as a shift of its argument. Their
        means stay at ``start``. A model with a curve must say, if only by ``()``.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> import jaxlasso as jl
    >>> def decay(phi, x):
    ...     return jnp.exp(phi["log_peak"] - jnp.exp(phi["log_rate"]) * x["hours"])
    >>> model = jl.Model(a=decay, start={"log_peak": 2.0, "log_rate": -1.0})
    """

    start: Mapping[str, float]
    a: Function | None = None
    b: Function | None = None
    c: Function | None = None
    centred: Collection[str] | None = None

    def __post_init__(self) -> None:
        """Refuse a model that could not be fitted to any table."""
        start = self.start
        functions = [part for part in (self.a, self.b, self.c) if part is not None]
        if not functions or not all(map(callable, functions)):
            raise ValueError("Give `a`, `b` or `c`, each a function of `(phi, x)`.")
        numbers = isinstance(start, Mapping) and all(isinstance(v, Real) for v in start.values())
        if not numbers or not 1 <= len(start) <= MAX_PARAMETERS:
            raise ValueError(f"`start` must give a number to each of 1 to {MAX_PARAMETERS} names.")
        if (self.b is None and self.c is None) != (self.centred is None):
            raise ValueError(
                "A model with a curve, and no other, needs `centred`: the parameters whose mean "
                "the curve could take over, or `()` if there are none."
            )
        if isinstance(self.centred, str) or not set(self.centred or ()) <= set(start):
            raise ValueError(f"`centred` is {self.centred!r}. Give a list of names from `start`.")


@dataclass(frozen=True)
class Column:
    """The function that returns a column."""

    name: str

    def __call__(self, phi: Mapping[str, Any], x: Mapping[str, Any]) -> Any:
        """Ignore the parameters."""
        return x[self.name]


def shape_invariant(names: Collection[str], level: float | None) -> Model:
    """Let subjects differ in the ``names``. Only a periodic curve needs a mean ``level``."""
    start = {name: 0.0 for name in SHAPE_PARAMETERS if name in names}
    return Model(
        a=_level,
        b=_amplitude,
        c=_warped_time,
        start=start if level is None else start | {"level": level},
        centred=[name for name in start if level is None or name != "level"],
    )


def _level(phi: Mapping[str, Any], x: Mapping[str, Any]) -> Any:
    return x["origin"] + phi.get("level", 0)


def _amplitude(phi: Mapping[str, Any], x: Mapping[str, Any]) -> Any:
    return jnp.exp(phi.get("amplitude", 0.0))


def _warped_time(phi: Mapping[str, Any], x: Mapping[str, Any]) -> Any:
    time = x["time"] - phi.get("shift", 0)
    return x["pivot"] + (time - x["pivot"]) * jnp.exp(phi["stretch"]) if "stretch" in phi else time
