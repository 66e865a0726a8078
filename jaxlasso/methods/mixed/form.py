"""A model's mean ``a + b f(c)``, and its derivatives in a subject's parameters."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core.linalg import AnyArray
from jaxlasso.methods.mixed.panel import Panel

# (one subject's parameters, one row's columns) -> a number
Function = Callable[[Mapping[str, Any], Mapping[str, Any]], Any]

DIFFERENCE_STEP = 1e-5


class Form(NamedTuple):
    """A model's functions, static under jit. Without a curve, ``b`` and ``c`` are None."""

    a: Function | None
    b: Function | None
    c: Function | None
    names: tuple[str, ...]
    random: int  # the number of random parameters, which come first
    periodic: bool
    smooth: bool = True  # whether automatic differentiation gives every row a finite slope


class Curve(NamedTuple):
    """A function that is linear between even points from ``low`` to ``low + span``."""

    values: AnyArray
    low: AnyArray
    span: AnyArray

    def locate(self, argument: Array, periodic: bool) -> tuple[Array, Array]:
        """Find the point before each argument, and the share of the way to the next."""
        cells, place = len(self.values) - 1, (argument - self.low) * (1 / self.span)
        place = cells * (place - jnp.floor(place) if periodic else jnp.clip(place, 0, 1))
        point = jnp.clip(place.astype(jnp.int32), 0, cells - 1)
        return point, place - point

    def at(self, argument: Array, periodic: bool) -> Array:
        """Interpolate. Beyond its ends, a curve that is not periodic is flat."""
        point, share = self.locate(argument, periodic)
        left, right = (self.values.at[point + k].get(mode="promise_in_bounds") for k in (0, 1))
        return left + share * (right - left)


class Linearised(NamedTuple):
    """Each subject's ``JᵀJ``, ``Jᵀr`` and ``rᵀr``, for residuals r and the mean's Jacobian J."""

    gram: Array
    score: Array
    squares: Array


def parts(form: Form, panel: Panel, parameters: Array) -> tuple[Array, Array, Array]:
    """Evaluate a, b and c in every cell, for (subjects, parameters)."""

    def row(own: Array, columns: dict[str, Array]) -> tuple[Array, Array, Array]:
        named = dict(zip(form.names, own, strict=True))
        a, b, c = (
            jnp.asarray(default if function is None else function(named, columns), float)
            for function, default in zip(form[:3], (0, form.c is not None, 0), strict=True)
        )
        return a, b, c

    over_cells = jax.vmap(jax.vmap(row), (None, 0), axis_size=len(panel.present))
    return over_cells(panel.to_blocks(parameters), panel.columns)


def predict(form: Form, panel: Panel, curve: Curve | None, parameters: Array) -> Array:
    """Evaluate the mean in every cell."""
    a, b, c = parts(form, panel, parameters)
    return a if curve is None else a + b * curve.at(c, form.periodic)


def squares(form: Form, panel: Panel, curve: Curve | None, parameters: Array) -> Array:
    """Sum each subject's squared residuals."""
    return panel.total((panel.outcome - predict(form, panel, curve, parameters)) ** 2)


def differentiate(
    form: Form, panel: Panel, curve: Curve | None, parameters: Array, which: slice
) -> tuple[Array, Array]:
    """Return each cell's slope in ``which`` of the parameters, and its residual."""
    mean_at = partial(predict, form, panel, curve)
    mean, push = jax.linearize(mean_at, parameters)
    # A step in proportion to each parameter, so that the unit does not matter.
    sizes = jnp.abs(parameters).mean(axis=0)
    steps = DIFFERENCE_STEP * jnp.where(sizes > 0, sizes, 1)

    def along(axis: Array) -> Array:
        direction = jnp.broadcast_to(axis, parameters.shape)
        if form.smooth:
            return push(direction)
        # The mean may be finite where the chain rule multiplies 0 by infinity, as at dose 0.
        step = steps @ axis
        rise = mean_at(parameters + step * direction) - mean_at(parameters - step * direction)
        return jnp.where(jnp.isfinite(slope := push(direction)), slope, rise / (2 * step))

    slopes = jax.vmap(along)(jnp.eye(len(form.names))[which])
    # What is left belongs to a point outside the model's domain, which no step will keep.
    return jnp.where(jnp.isfinite(slopes), slopes, 0), panel.outcome - mean


def linearise(form: Form, panel: Panel, curve: Curve | None, parameters: Array) -> Linearised:
    """Expand the mean in the random parameters."""
    slopes, residuals = differentiate(form, panel, curve, parameters, slice(form.random))
    stacked = jnp.concatenate([slopes, residuals[None]])
    products = panel.products(stacked, stacked)
    return Linearised(products[:, :-1, :-1], products[:, :-1, -1], products[:, -1, -1])
