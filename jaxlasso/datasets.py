"""Real and simulated data to try the methods on."""

from jaxlasso.data.nhefs import nhefs
from jaxlasso.data.rhythms import Rhythms, rhythms
from jaxlasso.data.simulate import Simulation, example7, predise_stand_in, scenario, survey

__all__ = [
    "Rhythms",
    "Simulation",
    "example7",
    "nhefs",
    "predise_stand_in",
    "rhythms",
    "scenario",
    "survey",
]
