"""A whole fit of ``a + b f(c)``: the start, the loop, the assessment and the bootstrap."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxlasso.arrays import Floats
from jaxlasso.core import bootstrap
from jaxlasso.core.batching import looping_chunk_size, map_in_threads
from jaxlasso.core.linalg import AnyArray
from jaxlasso.core.programs import Program
from jaxlasso.core.resampling import Resampler
from jaxlasso.methods.draws import Draws
from jaxlasso.methods.mixed.curve_step import Atoms
from jaxlasso.methods.mixed.form import Curve, Form, parts, predict
from jaxlasso.methods.mixed.likelihood import log_likelihood
from jaxlasso.methods.mixed.marginal import largest_atoms, marginal
from jaxlasso.methods.mixed.population import Statistics
from jaxlasso.methods.mixed.probing import probe
from jaxlasso.methods.mixed.saem import Run, fit_levels, iterate
from jaxlasso.methods.mixed.schedules import Plan, Schedule
from jaxlasso.methods.mixed.selection import Selected, with_enough_capacity
from jaxlasso.methods.mixed.state import Method, ModelData, Shape, State

Algorithm = Literal["auto", "saem", "em", "alternate"]

# Chains times subjects: enough to make the Monte Carlo error a small part of a standard error.
SUBJECT_CHAINS = 100
# Runs from one start end apart where a subject has at most two rows for each random parameter.
RUNS_IF_SPARSE = 8
MAX_RESTARTS = 3
FAR_VARIANCE = 10  # as a ratio


class NonlinearFit(NamedTuple):
    """The last state, and what follows from it."""

    run: Run
    log_likelihood: AnyArray
    information: AnyArray  # on the flat coefficients, and then the atoms kept
    cells: AnyArray  # a, b, c and the mean, at each subject's expected parameters
    replicates: AnyArray  # the curve's values and then the flat coefficients; NaN if one failed


def first_state(data: ModelData, start: Floats, sd: Floats, curve: Curve | None) -> State:
    """Put every subject at the ``start``, with generous variances."""
    subjects, size = len(data.panel.counts), len(sd)
    noise, mean = data.panel.within_variance(), np.tile(start[:size], (subjects, 1))
    coef = np.zeros((data.population.design.shape[1], len(start)))
    coef[0] = start
    shape = None
    if curve is not None and data.atoms is not None:
        zeros = np.zeros(len(data.atoms.rule.factor))
        shape = Shape(curve, np.zeros((2, len(curve.values))), Selected(zeros, zeros, np.True_))
    statistics = Statistics(mean, np.zeros((subjects, size, size)), noise)
    draws = np.tile(mean, (max(-(-SUBJECT_CHAINS // subjects), 2), 1, 1))
    step_size = np.full(subjects, 2 / np.sqrt(size))
    return State(coef, np.diag(sd**2), noise, shape, statistics, draws, step_size)


def fit(
    form: Form,
    data: ModelData,
    start: State,
    *,
    exact: bool,
    alternate: bool,
    iterations: int,
    draws: Draws,
) -> NonlinearFit:
    """Fit the sample, and then each resample of its subjects from there."""
    plan = Plan(exact, alternate, form.periodic).schedule
    best_run = partial(_best_run, form, data, exact, plan(iterations), draws.key)
    tried = [best_run(start)]
    while len(tried) <= MAX_RESTARTS and (nearer := _nearer_start(form, data, start, tried[-1][1])):
        tried.append(best_run(start := nearer))
    method, found = max(tried, key=lambda pair: _log_likelihood_of(pair[1]))
    if not draws.size or not np.isfinite(found.log_likelihood):
        return found
    table = 0 if data.atoms is None else data.atoms.table.size
    chunk = looping_chunk_size(table + len(start.draws) * len(form.names) * data.panel.outcome.size)
    scheme = Partial(bootstrap, n_rows=data.panel.real.sum())
    resampler = Resampler(_Replicate(method), scheme, len(data.panel.counts), chunk)
    inputs = data, found.run.state, plan(iterations // 3, anneal=False)
    return found._replace(
        replicates=resampler.run(inputs, draws.key, draws.size, draws.progress).estimates
    )


def _best_run(
    form: Form, data: ModelData, exact: bool, schedule: Schedule, key: Array, start: State
) -> tuple[Method, NonlinearFit]:
    """Run the schedule once, or several times where chance can decide the mode."""
    if exact:
        start = start._replace(draws=np.tile(start.draws[0], (2 * form.random, 1, 1)))
    sparse = np.median(data.panel.counts[data.panel.real]) <= 2 * form.random
    numbers = range(RUNS_IF_SPARSE if sparse and not exact else 1)

    def attempt(capacity: int) -> tuple[tuple[Method, NonlinearFit], bool]:
        method = Method(form, exact, capacity)
        run = partial(_fit, method, data, start, schedule, key)
        runs = map_in_threads(lambda number: jax.device_get(run(number)), numbers)
        found = max(runs, key=_log_likelihood_of)
        return (method, found), _solved(found.run.state)

    return with_enough_capacity(attempt, _count(data.atoms))


def _nearer_start(form: Form, data: ModelData, start: State, found: NonlinearFit) -> State | None:
    """Start again from the estimates, if the first variances were far from those they call for.

    The model's slopes at the start set those variances, and one that starts too small stays so.
    """
    if start.shape is not None or not np.isfinite(found.log_likelihood):
        return None
    means = data.population.design[data.panel.real].mean(axis=0) @ found.run.state.coef
    sd = probe(form, data.panel, means, period=None).sd[: form.random]
    change = np.abs(np.log(sd**2 / start.covariance.diagonal())).max()
    return first_state(data, means, sd, None) if change > np.log(FAR_VARIANCE) else None


def _log_likelihood_of(fit: NonlinearFit) -> float:
    return float(np.nan_to_num(fit.log_likelihood, nan=-np.inf))


@partial(Program, static=[0], level=3)  # at 1, Theophylline takes half as long again
def _fit(
    method: Method, data: ModelData, start: State, schedule: Schedule, key: Array, number: int
) -> NonlinearFit:
    start = start if start.shape is None else fit_levels(method.form, data, start)
    form, weights = method.form, data.panel.real.astype(float)
    run = iterate(method, data, weights, start, schedule, jax.random.fold_in(key, number))
    expected = run.state.complete(data, run.state.statistics.mean)
    mean = predict(form, data.panel, run.state.curve, expected)
    cells = jnp.stack([*parts(form, data.panel, expected), mean])
    atoms = largest_atoms(data, run.state, method.capacity)
    information, _ = marginal(form, data, weights, run.state, atoms)
    nothing = jnp.zeros((0, len(data.population.active[0])))
    return NonlinearFit(run, log_likelihood(method, data, run.state), information, cells, nothing)


@dataclass(frozen=True)
class _Replicate:
    method: Method

    def __call__(
        self, inputs: tuple[ModelData, State, Schedule], weights: Array, key: Array
    ) -> tuple[Array, None]:
        data, start, schedule = inputs
        state = iterate(self.method, data, weights, start, schedule, key).state
        values = jnp.zeros(0) if state.curve is None else state.curve.values
        estimates = jnp.append(values, state.coef[data.population.active])
        return jnp.where(_solved(state), estimates, jnp.nan), None


def _solved(state: State) -> bool:
    return True if state.shape is None else state.shape.selected.converged


def _count(atoms: Atoms | None) -> int:
    return 0 if atoms is None else len(atoms.rule.factor)
