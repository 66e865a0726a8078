"""From a dictionary to the table that a fit works on."""

from typing import NamedTuple

import jax
import numpy as np

from jaxlasso.arrays import Floats
from jaxlasso.core import Terms
from jaxlasso.methods.dictionaries import Dictionary, Domain, default
from jaxlasso.methods.mixed.curve_step import Atoms
from jaxlasso.methods.mixed.form import Curve
from jaxlasso.methods.mixed.selection import PenaltyChoice, Rule

CELLS = 512  # of a period; a curve with margins has twice as many
# Room on each side for subjects whose time is shifted or stretched, as a share of the range.
MARGIN = 0.5
LEAST_PLACES = 3


class Tabulated(NamedTuple):
    """The atoms, with their names and the root mean squares that they were divided by."""

    atoms: Atoms
    names: list[str]
    sizes: Floats
    flat: Curve
    argument: Floats  # where the rows lay at the start


def tabulate(
    dictionary: Dictionary | None,
    argument: Floats,
    period: float | None,
    penalty_choice: PenaltyChoice,
    *,
    warped: bool,
    standardize: bool,
) -> Tabulated:
    """Centre a periodic curve's atoms; give any other a free constant and trend."""
    domain = _domain(argument, period, warped)
    free = {} if period else {"constant": 1 + 0 * domain.unit, "trend": domain.unit - 0.5}
    named = (dictionary or default(domain, warped=warped)).tabulate(domain) | free
    table = np.array([*named.values()])
    if period:
        table[:, -1] = table[:, 0]
        table -= table[:, 1:].mean(axis=1, keepdims=True)
    squared = table**2
    sizes = np.sqrt(squared.mean(axis=1))
    vanishes = sizes <= 1e-12 * np.array([np.abs(atom[0]) for atom in named.values()])
    sizes[vanishes] = 1
    table /= sizes[:, None]
    squared /= sizes[:, None] ** 2

    factor = np.where(vanishes, np.inf, 1 if standardize else 1 / sizes)
    factor[[name in free for name in named]] = 0
    rule = Rule(Terms.of_sizes([1] * len(table)), factor, penalty_choice)
    atoms = jax.device_put(Atoms(table, squared, rule))
    flat = Curve(0 * domain.grid, domain.grid[0], np.ptp(domain.grid))
    return Tabulated(atoms, list(named), sizes, flat, argument)


def _domain(argument: Floats, period: float | None, warped: bool) -> Domain:
    margin = warped * MARGIN * np.ptp(argument)
    low, high = (0, period) if period else (argument.min() - margin, argument.max() + margin)
    observed = (argument / period).round(9) % 1 * period if period else argument
    domain = Domain(
        np.linspace(low, high, 1 + CELLS * (1 if period else 2)), observed, period is not None
    )
    if domain.places < LEAST_PLACES:
        raise ValueError(
            f"The rows lie at only {domain.places} time{'s' * (domain.places > 1)}"
            f"{' of the period' * domain.periodic}, and a curve needs {LEAST_PLACES}. Check "
            "`time` and `period`, or fit a linear model by `covariates`."
        )
    return domain
