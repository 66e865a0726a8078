"""A whole fit of ``a + b f(c)``: the start, the loop, the assessment and the bootstrap."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.linalg import AnyArray
from jaxlasso.core.programs import Program
from jaxlasso.core.resampling import Resampler, bootstrap
from jaxlasso.methods.draws import Draws
from jaxlasso.methods.mixed.curve_step import Atoms
from jaxlasso.methods.mixed.form import Curve, Form, parts, predict
from jaxlasso.methods.mixed.leap import largest_atoms, marginal
from jaxlasso.methods.mixed.likelihood import log_likelihood
from jaxlasso.methods.mixed.population import Statistics
from jaxlasso.methods.mixed.saem import Run, iterate, settle
from jaxlasso.methods.mixed.schedules import Plan, Schedule
from jaxlasso.methods.mixed.selection import Selected, with_enough_capacity
from jaxlasso.methods.mixed.state import Data, Method, Shape, State
from jaxlasso.methods.study import Floats

Algorithm = Literal["auto", "saem", "em", "alternate"]

# Chains times subjects: enough to make the Monte Carlo error a small part of a standard error.
WALKERS = 100


class Fit(NamedTuple):
    """The last state, and what follows from it."""

    run: Run
    log_likelihood: AnyArray
    information: AnyArray  # on the flat coefficients, and then the atoms kept
    cells: AnyArray  # a, b, c and the mean, at each subject's expected parameters
    replicates: AnyArray  # the curve's values and then the flat coefficients; NaN if one failed


def first_state(data: Data, start: Floats, spread: Floats, curve: Curve | None) -> State:
    """Put every subject at the ``start``, with generous variances."""
    subjects, size = len(data.panel.counts), len(spread)
    noise, mean = data.panel.within_variance(), np.tile(start[:size], (subjects, 1))
    coef = np.zeros((data.population.design.shape[1], len(start)))
    coef[0] = start
    shape = None
    if curve is not None and data.atoms is not None:
        zeros = np.zeros(len(data.atoms.rule.factor))
        shape = Shape(curve, np.zeros((2, len(curve.values))), Selected(zeros, zeros, np.True_))
    statistics = Statistics(mean, np.zeros((subjects, size, size)), noise)
    draws = np.tile(mean, (max(-(-WALKERS // subjects), 2), 1, 1))
    step_size = np.full(subjects, 2 / np.sqrt(size))
    return State(coef, np.diag(spread**2), noise, shape, statistics, draws, step_size)


def fit(
    form: Form,
    data: Data,
    start: State,
    *,
    exact: bool,
    alternate: bool,
    iterations: int,
    draws: Draws,
) -> Fit:
    """Fit the sample, and then each resample of its subjects from there."""
    plan = Plan(exact, alternate, form.periodic).schedule
    if exact:
        start = start._replace(draws=np.tile(start.draws[0], (2 * form.random, 1, 1)))

    def attempt(capacity: int) -> tuple[tuple[Method, Fit], bool]:
        method = Method(form, exact, capacity)
        found = jax.device_get(_fit(method, data, start, plan(iterations), draws.key))
        return (method, found), _solved(found.run.state)

    method, found = with_enough_capacity(attempt, _count(data.atoms))
    if not draws.size or not np.isfinite(found.log_likelihood):
        return found
    resampler = Resampler(_Replicate(method), bootstrap, len(data.panel.counts), chunk=1)
    inputs = data, found.run.state, plan(iterations // 3, cool=False)
    return found._replace(replicates=resampler.run(inputs, *draws).estimates)


@partial(Program, static=[0])
def _fit(method: Method, data: Data, start: State, schedule: Schedule, key: Array) -> Fit:
    start = start if start.shape is None else settle(method.form, data, start)
    form, weights = method.form, jnp.ones(len(data.panel.counts))
    run = iterate(method, data, weights, start, schedule, key)
    expected = run.state.complete(data, run.state.statistics.mean)
    mean = predict(form, data.panel, run.state.curve, expected)
    cells = jnp.stack([*parts(form, data.panel, expected), mean])
    atoms = largest_atoms(data, run.state, method.capacity)
    information, _ = marginal(form, data, weights, run.state, atoms)
    nothing = jnp.zeros((0, len(data.population.active[0])))
    return Fit(run, log_likelihood(method, data, run.state), information, cells, nothing)


@dataclass(frozen=True)
class _Replicate:
    method: Method

    def __call__(
        self, inputs: tuple[Data, State, Schedule], weights: Array, key: Array
    ) -> tuple[Array, None]:
        data, start, schedule = inputs
        state = iterate(self.method, data, weights, start, schedule, key).state
        values = jnp.zeros(0) if state.curve is None else state.curve.values
        return jnp.where(
            _solved(state), jnp.append(values, state.coef[data.population.active]), jnp.nan
        ), None


def _solved(state: State) -> bool:
    return True if state.shape is None else state.shape.selected.converged


def _count(atoms: Atoms | None) -> int:
    return 0 if atoms is None else len(atoms.rule.factor)
