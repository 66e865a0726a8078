"""Wide studies: each replicate first screens the terms, then works on those that pass."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import chdtri

from jaxlasso.core import Regressors
from jaxlasso.core.batching import padded_rows
from jaxlasso.core.programs import Program
from jaxlasso.core.screening import forward_selection
from jaxlasso.methods.causal.effect import PropensityFit
from jaxlasso.methods.causal.outcome import LEAST_STRENGTH
from jaxlasso.methods.causal.study import Screen, SolverSettings, Study
from jaxlasso.tuning import DRAW_CAPACITY, ROWS_PER_FALSE_ENTRY

# (study, row weights, key, anything of the method's own) -> the arms' means, and the fit
Replicate = Callable[..., tuple[Array, PropensityFit]]

MOST_FALSE_ENTRIES = 50  # bounds the time of a draw on a long table
CAPACITY_STEP = 16


def with_screen(study: Study, limit: int) -> Study:
    """Set the thresholds, and screen the whole sample into at most ``limit`` columns."""
    sizes, size = jax.device_get((study.terms.sizes, study.sample.size))
    terms = len(np.unique(np.asarray(study.terms.of_column)[study.candidates]))  # but no padding
    tail = min(size / ROWS_PER_FALSE_ENTRY, MOST_FALSE_ENTRIES, terms / 2) / terms
    thresholds = jax.device_put(np.where(study.index.flags, np.inf, chdtri(2 * sizes, tail)))
    passed = _screen_sample(study, thresholds, np.ones(study.rows), padded_rows(limit), limit)
    passed = np.asarray(passed)
    passed = passed[passed < study.covariates.width]
    # A replicate may pass more. Rounding up lets similar tables share a compilation.
    wanted = DRAW_CAPACITY * len(passed) + sizes.max()
    capacity = CAPACITY_STEP * int(np.ceil(wanted / CAPACITY_STEP))
    padded = np.pad(passed, (0, capacity - len(passed)), constant_values=study.covariates.width)
    return replace(study, screen=Screen(thresholds, jax.device_put(padded)))


def _screen(
    study: Study, thresholds: Array, resampled: Array, capacity: int, limit: float = np.inf
) -> Array:
    responses = jnp.stack([study.sample.treated, study.sample.responses[0]])
    weights = study.sample.with_outcome(study.sample.weigh(resampled))
    problem = study.covariates, study.terms, responses, weights
    return forward_selection(*problem, jnp.where(study.free, 0, thresholds), capacity, limit)


def screened(replicate: Replicate) -> Replicate:
    """Make a replicate draw the index, and screen a wide study: the interval allows for both."""

    @wraps(replicate)
    def screen_then_fit(
        study: Study, resampled: Array, key: Array, *own: Any
    ) -> tuple[Array, PropensityFit]:
        study = study.with_index_drawn(key)
        if study.screen is None:
            return replicate(study, resampled, key, *own)
        thresholds, passed = study.screen
        columns = _screen(study, thresholds, resampled, len(passed))
        narrowed, places = _narrow(study, columns)
        estimates, model = replicate(narrowed, resampled, key, *own)
        return estimates, _widen(study, places, model)

    return screen_then_fit


def narrow_sample(study: Study) -> tuple[Study, Callable[[PropensityFit], PropensityFit]]:
    """Keep the terms that the whole sample passes; also give the way to restrict a model so."""
    if study.screen is None:
        return study, lambda model: model
    narrowed, places = _narrow_sample(study, study.screen.passed)
    return narrowed, partial(_restrict, places)


class _Places(NamedTuple):
    """Where a narrowed study's columns and terms lie in the whole one. Padding lies past them."""

    columns: Array
    terms: Array


def _narrow(study: Study, columns: Array) -> tuple[Study, _Places]:
    """Keep these columns. The padding becomes zeros, which no model will keep."""
    terms, origin, real = study.terms.extended().select(columns)
    places = _Places(columns, jnp.where(real, origin, len(study.free)))
    real_columns = (columns < study.covariates.width)[:, None]
    transposed = jnp.vstack([study.covariates.take(columns) * real_columns, study.sample.treated])
    narrowed = replace(
        study,
        with_treatment=Regressors(transposed.T, transposed),
        terms=terms,
        free=_take(study.free, places.terms),
        index=study.index._replace(flags=_take(study.index.flags, places.terms)),
        screen=None,
    )
    propensity, outcome, censoring, tolerance = study.solver
    solver = SolverSettings(
        propensity._replace(coef=_take(propensity.coef, columns)),
        outcome._replace(coef=_take_with_last(outcome.coef, columns)),
        censoring._replace(coef=_take_with_last(censoring.coef, columns)),
        tolerance,
    )
    return replace(narrowed, solver=solver), places


_screen_sample, _narrow_sample = Program(_screen, static=[3]), Program(_narrow)

# What a model says of a term that did not pass.
_LEFT_OUT = {"penalty": np.inf, "kept": False, "strengths": LEAST_STRENGTH}
_GIVEN_TREATMENT = ("censoring", "outcome")  # the models whose last column is the treatment


@Program
def _restrict(places: _Places, model: PropensityFit) -> PropensityFit:
    changes = {k: _take(getattr(model, k), places.terms, fill) for k, fill in _LEFT_OUT.items()}
    for name in _GIVEN_TREATMENT:
        if (coef := getattr(model, name)) is not None:
            changes[name] = _take_with_last(coef, places.columns)
    return model._replace(coef=_take(model.coef, places.columns), **changes)


def _widen(study: Study, places: _Places, model: PropensityFit) -> PropensityFit:
    changes = {
        name: _put(getattr(model, name), places.terms, jnp.full(len(study.free), fill))
        for name, fill in _LEFT_OUT.items()
    }
    zeros = jnp.zeros(study.covariates.width)
    for name in _GIVEN_TREATMENT:
        if (coef := getattr(model, name)) is not None:
            changes[name] = _put_with_last(coef, places.columns, zeros)
    return model._replace(coef=_put(model.coef, places.columns, zeros), **changes)


def _take(values: Array, places: Array, fill: float = 0) -> Array:
    return jnp.take(values, places, axis=0, mode="fill", fill_value=fill)


@partial(jnp.vectorize, excluded={1}, signature="(all)->(some)")
def _take_with_last(values: Array, places: Array) -> Array:
    return jnp.append(_take(values[:-1], places), values[-1])


@partial(jnp.vectorize, excluded={1, 2}, signature="(some)->(all)")
def _put_with_last(values: Array, places: Array, others: Array) -> Array:
    return jnp.append(_put(values[:-1], places, others), values[-1])


def _put(values: Array, places: Array, others: Array) -> Array:
    return others.at[places].set(values, mode="drop")
