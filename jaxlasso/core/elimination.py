"""The Newton step's linear solve, whose cost under vmap follows the unknowns that are active."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_batching import custom_vmap, sequential_vmap

from jaxlasso.core.linalg import solve_within

# A batch of at least so many systems, each of at most so many bytes, is solved without LAPACK.
LEAST_BATCH, MOST_BYTES = 48, 2**13


def _unless_idle(matrix: Array, vector: Array, active: Array) -> Array:
    zeros = jnp.zeros_like(vector)
    return jax.lax.cond(active.any(), lambda: solve_within(matrix, vector, active), lambda: zeros)


@custom_vmap
def solve_active(matrix: Array, vector: Array, active: Array) -> Array:
    """Do what ``solve_within`` does. This takes longer to compile, and so suits a loop."""
    return solve_within(matrix, vector, active)


@solve_active.def_vmap
def _solve_many(count: int, batched: list[bool], *system: Array) -> tuple[Array, bool]:
    matrices, vectors, active = (
        part if many else jnp.broadcast_to(part, (count, *part.shape))
        for part, many in zip(system, batched, strict=True)
    )
    small = matrices.dtype.itemsize * vectors.shape[1] ** 2 <= MOST_BYTES
    one_by_one = jax.vmap(sequential_vmap(_unless_idle))
    # A GPU has batched factorisations, and would stop at each pivot to test the loop's condition.
    solvers = {
        "cpu": _eliminate if small and count >= LEAST_BATCH else one_by_one,
        "default": jax.vmap(solve_within),
    }
    return jax.lax.platform_dependent(matrices, vectors, active, **solvers), True


def _eliminate(matrices: Array, vectors: Array, active: Array) -> Array:
    """Run Gauss-Jordan elimination with the batch on the last axis, where it vectorises.

    It pivots only on the unknowns that are active in some system.
    """
    size, active = vectors.shape[1], active.T
    places = jnp.arange(size, dtype=jnp.int32)
    needed = active.any(axis=1)[None] & (places[None] >= jnp.arange(size + 1)[:, None])
    first_from = jnp.where(needed, places[None], size).min(axis=1)

    def pivot_on(k: Array, table: Array, sides: Array) -> tuple[Array, ...]:
        pivot = jnp.where(table[k, k] > 0, table[k, k], jnp.nan)
        factors = jnp.where(active[k][None], (table[k] - (places == k)[:, None]) / pivot[None], 0)
        return k, table, sides, factors, table[:, k], sides[k]

    def clear(pivoted: tuple[Array, ...]) -> tuple[Array, ...]:
        k, table, sides, factors, row, side = pivoted
        cleared = table - row[:, None] * factors[None], sides - side[None] * factors
        return pivot_on(first_from[k + 1], *cleared)

    start = pivot_on(first_from[0], matrices.transpose(1, 2, 0), jnp.where(active, vectors.T, 0))
    sides = jax.lax.while_loop(lambda pivoted: pivoted[0] < size, clear, start)[2]
    return jnp.where(active, sides, 0).T
