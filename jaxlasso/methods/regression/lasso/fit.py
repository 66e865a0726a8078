"""The lasso, the elastic net and the adaptive lasso: a path, and the choice of a point on it."""

from functools import partial
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import brentq

from jaxlasso.arrays import Floats
from jaxlasso.core import Terms
from jaxlasso.core.batching import map_in_threads
from jaxlasso.core.path import Penalty
from jaxlasso.methods.regression.lasso.folds import Split, split
from jaxlasso.methods.regression.lasso.grid import penalty_grid
from jaxlasso.methods.regression.lasso.training_set import PilotKind, TrainingSet
from jaxlasso.methods.regression.lasso.validation import Validation
from jaxlasso.methods.regression.sample import RegressionArrays
from jaxlasso.methods.regression.unpenalised import fit_unpenalised

# KKT violations of the one fit that is reported, in units of the outcome's SD.
AIMED_GAP, ACCEPTED_GAP = 1e-12, 1e-8
MAX_EXTENSIONS = 4


class LassoSettings(NamedTuple):
    """What to fit. One of ``level``, ``bound`` and ``folds`` says how to choose the penalty."""

    l1_ratio: float
    gammas: tuple[float, ...]  # (0,) unless adaptive
    pilot: PilotKind | None
    level: float | None
    bound: float | None
    folds: list[Split]
    grid: Floats | None  # the user's decreasing penalties, for cross-validation
    one_std_error: bool
    tolerance: float | None


class LassoFit(NamedTuple):
    """The chosen fit and its path, in the sample's standardised units."""

    coef: Floats
    level: float
    gamma: float
    levels: Floats
    path: Floats
    validation: Validation | None
    unconverged: int  # points of the paths that missed the tolerance
    training_set: TrainingSet
    free_basis: Floats  # orthonormal columns that span what is not penalised


def fit(sample: RegressionArrays, settings: LassoSettings) -> LassoFit:
    """Trace the path, choose a point on it, and solve that point to full accuracy."""
    null = free = fit_unpenalised(sample, sample.free).required("Take it out of `force`.")
    if settings.level == 0 or (settings.grid is not None and settings.grid[-1] == 0):
        free = fit_unpenalised(sample, sample.ranks > 0).required("Give a positive `penalty`.")
    if settings.pilot == "least_squares":
        fit_unpenalised(sample, sample.ranks > 0).required('Use `pilot="ridge"`.')
    gradient = _null_gradient(sample, null.coef)

    terms = Terms.of_sizes(sample.sizes)
    whole, folds = split(sample, settings.folds)
    prepare = partial(
        TrainingSet, sample, terms=terms, l1_ratio=settings.l1_ratio, pilot=settings.pilot
    )
    training_set = prepare(whole)

    def trace(grids: Floats, tolerance: float, index: int) -> tuple[list[Floats], int]:
        """Return each exponent's path on the whole sample, or else a fold's held-out errors."""
        own = prepare(folds[index]) if index >= 0 else training_set
        found, missed = [], 0
        for gamma, levels in zip(settings.gammas, grids, strict=True):
            coef, gap = own.solve(own.penalty(gamma), levels, null.coef, tolerance)
            found.append(
                sample.held_out_deviance(folds[index].held_out, coef) if index >= 0 else coef
            )
            missed += int((gap > tolerance).sum())
        return found, missed

    # With little noise the best penalty lies beyond the usual path, which is then extended.
    extensible = settings.grid is None and sample.glm.has_dispersion
    shares = [float(sample.weights[fold.held_out].sum()) for fold in folds]
    for depth in (0.1 if sample.wide else 0.01) ** np.arange(1 + MAX_EXTENSIONS):
        tolerance = (1e-4 if sample.wide else 1e-5) * max(gradient.max() * depth, 1e-7)
        tolerance = settings.tolerance or tolerance
        grids = np.array(
            [_grid(training_set, settings, gradient, gamma, depth) for gamma in settings.gammas]
        )
        traced = map_in_threads(partial(trace, grids, tolerance), range(-1, len(folds)))
        (paths, *errors), missed = zip(*traced, strict=True)
        validation = Validation.of_folds(grids, np.array(errors), shares) if folds else None
        if not (extensible and validation and validation.still_falling):
            break

    best, place = validation.choose(one_std_error=settings.one_std_error) if validation else (0, -1)
    gamma, levels, path = settings.gammas[best], grids[best], paths[best]
    penalty, level = training_set.penalty(gamma), float(levels[place])
    if settings.bound is not None:
        level, place = _level_for_bound(training_set, penalty, levels, path, settings.bound)

    (coef,), (gap,) = training_set.solve(penalty, [level], path[place], min(tolerance, AIMED_GAP))
    if not gap <= ACCEPTED_GAP:
        raise ValueError(
            "The fit did not converge. Raise the penalty, or remove covariates that nearly "
            "repeat others."
        )
    basis = (free if level == 0 else null).basis
    return LassoFit(coef, level, gamma, levels, path, validation, sum(missed), training_set, basis)


def _null_gradient(sample: RegressionArrays, coef: Floats) -> Floats:
    """Measure each penalised term's gradient, per row."""
    used = coef != 0
    residual = sample.response - sample.fitted(sample.matrix[:, used] @ coef[used])
    gradient = (sample.weights * residual) @ sample.matrix / len(residual)
    return sample.penalised * sample.norms(gradient)


def _grid(
    training_set: TrainingSet, settings: LassoSettings, gradient: Floats, gamma: float, depth: float
) -> Floats:
    if settings.grid is not None:
        return settings.grid
    levels = penalty_grid(training_set, gradient, gamma, depth)
    if settings.level is None:
        return levels
    return np.append(levels[::2][levels[::2] > settings.level], settings.level)


def _level_for_bound(
    training_set: TrainingSet, penalty: Penalty, levels: Floats, path: Floats, bound: float
) -> tuple[float, int]:
    """Find the level whose solution has the given norm, and the nearest point of the path."""
    sample = training_set.sample
    factor = np.where(sample.penalised, penalty.factor, 0) * sample.response_unit**2
    place = min(int(np.searchsorted(sample.norms(path) @ factor, bound)), len(levels) - 1)

    def excess(level: float) -> float:
        coef = training_set.solve(penalty, [level], path[place], AIMED_GAP).coef[0]
        return float(sample.norms(coef) @ factor - bound)

    # With no penalty at all, a wide or a logistic fit may have no single, finite solution.
    least = levels[-1] / 1e4 if sample.wide or not sample.glm.has_dispersion else 0.0
    low, high = np.append(levels, [least, least])[[place + 2, max(place - 2, 0)]]
    if excess(low) <= 0:
        return low, place
    return brentq(excess, low, high, xtol=1e-14 * high), place
