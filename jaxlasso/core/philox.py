"""The public functions' random numbers: Philox, which is quicker than JAX's default generator."""

import jax
import numpy as np
from jax import Array


def philox_key(seed: int) -> Array:
    """Make a key, with nothing to compile."""
    words = np.random.SeedSequence(seed).generate_state(2)
    return jax.random.wrap_key_data(jax.device_put(words), impl="philox4x32")
