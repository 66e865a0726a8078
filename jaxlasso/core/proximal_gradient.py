"""The penalised solver's cheap step, as an Optax transformation."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import optax
from jax import Array

from jaxlasso.core.terms import Terms


class GradientState(NamedTuple):
    """The last point, its gradient, and the step size that left it."""

    coef: Array
    gradient: Array
    step_size: Array


def proximal_gradient(terms: Terms, step_size: Array) -> optax.GradientTransformationExtraArgs:
    """Minimise ``loss(coef) + Σ_t penalty[t] ‖coef_t‖`` by spectral proximal gradient steps.

    It is called like ``proximal_newton``. After the first, each step size is Barzilai and
    Borwein's shorter one, measured on the coefficients that moved. On lasso paths that takes a
    half to a seventh of FISTA's steps, but nothing guarantees that it converges.
    """

    def init(params: Any) -> GradientState:
        return GradientState(params, jnp.zeros_like(params), step_size)

    def update(
        updates: Any, state: Any, params: Any = None, **extra: Any
    ) -> tuple[Array, GradientState]:
        step = params - state.coef
        change = jnp.where(step != 0, updates - state.gradient, 0)
        secant = (step @ change) / (change @ change)
        size = jnp.where(secant > 0, secant, state.step_size)
        target = params - size * updates
        kept = jnp.maximum(terms.norms(target) - size * extra["penalty"], 0)
        trial = terms.spread(kept) * terms.directions(target)
        return trial - params, GradientState(params, updates, size)

    return optax.GradientTransformationExtraArgs(init, update)
