"""The one loop: SAEM, exact EM, or either of them alternating with the lasso."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.methods.mixed import conditional
from jaxlasso.methods.mixed.curve_step import binned_sums, fit_curve
from jaxlasso.methods.mixed.form import Form, linearise, squares
from jaxlasso.methods.mixed.marginal import STEPPED_ATOMS, largest_atoms, marginal_step
from jaxlasso.methods.mixed.population import maximise
from jaxlasso.methods.mixed.schedules import Schedule
from jaxlasso.methods.mixed.state import Method, ModelData, Shape, State

EXACT_TOLERANCE = 1e-12  # of the log-likelihood, per row


class Run(NamedTuple):
    """A state, and how it was reached."""

    state: State
    trace: Array  # at each iteration: the flat coefficients, the variances, and the log-likelihood
    iterations: Array
    log_likelihood: Array  # of the linearised model, up to a constant
    change: Array  # in that, between the last two fits of the curve


def iterate(
    method: Method, data: ModelData, weights: Array, start: State, schedule: Schedule, key: Array
) -> Run:
    """Follow the schedule, with a weight for each subject. Exact steps stop once they converge."""
    rows = weights @ data.panel.counts

    def step(run: Run) -> Run:
        now: Schedule = jax.tree.map(lambda values: values[run.iterations], schedule)
        state, due = run.state, now.curve_gain > 0
        accelerate = partial(_marginal_step, method.form, data, weights, now)
        state = jax.lax.cond(now.marginal_gain > 0, accelerate, lambda same: same, state)
        if state.shape is not None:
            reshape = partial(_fit_shape, method, data, weights, now)
            state = jax.lax.cond(due, reshape, lambda same: same, state)
        own_key = jax.random.fold_in(key, run.iterations)
        state, log_likelihood = _expect(method, data, weights, now, own_key, state)
        state = _anneal(_maximise(data, weights, state), start, now.floor)

        trace = run.trace.at[run.iterations].set(_traced(data, state, log_likelihood))
        value = jnp.where(due, log_likelihood, run.log_likelihood)
        change = jnp.where(due, jnp.abs(value - run.log_likelihood), run.change)
        return Run(state, trace, run.iterations + 1, value, change)

    def unfinished(run: Run) -> Array:
        moving = run.change > EXACT_TOLERANCE * rows if method.exact else True
        return (run.iterations < len(schedule.gain)) & moving

    far = jnp.array(jnp.inf, float)
    trace = jnp.zeros((len(schedule.gain), len(_traced(data, start, far))))
    return jax.lax.while_loop(unfinished, step, Run(start, trace, jnp.array(0), far, far))


def fit_levels(form: Form, data: ModelData, state: State) -> State:
    """Fit the subjects' levels first, so that their amplitudes do not absorb them."""
    model, old = (form, data.panel, state.curve), state.statistics.mean
    expansion = linearise(*model, state.complete(data, old))
    new = conditional.approximate(state.law(data), old, expansion)[0].mean
    better = squares(*model, state.complete(data, new)) < expansion.squares
    mean = jnp.where(better[:, None], new, old)
    draws = jnp.broadcast_to(mean, state.draws.shape)
    return state._replace(statistics=state.statistics._replace(mean=mean), draws=draws)


def _traced(data: ModelData, state: State, log_likelihood: Array) -> Array:
    variances = jnp.diagonal(state.covariance), state.noise_variance
    return jnp.hstack([state.coef[data.population.active], *variances, log_likelihood])


def _marginal_step(
    form: Form, data: ModelData, weights: Array, now: Schedule, state: State
) -> State:
    """Move the curve too before it is refitted; but its penalised atoms only under `refit`."""
    refit = data.atoms is not None and data.atoms.rule.penalty_choice.refit
    atoms = largest_atoms(data, state, STEPPED_ATOMS, refit) * (now.curve_gain == 1)
    return marginal_step(form, data, weights, state, now.marginal_gain, atoms)


def _fit_shape(
    method: Method, data: ModelData, weights: Array, now: Schedule, state: State
) -> State:
    """Fit the curve to centred draws, so that it takes over the means that it could mimic."""
    assert state.shape is not None
    assert data.atoms is not None
    (curve, sums, selected), size = state.shape, len(state.covariance)
    offset = jnp.nan_to_num(state.coef[0] - data.population.anchor)
    draws = jnp.where(now.plug_in, state.statistics.mean[None], state.draws)
    draws = jax.vmap(partial(state.complete, data))(draws) - offset[None, None]
    sums += now.curve_gain * (binned_sums(method.form, data.panel, curve, draws, weights) - sums)
    noise = state.statistics.noise_variance
    selected = fit_curve(data.atoms, sums, noise, selected.shrunk, now.settled, method.capacity)
    curve = curve._replace(values=selected.coef @ data.atoms.table)

    moved = now.curve_gain * offset
    return state._replace(
        shape=Shape(curve, sums, selected),
        coef=state.coef.at[0].add(-moved),
        draws=state.draws - moved[None, None, :size],
        statistics=state.statistics._replace(mean=state.statistics.mean - moved[None, :size]),
    )


def _expect(
    method: Method, data: ModelData, weights: Array, now: Schedule, key: Array, state: State
) -> tuple[State, Array]:
    """Renew the draws, and blend their statistics into the old."""
    law, mean = state.law(data), state.statistics.mean
    model = method.form, data.panel, state.curve

    def residual_squares(random: Array) -> Array:
        return squares(*model, state.complete(data, random))

    expansion = linearise(*model, state.complete(data, mean))
    posterior, evidence = conditional.approximate(law, mean, expansion)
    if method.exact:
        draws, growth = posterior.sigma_points(), jnp.ones_like(weights)
        sums = jax.vmap(residual_squares)(draws)
    else:
        roots = posterior.root * state.step_size[:, None, None]
        kernel = conditional.random_walk(law, residual_squares, roots)
        (draws, sums, _), growth = conditional.sample(kernel, key, state.draws)
    rows = weights @ data.panel.counts
    log_likelihood = weights @ evidence - rows * jnp.log(law.noise_variance) / 2
    noise_variance = sums.mean(axis=0) @ weights / rows
    statistics = state.statistics.blend(draws, noise_variance, now.gain)
    step_size = state.step_size * (1 + now.gain * (growth - 1) / 2)
    return state._replace(statistics=statistics, draws=draws, step_size=step_size), log_likelihood


def _maximise(data: ModelData, weights: Array, state: State) -> State:
    coef, covariance = maximise(data.population, weights, state.statistics, state.covariance)
    return state._replace(
        coef=state.coef.at[:, : len(covariance)].set(coef),
        covariance=covariance,
        noise_variance=state.statistics.noise_variance,
    )


def _anneal(state: State, start: State, floor: Array) -> State:
    """Hold the variances up, so that the chains can still leave a poor mode.

    Correlations wait too: while the curve is a line, a shift would cancel a level, and both grow.
    """
    variances = jnp.diagonal(jnp.maximum(state.covariance, floor * start.covariance))
    return state._replace(
        covariance=jnp.where(floor > 0, jnp.diag(variances), state.covariance),
        noise_variance=jnp.maximum(state.noise_variance, floor * start.noise_variance),
    )
