"""The penalised solver's cheap step, as an Optax transformation."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
lazy import optax

from jaxlasso.core.proximal import kkt_violation, on_pytrees
from jaxlasso.core.terms import Terms

VIOLATION_SLACK = 1.2


class GradientState(NamedTuple):
    """The last point, its gradient and step size, and the lowest recent KKT violation."""

    coef: Array
    gradient: Array
    step_size: Array
    least_violation: Array


def proximal_gradient(
    terms: Terms | None = None,
    step_size: ArrayLike = 0.01,
    penalty: optax.Params = 0.0,
    max_move: float | None = None,
) -> optax.GradientTransformationExtraArgs:
    """Minimise ``loss(params) + Σ_t penalty[t] ‖params_t‖`` by spectral proximal gradient steps.

    It is called like the Newton step, and needs no matrix. On lasso paths it beats FISTA, but
    nothing guarantees that it converges.

    Parameters
    ----------
    terms, penalty
        As for the Newton step.
    step_size
        The first one. Each later one is Barzilai and Borwein's shorter one, measured on the
        parameters that moved.
    max_move
        The largest L1 norm of a step. By default it is 1, plus half that of the parameters.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> import optax
    >>> from jaxlasso import core
    >>> def loss(params):
    ...     return jnp.sum((params["slopes"] - jnp.array([3.0, 0.5])) ** 2) / 2
    >>> optimiser, params = core.prox_gradient(penalty=1.0), {"slopes": jnp.ones(2)}
    >>> state, update = optimiser.init(params), jax.jit(optimiser.update)
    >>> for _ in range(10):
    ...     updates, state = update(jax.grad(loss)(params), state, params)
    ...     params = optax.apply_updates(params, updates)
    >>> print(params["slopes"].round(3))
    [2. 0.]
    """

    def start(terms: Terms, coef: Array) -> GradientState:
        size = jnp.asarray(step_size, coef.dtype)
        return GradientState(coef, jnp.zeros_like(coef), size, jnp.full_like(size, jnp.inf))

    def step(
        terms: Terms,
        penalty: Array,
        gradient: Array,
        coef: Array,
        state: GradientState,
        violation: Array | None = None,
        **unused: Any,
    ) -> tuple[Array, GradientState]:
        last_move = coef - state.coef
        change = jnp.where(last_move != 0, gradient - state.gradient, 0)
        secant = (last_move @ change) / (change @ change)
        size = jnp.where((secant > 0) & (secant < jnp.inf), secant, state.step_size)
        # A long step swells the gradient along correlated columns. Terms let in on that evidence
        # would all have to leave again, so let them in only when the violation is at a low.
        if violation is None:
            violation = kkt_violation(coef, gradient, penalty, terms)
        least_violation = jnp.minimum(VIOLATION_SLACK * state.least_violation, violation)
        movable = (terms.norms(coef) > 0) | (violation <= least_violation)
        target = coef - size * gradient
        kept = jnp.maximum(terms.norms(target) - size * penalty, 0)
        move = terms.to_columns(jnp.where(movable, kept, 0)) * terms.directions(target) - coef
        # Where a loss is flat, the secant is far too long.
        limit = 1 + jnp.abs(coef).sum() / 2 if max_move is None else max_move
        move /= jnp.maximum(jnp.abs(move).sum() / limit, 1)
        return move, GradientState(coef, gradient, size, least_violation)

    return on_pytrees(start, step, terms, penalty)
