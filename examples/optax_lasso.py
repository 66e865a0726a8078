"""The lasso objective under Optax, on a pytree of parameters. The data are simulated.

Any smooth loss will do in place of the squared error.
"""

import jax
import jax.numpy as jnp
import optax

from jaxlasso import core

x_key, y_key = jax.random.split(jax.random.key(0))
x = jax.random.normal(x_key, (200, 6))
y = 1 + 2 * x[:, 0] - x[:, 1] + jax.random.normal(y_key, (200,))


def loss(params: optax.Params) -> jax.Array:
    """Give the smooth part of the objective. The optimiser adds the L1 penalty."""
    return optax.l2_loss(params["intercept"] + x @ params["slopes"], y).mean()


optimiser = core.prox_newton(penalty={"intercept": 0.0, "slopes": 0.2})


@jax.jit
def step(params: optax.Params, state: optax.OptState) -> tuple[optax.Params, optax.OptState]:
    """Take one of Optax's usual steps."""
    updates, state = optimiser.update(jax.grad(loss)(params), state, params)
    return optax.apply_updates(params, updates), state


params = {"intercept": jnp.zeros(()), "slopes": jnp.zeros(6)}
state = optimiser.init(params)
for _ in range(20):
    params, state = step(params, state)
print(params)  # the last four slopes are exactly zero
