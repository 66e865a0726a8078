"""A Bayesian lasso written from its Gibbs conditionals, vmapped over chains and Dirichlet weights.

The data are simulated, with a known noise variance of 1.
"""

import jax
import jax.numpy as jnp

from jaxlasso import core

ROWS, COLUMNS, PENALTY = 200, 5, 3.0
x_key, y_key, weights_key, chains_key = jax.random.split(jax.random.key(0), 4)
x = jax.random.normal(x_key, (ROWS, COLUMNS))
y = 2 * x[:, 0] - x[:, 1] + jax.random.normal(y_key, (ROWS,))


def run_chain(key: jax.Array, weights: jax.Array) -> jax.Array:
    """Sample the posterior under some row weights, and return (sweeps, columns) draws."""
    information, score = x.T @ (weights[:, None] * x), (weights * y) @ x

    def sweep(coef: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        normal_key, uniform_key = jax.random.split(key)
        normal = jax.random.normal(normal_key, (2, COLUMNS))
        uniform = jax.random.uniform(uniform_key, (COLUMNS,))
        variance = core.conditionals.reciprocal_inverse_gaussian(
            normal[0], uniform, jnp.abs(coef), PENALTY
        )
        mean, deviation = core.conditionals.normal(normal[1], information, score, variance)
        return mean + deviation, mean + deviation

    _, draws = jax.lax.scan(sweep, jnp.ones(COLUMNS), jax.random.split(key, 300))
    return draws[100:]


over_chains = jax.vmap(run_chain, in_axes=(0, None))
over_weights = jax.vmap(over_chains)

weights = jax.vmap(core.bayesian_bootstrap, (0, None))(jax.random.split(weights_key, 100), ROWS)
draws = jax.jit(over_weights)(jax.random.split(chains_key, (100, 4)), weights)
means = draws.mean(axis=(1, 2))  # draws is (weights, chains, sweeps, columns)
print("Posterior means:", means.mean(axis=0).round(2))
print("Their SD over the weights:", means.std(axis=0).round(2))
