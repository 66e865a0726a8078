"""Atoms for ``mixed_lasso``'s curve. Add them with ``+``."""

from jaxlasso.methods.dictionaries import (
    Dictionary,
    fourier,
    functions,
    spikes,
    splines,
    steps,
    wavelets,
)

__all__ = ["Dictionary", "fourier", "functions", "spikes", "splines", "steps", "wavelets"]
