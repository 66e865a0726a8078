"""Real and simulated data to try the methods on."""

from jaxlasso.datasets.causal import (
    Simulation,
    cohort,
    example7,
    predise_stand_in,
    scenario,
    survey,
)
from jaxlasso.datasets.mixed import Rhythms, rhythms
from jaxlasso.datasets.real import nhefs

__all__ = [
    "Rhythms",
    "Simulation",
    "cohort",
    "example7",
    "nhefs",
    "predise_stand_in",
    "rhythms",
    "scenario",
    "survey",
]
