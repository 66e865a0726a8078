"""Fitting the curve, given the subjects' parameters.

Each row is shared between the two points of the grid that surround it. The lasso then sees one
weighted row per point, however many subjects and chains there are.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core import Problem, Regressors
from jaxlasso.core.linalg import AnyArray
from jaxlasso.methods.mixed.form import Curve, Form, parts
from jaxlasso.methods.mixed.panel import Panel
from jaxlasso.methods.mixed.selection import Rule, Selected, select

# The rows must hold this share of an atom's mean square. An atom with less would take a huge
# coefficient, and throw the curve far off between the observations.
LEAST_SUPPORTED = 0.05
# Where rows are much sparser than this share of the average, a refit stays near the lasso.
REFIT_RIDGE = 0.05
TOLERANCE = 1e-3  # in standard errors of a coefficient


class Atoms(NamedTuple):
    """A dictionary on the curve's grid, each atom with a mean square of 1."""

    table: AnyArray  # (atoms, points)
    squared: AnyArray
    rule: Rule


def binned_sums(form: Form, panel: Panel, curve: Curve, draws: Array, weights: Array) -> Array:
    """Average ``Σ b²`` and ``Σ b (y - a)`` over the draws, at each point of the grid."""
    a, b, c = jax.vmap(lambda parameters: parts(form, panel, parameters))(draws)
    point, share = curve.locate(c, form.periodic)
    weighted = b * (panel.present * panel.to_blocks(weights)[None])[None] / len(draws)
    both = [weighted * b, weighted * (panel.outcome[None] - a)]
    moments = jnp.stack([*both, *(share * values for values in both)], axis=-1)
    sums = jnp.zeros((len(curve.values), 4)).at[point].add(moments, mode="promise_in_bounds")
    return (sums[:, :2] - sums[:, 2:] + jnp.roll(sums[:, 2:], 1, axis=0)).T


def fit_curve(
    atoms: Atoms,
    sums: Array,
    noise_variance: Array,
    start: Array,
    settled: ArrayLike,
    capacity: int,
) -> Selected:
    """Choose the atoms, and their coefficients."""
    weights = jnp.maximum(sums[0], 0)
    response = sums[1] / jnp.where(weights > 0, weights, jnp.inf)
    squares, total = atoms.squared @ weights, weights.sum()
    l1_penalties = atoms.rule.l1_penalties(noise_variance, squares)
    l1_penalties = jnp.where(
        (squares < LEAST_SUPPORTED * total) & (atoms.rule.factor > 0), jnp.inf, l1_penalties
    )

    unit = jnp.sqrt((weights @ response**2 + noise_variance) / total)  # the solver expects 1
    problem = Problem(Regressors(atoms.table.T, atoms.table), response / unit, weights)
    tolerance = TOLERANCE * jnp.sqrt(noise_variance / total) / unit
    settings = settled, capacity, tolerance, REFIT_RIDGE * weights.mean()
    fit = select(problem, atoms.rule, l1_penalties / unit, start / unit, *settings)
    return Selected(unit * fit.shrunk, unit * fit.coef, fit.converged)
