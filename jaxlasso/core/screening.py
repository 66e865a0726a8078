"""Forward selection of the terms that are tied to an outcome or to a treatment."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core.linalg import Regressors
from jaxlasso.core.terms import Terms

# A column adds nothing once those entered leave less than this share of its variance.
COLLINEARITY_TOLERANCE = 1e-6


class _Entered(NamedTuple):
    filled: Array
    columns: Array  # (capacity,)
    directions: Array  # (capacity, rows): orthonormal under the weights
    unexplained: Array  # each column's sum of squares beyond the directions
    scores: Array  # (2, columns): products with the responses' residuals
    cross_products: Array  # (2, 2): products of those residuals
    pending: Array  # the columns of chosen terms that have yet to enter
    chosen: Array  # per term


def forward_selection(
    regressors: Regressors,
    terms: Terms,
    responses: Array,
    weights: Array,
    thresholds: Array,
    capacity: int,
    limit: ArrayLike = np.inf,
) -> Array:
    """Enter terms in a least-squares fit of two ``responses``, the most significant first.

    A term enters whole, if its score statistic for both responses passes its threshold and it fits
    in the ``capacity``, and in ``limit``, which need not be static. Those of threshold 0 enter
    first. Under no association the statistic is χ², with two degrees of freedom for each column.

    Returns ``capacity`` column indices, term by term. Unused places hold the number of columns.
    """
    rows, width = len(weights), regressors.width
    size = weights.sum() ** 2 / (weights @ weights)
    squares = (weights @ regressors.matrix**2)[:width]
    weighted = responses * weights[None]

    def choose(state: _Entered) -> _Entered:
        (aa, ay), (_, yy) = state.cross_products
        first, second = state.scores
        gain = first**2 / aa + (second - ay / aa * first) ** 2 / (yy - ay**2 / aa + 1e-12 * yy)
        left = terms.total(state.unexplained)
        statistic = (size - state.filled) * terms.total(gain) * terms.sizes / left
        eligible = ~state.chosen & (left > COLLINEARITY_TOLERANCE * terms.total(squares))
        fits = terms.sizes <= jnp.minimum(capacity, limit) - state.filled
        eligible &= fits & ~state.pending.any()
        excess = jnp.where(eligible & (statistic > thresholds), statistic - thresholds, 0)
        best = (jnp.arange(len(excess)) == jnp.argmax(excess)) & (excess > 0)
        pending = state.pending | terms.to_columns(best)
        return state._replace(pending=pending, chosen=state.chosen | best)

    def enter(state: _Entered) -> _Entered:
        column = jnp.argmax(state.pending)
        values = regressors.take(column)
        values -= (state.directions @ (weights * values)) @ state.directions
        length = weights @ values**2
        independent = length > COLLINEARITY_TOLERANCE * squares[column]
        direction = jnp.where(independent, values / length**0.5, 0)
        loadings, explained = regressors.correlate(weights * direction), weighted @ direction
        entered = _Entered(
            filled=state.filled + 1,
            columns=state.columns.at[state.filled].set(column),
            directions=state.directions.at[state.filled].set(direction),
            unexplained=state.unexplained - loadings**2,
            scores=state.scores - jnp.outer(explained, loadings),
            cross_products=state.cross_products - jnp.outer(explained, explained),
            pending=state.pending.at[column].set(False),
            chosen=state.chosen,
        )
        return choose(entered)

    start = _Entered(
        filled=jnp.zeros((), int),
        columns=jnp.full(capacity, width),
        directions=jnp.zeros((capacity, rows)),
        unexplained=squares,
        scores=regressors.correlate(weighted),
        cross_products=weighted @ responses.T,
        pending=terms.to_columns(thresholds == 0),
        chosen=thresholds == 0,
    )
    return jax.lax.while_loop(lambda state: state.pending.any(), enter, start).columns
