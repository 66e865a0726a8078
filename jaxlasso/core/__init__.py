"""Pure JAX building blocks: arrays in, arrays out, safe to jit and vmap.

They compute in the precision of their inputs. The default tolerances assume float64, so call
them inside ``jax.enable_x64(True)``.
"""
