"""Atoms for ``mixed_lasso``'s curve. Add them with ``+``."""

from jaxlasso.methods.mixed.dictionaries import (
    Dictionary,
    fourier,
    functions,
    spikes,
    splines,
    wavelets,
)

__all__ = ["Dictionary", "fourier", "functions", "spikes", "splines", "wavelets"]
