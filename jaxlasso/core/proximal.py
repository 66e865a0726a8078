"""What the proximal steps share: the optimality conditions, and Optax's interface on pytrees."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree
lazy import optax

from jaxlasso.core.terms import Terms

# (terms, penalty, gradient, coef, state, other keywords) -> (change in coef, state), all flat
Step = Callable[..., tuple[Array, Any]]


def kkt_violation(coef: Array, gradient: Array, penalty: Array, terms: Terms) -> Array:
    """Measure the largest distance of a term's gradient from its penalty's subdifferential."""
    kept = terms.norms(coef) > 0
    subgradient = terms.to_columns(jnp.where(kept, penalty, 0)) * terms.directions(coef)
    return jnp.max(terms.norms(gradient + subgradient) - jnp.where(kept, 0, penalty), initial=0)


def on_pytrees(
    start: Callable[[Terms, Array], Any], step: Step, terms: Terms | None, penalty: optax.Params
) -> optax.GradientTransformationExtraArgs:
    """Make a step on flat coefficients into a transformation of any pytree."""

    def terms_of(coef: Array) -> Terms:
        return terms or Terms.of_sizes([1] * len(coef))

    def init(params: optax.Params) -> Any:
        coef, _ = ravel_pytree(params)
        return start(terms_of(coef), coef)

    def update(
        updates: optax.Updates, state: Any, params: optax.Params | None = None, **extra: Any
    ) -> tuple[optax.Updates, Any]:
        if params is None:
            raise ValueError(
                "A proximal step needs the parameters: `update(grads, state, params)`."
            )
        (coef, unravel), (gradient, _) = ravel_pytree(params), ravel_pytree(updates)
        weights = extra.pop("penalty", penalty)
        if terms is None:
            per_leaf = jax.tree.broadcast(weights, params)
            weights, _ = ravel_pytree(jax.tree.map(jnp.full_like, params, per_leaf))
        else:
            weights = jnp.broadcast_to(jnp.asarray(weights, coef.dtype), terms.sizes.shape)
        change, state = step(terms_of(coef), weights, gradient, coef, state, **extra)
        return unravel(change), state

    return optax.GradientTransformationExtraArgs(init, update)
