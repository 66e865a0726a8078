"""Philox (Salmon et al. 2011), which compiles and runs faster than JAX's default generator.

The stream is that of JAX's own ``"philox4x32"``, which JAX 0.10 cannot compile for several devices.
This one multiplies in 64 bits, and so needs them enabled.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.random import define_prng_impl

ROUNDS = 10
MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
KEY_STEPS = 0x9E3779B9, 0xBB67AE85


def philox_key(seed: int) -> Array:
    """Make a key, with nothing to compile."""
    words = np.random.SeedSequence(seed).generate_state(2)
    return jax.random.wrap_key_data(jax.device_put(words), impl=_PHILOX)


def _encrypt(key: Array, counter: Any, place: int) -> list[Array]:
    """Mix a block of four words, which are zero but for the ``counter``."""
    counter = jnp.asarray(counter, jnp.uint32)

    def mix(state: tuple[list[Array], list[Array]], _: None) -> tuple[Any, None]:
        words, keys = state
        products = [words[2 * i].astype(jnp.uint64) * MULTIPLIERS[i] for i in (1, 0)]
        high, low = ([(p >> shift).astype(jnp.uint32) for p in products] for shift in (32, 0))
        words = [high[0] ^ words[1] ^ keys[0], low[0], high[1] ^ words[3] ^ keys[1], low[1]]
        return (words, [k + np.uint32(step) for k, step in zip(keys, KEY_STEPS, strict=True)]), None

    start = [counter if i == place else 0 * counter for i in range(4)], [key[0], key[1]]
    return jax.lax.scan(mix, start, length=ROUNDS, unroll=True)[0][0]  # traced once


def _counters(shape: tuple[int, ...]) -> Array:
    return jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)


@jax.jit
def _fold_in(key: Array, data: Any) -> Array:
    return jnp.stack(_encrypt(key, data, 3)[:2], axis=-1)


@jax.jit(static_argnums=(1, 2))
def _bits(key: Array, width: int, shape: tuple[int, ...]) -> Array:
    words = _encrypt(key, _counters(shape), 1)
    if width == 64:
        return words[0].astype(jnp.uint64) << 32 | words[1]
    return (words[0] ^ words[1] ^ words[2] ^ words[3]).astype(f"uint{width}")


_PHILOX: Any = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: _fold_in(jnp.zeros(2, jnp.uint32), seed),
    split=lambda key, shape: _fold_in(key, _counters(shape)),
    random_bits=_bits,
    fold_in=_fold_in,
    name="jaxlasso.philox",
)
