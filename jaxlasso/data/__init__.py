"""From a user's table to a checked design, without JAX."""
