"""What a model's functions reveal before it is fitted."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.arrays import Floats
from jaxlasso.core.programs import Program
from jaxlasso.methods.mixed.form import Form, Function, parts
from jaxlasso.methods.mixed.panel import Panel


class Probe(NamedTuple):
    """The model near its start."""

    argument: Floats  # each row's c
    sd: Floats  # for each parameter, an SD that would explain most of the outcome's
    warped: bool  # whether c depends on any parameter
    normal: bool  # whether the mean is affine in the random ones
    smooth: bool  # whether every slope is finite


class _Asked(dict[str, Array]):
    """A row that has every column."""

    def __missing__(self, name: str) -> Array:
        return self.setdefault(name, jnp.ones(()))

    def get(self, name: str, default: Any = None) -> Array:
        return self[name]


def columns_used(functions: list[Function], names: list[str]) -> list[str]:
    """Trace the functions, and note which columns they ask for."""
    asked = _Asked()

    def call(function: Function) -> Array:
        return jnp.asarray(function(dict.fromkeys(names, jnp.ones(())), asked))

    for function in functions:
        try:
            shape = jax.eval_shape(partial(call, function)).shape
        except KeyError as error:
            raise ValueError(
                f"The model uses the parameter {error}, which `start` lacks."
            ) from None
        except jax.errors.JAXTypeError as error:
            raise ValueError(
                "Write the model with `jax.numpy`, and with `jnp.where` in place of `if`."
            ) from error
        except (AttributeError, TypeError) as error:
            raise ValueError(
                f'The model fails ({error}). Write `def a(phi, x)`, and index as in `x["dose"]`.'
            ) from error
        if shape != ():
            raise ValueError(f"A function of the model gives shape {shape}. Give one number a row.")
    return list(asked)


def probe(form: Form, panel: Panel, start: Floats, period: float | None) -> Probe:
    """Evaluate the model and its slopes at ``start``, and at the corners of a parallelogram."""
    origin = np.tile(start, (len(panel.counts), 1))
    values, slopes, smooth = jax.device_get(_slopes(form, panel, origin))
    if not np.isfinite(values).all():
        rows = panel.unpack(~np.isfinite(values).all(axis=0)).sum()
        raise ValueError(f"The model is infinite or undefined at `start`, in {rows} rows.")
    argument = panel.unpack(values[2])
    reach = min(argument.std(), (period or np.inf) / 12**0.5) / 2.5
    targets = np.array([panel.unpack(panel.outcome).std(), np.abs(values[1]).mean() / 2, reach])
    sensitivity = np.linalg.norm(slopes / np.where(targets > 0, targets, np.inf), axis=1)
    guess = np.maximum(np.abs(start), 1)
    sd = np.divide(1, sensitivity, out=guess.copy(), where=sensitivity > 0)
    sd = np.minimum(sd, 2 * guess) if form.c is None else sd

    moves = np.random.default_rng(0).normal(size=(3, *origin.shape)) * sd / 3
    moves[1:, :, form.random :] = 0
    corners = (origin + moves[0] + i * moves[1] + j * moves[2] for i in (0, 1) for j in (0, 1))
    at_corners = jax.device_get([_slopes(form, panel, corner) for corner in corners])
    found = np.array([corner[0] for corner in at_corners])
    smooth = bool(smooth) and all(corner[2] for corner in at_corners)
    with np.errstate(invalid="ignore"):
        bend, change = np.tensordot([[1, -1, -1, 1], [1, 0, 0, -1]], found, 1)
        affine = np.abs(bend).max(axis=(1, 2)) <= 1e-7 * np.abs(change).max(axis=(1, 2))
    warped = bool((found[:, 2] != values[2]).any())
    return Probe(argument, sd, warped, bool(affine.all() and not change[2].any()), smooth)


@partial(Program, static=[0])
def _slopes(form: Form, panel: Panel, parameters: Array) -> tuple[Array, Array, Array]:
    """Return a, b and c, their root mean square slope in each parameter, and if all are finite."""
    values, push = jax.linearize(lambda point: jnp.stack(parts(form, panel, point)), parameters)
    axes = jnp.eye(len(form.names))
    slopes = jax.vmap(lambda axis: push(jnp.broadcast_to(axis, parameters.shape)))(axes)
    finite = jnp.isfinite(slopes)
    return values, jnp.sqrt(jnp.where(finite, slopes**2, 0).mean(axis=(2, 3))), finite.all()
