"""The lasso, the elastic net and the adaptive lasso: a path, and the choice of a point on it."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxlasso.core.batching import map_in_threads
from jaxlasso.core.path import Penalty
from jaxlasso.core.terms import Terms
from jaxlasso.methods.folds import Fold, deviance, split
from jaxlasso.methods.paths import PATH_LENGTH, Path, solve
from jaxlasso.methods.sample import Sample
from jaxlasso.methods.study import Floats

# KKT violations, in units of the outcome's SD, for the one fit that is reported and for pilots.
AIMED_GAP, ACCEPTED_GAP, PILOT_GAP = 1e-12, 1e-8, 1e-10
LEAST_PILOT = 1e-30


class Request(NamedTuple):
    """What to fit. One of ``level``, ``bound`` and ``folds`` says how to choose the penalty."""

    l1_ratio: float
    gammas: tuple[float, ...]  # (0,) unless adaptive
    pilot: Literal["auto", "least_squares", "ridge"]
    level: float | None
    bound: float | None
    folds: NDArray[np.int_] | None
    grid: Floats | None  # the user's falling levels, for cross-validation
    one_std_error: bool
    tolerance: float | None


class Validation(NamedTuple):
    """Cross-validation's curves, each (gammas, levels)."""

    levels: Floats
    error: Floats
    std_error: Floats


class LassoFit(NamedTuple):
    """The chosen fit and its path, in the sample's standardised units."""

    coef: Floats
    level: float
    gamma: float
    levels: Floats
    path: Floats
    validation: Validation | None
    unconverged: int  # points of the paths that missed the tolerance
    fitter: "Fitter"


class Fitter:
    """One training set's penalties and paths, for any exponent of the adaptive weights."""

    def __init__(self, sample: Sample, fold: Fold, terms: Terms, request: Request) -> None:
        self.sample, self.problem, self.request = sample, fold.problem, request
        # As in glmnet, each training set is standardised afresh.
        self.units = fold.spread if sample.units is None else sample.units
        self.excluded = (sample.ranks == 0) | (fold.spread < 1e-6)
        self.excluded[0] = False
        self.start = np.zeros(sample.matrix.shape[1])
        shrunk = (sample.penalised * fold.spread**2).repeat(sample.sizes)
        self.pilot_penalty = Penalty(terms, np.where(self.excluded, np.inf, 0), shrunk)
        self.pilot_scale = sample.response_unit * self.units / np.sqrt(np.maximum(sample.ranks, 1))
        self.pilot_level, self.pilot = 0.0, np.ones(len(sample.sizes))
        if any(request.gammas):
            self._fit_pilot()

    def penalty(self, gamma: float) -> Penalty:
        """Scale the penalty so that a level is in the user's units."""
        sample, share = self.sample, self.request.l1_ratio
        units = np.where(sample.penalised, self.units, 0)
        factor = share * np.sqrt(sample.ranks) * units / sample.response_unit
        factor = np.where(self.excluded, np.inf, factor * adaptive_weights(self.pilot, gamma))
        ridge = ((1 - share) * units**2).repeat(sample.sizes)
        return Penalty(self.pilot_penalty.terms, factor, ridge)

    def solve(self, penalty: Penalty, levels: Any, start: Floats, tolerance: float) -> Path:
        """Solve for each of the falling ``levels``."""
        levels = np.asarray(levels, float)
        return solve(self.sample.family, self.problem, penalty, levels, start, tolerance)

    def _fit_pilot(self) -> None:
        sample, kind = self.sample, self.request.pilot
        rows, columns = len(sample.response), sample.ranks[sample.penalised].sum()
        # Least squares is unstable with few rows a column, and maximum likelihood with few events.
        share = sample.weights @ sample.response / rows
        information = rows * min(share, 1 - share) / 5 if sample.binary else rows / 2
        if kind == "ridge" or (kind == "auto" and sample.ranks.sum() > information):
            self.pilot_level = (share * (1 - share) if sample.binary else 1) * columns / rows
        coef = self.solve(self.pilot_penalty, [self.pilot_level], self.start, PILOT_GAP).coef[0]
        self.pilot = sample.norms(coef) * self.pilot_scale


def adaptive_weights(pilot: Any, gamma: float) -> Any:
    """Weight each term's penalty by ``1 / |pilot|^γ``, and keep that finite."""
    return (pilot + LEAST_PILOT) ** -gamma


def fit(sample: Sample, request: Request) -> LassoFit:
    """Trace the path, choose a point on it, and solve that point to full accuracy."""
    terms = Terms.of_sizes(sample.sizes)
    whole, folds = split(sample, request.folds)
    fitter = Fitter(sample, whole, terms, request)
    null, pull = _null_model(fitter)
    tolerance = request.tolerance or (1e-4 if sample.wide else 1e-5) * max(pull.max(), 1e-5)
    grids = np.array([_grid(fitter, pull, gamma) for gamma in request.gammas])

    def trace(index: int) -> tuple[list[Floats], int]:
        """Return each exponent's path on the whole sample, or else its held-out errors."""
        own = Fitter(sample, folds[index], terms, request) if index >= 0 else fitter
        found, missed = [], 0
        for gamma, levels in zip(request.gammas, grids, strict=True):
            coef, gap = own.solve(own.penalty(gamma), levels, null, tolerance)
            found.append(deviance(sample, folds[index].held_out, coef) if index >= 0 else coef)
            missed += int((gap > tolerance).sum())
        return found, missed

    (paths, *errors), missed = zip(*map_in_threads(trace, range(-1, len(folds))), strict=True)
    validation, best, place = None, 0, grids.shape[1] - 1
    if folds:
        shares = np.array([sample.weights[fold.held_out].sum() for fold in folds])
        validation = _validate(grids, np.array(errors), shares)
        best, place = _choose(validation, request.one_std_error)
    gamma, levels, path = request.gammas[best], grids[best], paths[best]
    penalty, level = fitter.penalty(gamma), float(levels[place])
    if request.bound is not None:
        level, place = _level_for_bound(fitter, penalty, levels, path, request.bound)

    (coef,), (gap,) = fitter.solve(penalty, [level], path[place], min(tolerance, AIMED_GAP))
    if not gap <= ACCEPTED_GAP:
        raise ValueError(
            "The fit did not converge. Raise the penalty, or remove covariates that nearly "
            "repeat others."
        )
    if level == 0:
        _refuse_separation(sample, coef, "The covariates", "Give a positive `penalty`.")
    return LassoFit(coef, level, gamma, levels, path, validation, sum(missed), fitter)


def _null_model(fitter: Fitter) -> tuple[Floats, Floats]:
    """Fit the free terms alone; also return the size of each penalised term's gradient there."""
    sample, coef = fitter.sample, fitter.start.copy()
    if sample.binary:
        share = sample.weights @ sample.response / len(sample.response)
        coef[0] = np.log(share / (1 - share))
    if sample.free[1:].any():
        penalty = fitter.pilot_penalty._replace(factor=np.where(sample.free, 0, np.inf))
        coef = fitter.solve(penalty, [0], coef, PILOT_GAP).coef[0]
        _refuse_separation(sample, coef, "The terms in `force`", "Force fewer.")
    free = coef != 0
    residual = sample.weights * (sample.response - sample.mean(sample.matrix[:, free] @ coef[free]))
    return coef, sample.penalised * sample.norms(residual @ sample.matrix / len(residual))


def _refuse_separation(sample: Sample, coef: Floats, culprit: str, remedy: str) -> None:
    if sample.binary and ((sample.matrix @ coef > 0) == sample.response).all():
        raise ValueError(
            f"{culprit} separate the outcome's classes, so the coefficients would be infinite. "
            + remedy
        )


def _grid(fitter: Fitter, pull: Floats, gamma: float) -> Floats:
    """Fall from the least level that keeps no penalised term, as glmnet does."""
    sample, request = fitter.sample, fitter.request
    if request.grid is not None:
        return request.grid
    factor = np.asarray(fitter.penalty(gamma).factor)
    if request.l1_ratio == 0:  # a ridge drops nothing, so start where a lasso share of 0.001 would
        factor = 1e-3 * np.sqrt(sample.ranks) * fitter.units / sample.response_unit
    top = (pull / np.where(sample.penalised, factor, 1)).max() * (1 + 1e-9) or 1.0
    # Adaptive weights stretch the range over which terms enter.
    ratio = (1e-2 if sample.wide else 1e-4) ** max(1, (1 + gamma) / 2)
    levels = top * ratio ** np.linspace(0, 1, PATH_LENGTH)
    if request.level is None:
        return levels
    levels = levels[::2]
    return np.append(levels[levels > request.level], request.level)


def _validate(levels: Floats, errors: Floats, shares: Floats) -> Validation:
    mean = np.average(errors, axis=0, weights=shares)
    variance = np.average((errors - mean) ** 2, axis=0, weights=shares)
    return Validation(levels, mean, np.sqrt(variance / (len(shares) - 1)))


def _choose(validation: Validation, one_std_error: bool) -> tuple[int, int]:
    best, place = np.unravel_index(np.argmin(validation.error), validation.error.shape)
    if one_std_error:
        limit = validation.error[best, place] + validation.std_error[best, place]
        place = np.argmax(validation.error[best] <= limit)
    return int(best), int(place)


def _level_for_bound(
    fitter: Fitter, penalty: Penalty, levels: Floats, path: Floats, bound: float
) -> tuple[float, int]:
    """Find the level whose solution has the given norm, and the nearest point of the path."""
    from scipy.optimize import brentq  # noqa: PLC0415 - slow to import

    sample = fitter.sample
    factor = np.where(sample.penalised, penalty.factor, 0) * sample.response_unit**2
    place = min(int(np.searchsorted(sample.norms(path) @ factor, bound)), len(levels) - 1)

    def excess(level: float) -> float:
        coef = fitter.solve(penalty, [level], path[place], AIMED_GAP).coef[0]
        return float(sample.norms(coef) @ factor - bound)

    # With no penalty at all, a wide or a logistic fit may have no single, finite solution.
    least = levels[-1] / 1e4 if sample.wide or sample.binary else 0.0
    low, high = np.append(levels, [least, least])[[place + 2, max(place - 2, 0)]]
    if excess(low) <= 0:
        return low, place
    return brentq(excess, low, high, xtol=1e-14 * high), place
