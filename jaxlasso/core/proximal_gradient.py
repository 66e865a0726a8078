"""The penalised solver's cheap step, as an Optax transformation."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import optax
from jax import Array

from jaxlasso.core.terms import Terms

RECORD_FADE = 1.2
MAX_MOVE = 2.0  # summed over the coefficients


class GradientState(NamedTuple):
    """The last point, its gradient, the step size that left it, and the KKT violation to beat."""

    coef: Array
    gradient: Array
    step_size: Array
    record: Array


def proximal_gradient(terms: Terms, step_size: Array) -> optax.GradientTransformationExtraArgs:
    """Minimise ``loss(coef) + Σ_t penalty[t] ‖coef_t‖`` by spectral proximal gradient steps.

    It is called like ``proximal_newton``, with the KKT ``violation`` at ``params`` as well. After
    the first, each step size is Barzilai and Borwein's shorter one, measured on the coefficients
    that moved. On lasso paths that beats FISTA, but nothing guarantees that it converges.
    """

    def init(params: Any) -> GradientState:
        return GradientState(params, jnp.zeros_like(params), step_size, jnp.inf * step_size)

    def update(
        updates: Any, state: Any, params: Any = None, **extra: Any
    ) -> tuple[Array, GradientState]:
        step = params - state.coef
        change = jnp.where(step != 0, updates - state.gradient, 0)
        secant = (step @ change) / (change @ change)
        size = jnp.where((secant > 0) & (secant < jnp.inf), secant, state.step_size)
        # A long step swells the gradient along correlated columns. Terms let in on that evidence
        # would all have to leave again, so let them in only when the violation is at a low.
        record = jnp.minimum(RECORD_FADE * state.record, extra["violation"])
        movable = (terms.norms(params) > 0) | (extra["violation"] <= record)
        target = params - size * updates
        kept = jnp.maximum(terms.norms(target) - size * extra["penalty"], 0)
        trial = terms.to_columns(jnp.where(movable, kept, 0)) * terms.directions(target)
        # Where a logistic loss is flat, the secant is far too long.
        move = (trial - params) / jnp.maximum(jnp.abs(trial - params).sum() / MAX_MOVE, 1)
        return move, GradientState(params, updates, size, record)

    return optax.GradientTransformationExtraArgs(init, update)
