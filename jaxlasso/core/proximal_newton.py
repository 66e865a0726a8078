"""The penalised solver's step, as an Optax transformation."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
lazy import optax

from jaxlasso.core.elimination import solve_active
from jaxlasso.core.proximal import on_pytrees
from jaxlasso.core.terms import Terms

MAX_CURVATURE_RATIO = 1e8


class NewtonState(NamedTuple):
    """The best point so far, and a quadratic model of the smooth loss around it."""

    coef: Array
    gradient: Array
    curvature: Array
    damping: Array
    held_at_zero: Array  # until the others have taken a full step


def proximal_newton(
    terms: Terms | None = None, penalty: optax.Params = 0.0
) -> optax.GradientTransformationExtraArgs:
    """Minimise ``loss(params) + Σ_t penalty[t] ‖params_t‖`` by damped semismooth Newton steps.

    ``update(gradient, state, params)`` takes the gradient of any smooth loss, and moves to the next
    trial point, which has exact zeros. A trial that raises the objective is abandoned, and the next
    is damped. The curvature is a dense matrix, learnt by BFGS. Put the Hessian of the flattened
    parameters in ``state.curvature`` now and then to converge faster.

    Parameters
    ----------
    terms
        Blocks of the flattened parameters that are kept or dropped together. By default each
        number is a term.
    penalty
        A number, or a pytree that broadcasts to the parameters; with ``terms``, a number or a
        (terms,) array. 0 leaves a term free. ``update(..., penalty=...)`` replaces it for one step.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> import optax
    >>> from jaxlasso import core
    >>> def loss(params):
    ...     return jnp.sum((params["slopes"] - jnp.array([3.0, 0.5])) ** 2) / 2
    >>> optimiser, params = core.prox_newton(penalty=1.0), {"slopes": jnp.ones(2)}
    >>> state, update = optimiser.init(params), jax.jit(optimiser.update)
    >>> for _ in range(10):
    ...     updates, state = update(jax.grad(loss)(params), state, params)
    ...     params = optax.apply_updates(params, updates)
    >>> print(params["slopes"].round(3))
    [2. 0.]
    """
    return on_pytrees(_start, _step, terms, penalty)


def _start(terms: Terms, coef: Array) -> NewtonState:
    return NewtonState(
        coef=coef,
        gradient=jnp.zeros_like(coef),
        curvature=jnp.eye(len(coef), dtype=coef.dtype),
        damping=jnp.zeros((), coef.dtype),
        held_at_zero=jnp.zeros(terms.sizes.shape, bool),
    )


def _step(
    terms: Terms, penalty: Array, gradient: Array, coef: Array, state: NewtonState, **unused: Any
) -> tuple[Array, NewtonState]:
    state = _absorb_trial(state, coef, gradient, penalty, terms)
    trial, held_at_zero = _propose(state, penalty, terms)
    return trial - coef, state._replace(held_at_zero=held_at_zero)


def _rounding(value: Array) -> Array:
    return 100 * np.finfo(value.dtype).eps * value


def _penalty_value(coef: Array, penalty: Array, terms: Terms) -> Array:
    norms = terms.norms(coef)
    return jnp.sum(jnp.where(norms > 0, penalty, 0) * norms)


def _absorb_trial(
    state: NewtonState, trial: Array, gradient: Array, penalty: Array, terms: Terms
) -> NewtonState:
    """Keep the better of the trial and the best point; learn curvature from the pair."""
    step = trial - state.coef
    # Judge the change in loss by its slopes, which spares a logarithm per row. Over a short step
    # the loss is quadratic, and their mean is exact. Over a long one trust only the final slope,
    # which by convexity cannot understate the change.
    length = step @ step
    initial_share = 1 / (2 + length)
    before, after = (_penalty_value(point, penalty, terms) for point in (state.coef, trial))
    initial, final = (step @ slope + after - before for slope in (state.gradient, gradient))
    change = initial_share * initial + (1 - initial_share) * final
    accepted = (change <= _rounding(before)) | jnp.isinf(before)
    # A step cut short at a zero is no evidence that the model is good.
    lowered = state.damping / jnp.where(state.held_at_zero.any(), 1, 4)
    # Start gently, and no higher than the curvature along the step, which may be far below average.
    diagonal = jnp.diagonal(state.curvature)
    average = diagonal @ diagonal / diagonal.sum()  # which columns of zeros do not change
    least = jnp.fmin(1e-3 * average, 3 * jnp.abs(initial) / length)
    raised = jnp.maximum(10 * state.damping, least)
    # Far beyond the minimum, an exponential loss has a curvature that would stop all later steps.
    max_ratio = jnp.where(accepted, jnp.inf, MAX_CURVATURE_RATIO).astype(step.dtype)
    return NewtonState(
        coef=jnp.where(accepted, trial, state.coef),
        gradient=jnp.where(accepted, gradient, state.gradient),
        curvature=_bfgs(state.curvature, step, gradient - state.gradient, max_ratio),
        damping=jnp.where(accepted, lowered, raised),
        held_at_zero=state.held_at_zero & accepted,
    )


def _bfgs(curvature: Array, step: Array, change: Array, max_ratio: Array) -> Array:
    predicted = curvature @ step
    seen, expected = step @ change, step @ predicted
    # Powell's blend keeps the curvature positive where the loss is flat.
    blend = jnp.where(seen < expected / 10, 0.9 * expected / (expected - seen), 1)
    change = blend * change + (1 - blend) * predicted
    usable = (expected > 0) & (jnp.abs(seen) < max_ratio * expected)
    gained = jnp.where(usable, change / jnp.sqrt(jnp.maximum(seen, expected / 10)), 0)
    lost = jnp.where(usable, predicted / jnp.sqrt(expected), 0)
    return curvature + jnp.outer(gained, gained) - jnp.outer(lost, lost)


def _propose(state: NewtonState, penalty: Array, terms: Terms) -> tuple[Array, Array]:
    """Return the next trial point, and the terms to hold at zero in the step after it."""
    coef = state.coef
    target, direction, active = _newton_point(state, penalty, terms)

    # The Newton point assumes that no term passes through zero. Where some do, either let them,
    # or zero them all, or stop at the first: whichever the model prefers.
    before = jnp.maximum(terms.total(direction * coef), 0)
    after = terms.total(direction * target)
    crossed = active & (after < 0) & (penalty > 0)
    arrival = jnp.where(crossed, before / (before - after), 1)
    first = crossed & (arrival == arrival.min())
    zeroed = jnp.stack([jnp.zeros_like(crossed), crossed, first])
    points = jnp.stack([target, target, coef + arrival.min() * (target - coef)])
    points = jnp.where(jax.vmap(terms.to_columns)(zeroed), 0, points)

    steps = points - coef[None]
    smooth = jnp.vecdot(steps, state.gradient[None] + steps @ state.curvature / 2)
    choice = jnp.argmin(smooth + jax.vmap(_penalty_value, (0, None, None))(points, penalty, terms))
    trial = jnp.where(jnp.isfinite(target).all(), points[choice], coef)
    return trial, crossed.any() & (state.held_at_zero | zeroed[choice])


def _newton_point(state: NewtonState, penalty: Array, terms: Terms) -> tuple[Array, Array, Array]:
    """Minimise the model over the terms that a coordinate step would keep, in its directions."""
    diagonal = jnp.diagonal(state.curvature)
    damping = state.damping + _rounding(diagonal.mean())
    term_curvature = terms.total(diagonal) / terms.sizes + damping
    coordinate_step = terms.to_columns(term_curvature) * state.coef - state.gradient
    excess = terms.norms(coordinate_step) - penalty
    active = ((excess > 0) | (penalty == 0)) & ~state.held_at_zero
    direction = terms.directions(coordinate_step)
    penalty = jnp.where(active, penalty, 0)

    identity = jnp.eye(len(coordinate_step), dtype=coordinate_step.dtype)
    system = state.curvature + damping * identity
    right_side = system @ state.coef - state.gradient - terms.to_columns(penalty) * direction
    if not terms.all_single:
        # A block's norm curves across its direction, the more sharply the nearer it is to zero.
        curved = (penalty > 0) & (terms.sizes > 1)
        norm_curvature = terms.to_columns(jnp.where(curved, penalty * term_curvature / excess, 0))
        same_term = terms.of_column[:, None] == terms.of_column[None, :]
        system += norm_curvature[:, None] * (identity - same_term * jnp.outer(direction, direction))
    return solve_active(system, right_side, terms.to_columns(active)), direction, active
