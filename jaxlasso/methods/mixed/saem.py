"""The one loop: SAEM, exact EM, or either of them alternating with the lasso."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core.linalg import AnyArray, inverse_root
from jaxlasso.methods.mixed import conditional
from jaxlasso.methods.mixed.conditional import Law
from jaxlasso.methods.mixed.curve_step import Atoms, binned_sums, fit_curve
from jaxlasso.methods.mixed.form import Curve, Form, linearise, squares
from jaxlasso.methods.mixed.panel import Panel
from jaxlasso.methods.mixed.population import Population, Statistics, gauss_newton, maximise
from jaxlasso.methods.mixed.schedules import Schedule
from jaxlasso.methods.mixed.selection import Selected

EXACT_TOLERANCE = 1e-12  # of the log-likelihood, per row


class Method(NamedTuple):
    """What is compiled in."""

    form: Form
    exact: bool  # whether each subject's posterior is normal
    capacity: int  # the atoms that the lasso works on at once


class Data(NamedTuple):
    """What stays the same throughout a fit."""

    panel: Panel
    population: Population
    atoms: Atoms | None


class Shape(NamedTuple):
    """The curve, and what it was fitted from."""

    curve: Curve
    sums: AnyArray
    selected: Selected


class State(NamedTuple):
    """All that one iteration hands to the next."""

    coef: AnyArray  # (design columns, parameters)
    covariance: AnyArray
    noise_variance: AnyArray
    shape: Shape | None
    statistics: Statistics
    draws: AnyArray  # (chains, subjects, random)
    step_size: AnyArray  # per subject

    @property
    def curve(self) -> Curve | None:
        """The curve, if the model has one."""
        return self.shape and self.shape.curve

    def law(self, data: Data) -> Law:
        """Give the subjects' prior, and the noise."""
        mean = data.population.design @ self.coef[:, : len(self.covariance)]
        return Law(mean, self.covariance, self.noise_variance)

    def complete(self, data: Data, random: Array) -> Array:
        """Append the parameters that have no random effect."""
        return jnp.hstack([random, data.population.design @ self.coef[:, random.shape[1] :]])


class Run(NamedTuple):
    """A state, and how it was reached."""

    state: State
    trace: Array  # (iterations, coefficients and variances)
    iterations: Array
    log_likelihood: Array  # up to a constant, and only if exact
    change: Array  # in that, between the last two fits of the curve


def iterate(
    method: Method, data: Data, weights: Array, start: State, schedule: Schedule, key: Array
) -> Run:
    """Follow the schedule, with a weight for each subject. Exact steps stop once they converge."""
    rows = weights @ data.panel.counts

    def step(run: Run) -> Run:
        now: Schedule = jax.tree.map(lambda values: values[run.iterations], schedule)
        state, due = run.state, now.curve_gain > 0
        if state.shape is not None:
            reshape = partial(_fit_shape, method, data, weights, now)
            state = jax.lax.cond(due, reshape, lambda same: same, state)
        own_key = jax.random.fold_in(key, run.iterations)
        state, log_likelihoods = _expect(method, data, weights, now, own_key, state)
        state = _keep_warm(_maximise(method.form, data, weights, now, state), start, now.floor)

        trace = run.trace.at[run.iterations].set(_traced(state))
        value = jnp.where(due, weights @ log_likelihoods, run.log_likelihood)
        change = jnp.where(due, jnp.abs(value - run.log_likelihood), run.change)
        return Run(state, trace, run.iterations + 1, value, change)

    def unfinished(run: Run) -> Array:
        moving = run.change > EXACT_TOLERANCE * rows if method.exact else True
        return (run.iterations < len(schedule.gain)) & moving

    trace = jnp.zeros((len(schedule.gain), len(_traced(start))))
    far = jnp.array(jnp.inf, float)
    return jax.lax.while_loop(unfinished, step, Run(start, trace, jnp.array(0), far, far))


def settle(form: Form, data: Data, state: State) -> State:
    """Let each subject find its level while the curve is still flat, lest an amplitude stand in."""
    model, old = (form, data.panel, state.curve), state.statistics.mean
    expansion = linearise(*model, state.complete(data, old), slice(form.random))
    new = conditional.approximate(state.law(data), old, expansion).mean
    better = squares(*model, state.complete(data, new)) < expansion.squares
    mean = jnp.where(better[:, None], new, old)
    draws = jnp.broadcast_to(mean, state.draws.shape)
    return state._replace(statistics=state.statistics._replace(mean=mean), draws=draws)


def _traced(state: State) -> Array:
    variances = jnp.diagonal(state.covariance), state.noise_variance[None]
    return jnp.concatenate([state.coef.ravel(), *variances])


def _fit_shape(method: Method, data: Data, weights: Array, now: Schedule, state: State) -> State:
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
    method: Method, data: Data, weights: Array, now: Schedule, key: Array, state: State
) -> tuple[State, Array]:
    """Renew the draws, and blend their statistics into the old."""
    law, mean = state.law(data), state.statistics.mean
    model = method.form, data.panel, state.curve

    def residual_squares(random: Array) -> Array:
        return squares(*model, state.complete(data, random))

    expansion = linearise(*model, state.complete(data, mean), slice(method.form.random))
    posterior = conditional.approximate(law, mean, expansion)
    if method.exact:
        draws, growth = posterior.sigma_points(), jnp.ones_like(weights)
        sums = jax.vmap(residual_squares)(draws)
        log_likelihoods = _exact_log_likelihoods(data, law, posterior, draws, sums)
    else:
        roots = posterior.root * state.step_size[:, None, None]
        kernel = conditional.random_walk(law, residual_squares, roots)
        (draws, sums, _), growth = conditional.sample(kernel, key, state.draws)
        log_likelihoods = jnp.zeros_like(weights)
    noise_variance = sums.mean(axis=0) @ weights / (weights @ data.panel.counts)
    statistics = state.statistics.blend(draws, noise_variance, now.gain)
    step_size = state.step_size * (1 + now.gain * (growth - 1) / 2)
    return state._replace(statistics=statistics, draws=draws, step_size=step_size), log_likelihoods


def _exact_log_likelihoods(
    data: Data, law: Law, posterior: conditional.Normal, draws: Array, sums: Array
) -> Array:
    """Add each subject's expected log density to its posterior's entropy."""
    whitener = inverse_root(law.covariance)
    energy = jax.vmap(partial(conditional.energy, law, whitener))(draws, sums).mean(axis=0)
    shrinkage = jnp.diagonal(posterior.root, 0, 1, 2) * jnp.diagonal(whitener)[None]
    noise = data.panel.counts * jnp.log(law.noise_variance) / 2
    return jnp.log(shrinkage.prod(axis=1)) - energy - noise


def _maximise(form: Form, data: Data, weights: Array, now: Schedule, state: State) -> State:
    coef, covariance = maximise(data.population, weights, state.statistics, state.covariance)
    others = state.coef[:, form.random :]
    if others.size:
        draws = jax.vmap(partial(state.complete, data))(state.draws)
        step = gauss_newton(form, data.panel, state.curve, data.population, weights, draws)
        others += now.gain * step
    return state._replace(
        coef=jnp.hstack([coef, others]),
        covariance=covariance,
        noise_variance=state.statistics.noise_variance,
    )


def _keep_warm(state: State, start: State, floor: Array) -> State:
    """Hold the variances up, so that the chains can still leave a poor mode."""
    shortfall = jnp.diagonal(floor * start.covariance - state.covariance)
    return state._replace(
        covariance=state.covariance + jnp.diag(jnp.maximum(shortfall, 0)),
        noise_variance=jnp.maximum(state.noise_variance, floor * start.noise_variance),
    )
