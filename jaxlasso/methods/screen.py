"""Wide studies: each replicate first screens the terms, then works on those that pass."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxlasso.core.batching import padded_rows
from jaxlasso.core.linalg import Regressors
from jaxlasso.core.programs import Program
from jaxlasso.core.screening import forward_selection
from jaxlasso.methods.effect import Model
from jaxlasso.methods.outcome import LEAST_STRENGTH
from jaxlasso.methods.study import Screen, Study

Replicate = Callable[[Study, Array, Array], tuple[Array, Model]]

# Chance alone passes one term for this many rows.
ROWS_PER_FALSE_ENTRY = 100
MOST_FALSE_ENTRIES = 50
ROOM_STEP = 16
CLEAR_DENSITY = 6  # passed by about 2% of sparse tables


def with_screen(study: Study, most: int) -> Study:
    """Set the bar, and screen the whole sample into at most ``most`` columns."""
    from scipy.special import chdtri  # noqa: PLC0415 - slow to import

    sizes, free, size = jax.device_get((study.terms.sizes, study.free, study.size))
    tail = min(size / ROWS_PER_FALSE_ENTRY, MOST_FALSE_ENTRIES, len(sizes) / 2) / len(sizes)
    thresholds = jax.device_put(np.where(free, 0, chdtri(2 * sizes, tail)))
    passed = _screen_sample(study, thresholds, np.ones(study.rows), padded_rows(most), most)
    passed = np.asarray(passed)
    passed = passed[passed < sizes.sum()]
    # A replicate may pass more. Rounding up lets similar tables share a compilation.
    room = ROOM_STEP * int(np.ceil((1.25 * len(passed) + sizes.max()) / ROOM_STEP))
    padded = np.pad(passed, (0, room - len(passed)), constant_values=sizes.sum())
    return replace(study, screen=Screen(thresholds, jax.device_put(padded)))


def leaves_confounding(study: Study, observed: NDArray[np.bool_]) -> bool:
    """Test for many confounders that are each too weak to pass, and together strong.

    Two z scores are combined. One is Goeman's global test of the columns left out. The other is
    that of their sum, each weighted by its tie to the treatment, in the outcome's regression.
    """
    # Unweighted, since both tests take the rows to have equal variances.
    matrix = study.matrix[observed]
    basis = np.linalg.qr(matrix[:, [*study.candidates, -1]])[0]
    degrees = len(basis) - basis.shape[1]
    outcome = np.asarray(study.outcome)[: len(observed)]
    left_out = np.column_stack([matrix[:, :-1], outcome[observed]])
    left_out -= basis @ (basis.T @ left_out)
    left_out, noise = left_out[:, :-1], left_out[:, -1] / (np.linalg.norm(left_out[:, -1]) + 1e-9)
    ties, leanings = noise @ left_out, basis[:, -1] @ matrix[:, :-1]
    summed = (ties @ leanings) ** 2 * degrees / (np.sum((left_out @ leanings) ** 2) + 1e-9)
    gram = left_out.T @ left_out if len(ties) < len(noise) else left_out @ left_out.T
    mean = gram.trace() / degrees
    variance = 2 * (np.sum(gram**2) / degrees - mean**2) / (degrees + 2)
    return bool(summed + max(ties @ ties - mean, 0) ** 2 / (variance + 1e-9) > CLEAR_DENSITY)


def _screen(study: Study, thresholds: Array, resampled: Array, room: int, most: int) -> Array:
    responses = jnp.stack([study.treated, study.outcome])
    weights = study.with_outcome(study.weigh(resampled))
    problem = study.covariates, study.terms, responses, weights
    return forward_selection(*problem, thresholds, room, most)


def screened(replicate: Replicate) -> Replicate:
    """Make a replicate screen a wide study first, so that the interval allows for that step."""

    @wraps(replicate)
    def screen_then_fit(study: Study, resampled: Array, key: Array) -> tuple[Array, Model]:
        if study.screen is None:
            return replicate(study, resampled, key)
        thresholds, passed = study.screen
        columns = _screen(study, thresholds, resampled, len(passed), len(passed))
        narrowed, places = _narrow(study, columns)
        estimates, model = replicate(narrowed, resampled, key)
        return estimates, _widen(study, places, model)

    return screen_then_fit


def narrow_sample(study: Study) -> tuple[Study, Callable[[Model], Model]]:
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
    transposed = jnp.vstack([study.covariates.take(columns) * real_columns, study.treated])
    narrowed = replace(
        study,
        with_treatment=Regressors(transposed.T, transposed),
        terms=terms,
        free=_take(study.free, places.terms),
        start=_take(study.start, columns),
        censoring_start=_take_with_last(study.censoring_start, columns),
        screen=None,
    )
    return narrowed, places


_screen_sample, _narrow_sample = Program(_screen, static=[3]), Program(_narrow)

# What a model says of a term that did not pass.
_LEFT_OUT = {"penalty": np.inf, "kept": False, "strengths": LEAST_STRENGTH}


@Program
def _restrict(places: _Places, model: Model) -> Model:
    changes = {k: _take(getattr(model, k), places.terms, fill) for k, fill in _LEFT_OUT.items()}
    if model.censoring is not None:
        changes["censoring"] = _take_with_last(model.censoring, places.columns)
    return model._replace(coef=_take(model.coef, places.columns), **changes)


def _widen(study: Study, places: _Places, model: Model) -> Model:
    changes = {
        name: _put(getattr(model, name), places.terms, jnp.full(len(study.free), fill))
        for name, fill in _LEFT_OUT.items()
    }
    zeros = jnp.zeros_like(study.start)
    if model.censoring is not None:
        slopes = _put(model.censoring[:-1], places.columns, zeros)
        changes["censoring"] = jnp.append(slopes, model.censoring[-1])
    return model._replace(coef=_put(model.coef, places.columns, zeros), **changes)


def _take(values: Array, places: Array, fill: float = 0) -> Array:
    return jnp.take(values, places, axis=0, mode="fill", fill_value=fill)


def _take_with_last(values: Array, places: Array) -> Array:
    return jnp.append(_take(values[:-1], places), values[-1])


def _put(values: Array, places: Array, others: Array) -> Array:
    return others.at[places].set(values, mode="drop")
