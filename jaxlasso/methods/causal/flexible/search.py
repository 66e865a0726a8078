"""Searching for the curves, categories and products that a linear outcome model leaves out."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from jaxlasso.arrays import Floats, Ints
from jaxlasso.glms import LINEAR, LOGISTIC, Glm
from jaxlasso.methods.causal.flexible.categories import (
    LEAST_LEVELS,
    MOST_LEVELS,
    category_p_value,
    determines,
    has_overlap,
)
from jaxlasso.methods.causal.flexible.residuals import ResidualFit
from jaxlasso.methods.dictionaries import Domain, splines, steps
from jaxlasso.methods.stepwise import select_forward
from jaxlasso.standardising import standardise
from jaxlasso.tuning import FALSE_ENTRIES, LEAST_ROWS_PER_COLUMN, LEAST_SUPPORT, ROWS_PER_COLUMN

# These bound the search's time.
ROUNDS = 8
PARENTS = 128  # the most columns whose products are tried
SHORTLISTED_PRODUCTS = 64  # those that a round weighs exactly
SHORTLISTED_NUMBERS = 8  # those whose atoms it weighs
ATOMS_PER_NUMBER = 32  # roughly
CANDIDATES_AT_ONCE = 32  # more would leave the cache


class Feature(NamedTuple):
    """A product of one function of a variable or two. Each is evaluated on the rows given."""

    name: str
    variables: frozenset[str]
    factors: tuple[Callable[[Any], Floats], ...]

    def at(self, rows: Any) -> Floats:
        """Evaluate it."""
        return reduce(np.multiply, [factor(rows) for factor in self.factors])

    def centred(self, rows: Any) -> Floats:
        """Evaluate it with each factor centred, so that no origin matters."""
        values = [factor(rows) for factor in self.factors]
        return reduce(np.multiply, [factor - factor.mean() for factor in values])

    def times(self, other: Feature) -> Feature:
        """Multiply the two."""
        names = sorted([self.name, other.name])
        name = f"{self.name}[squared]" if other is self else ":".join(names)
        return Feature(name, self.variables | other.variables, self.factors + other.factors)


class OutcomeRegression(NamedTuple):
    """The rows to learn from, and their outcome's linear model."""

    rows: Ints
    columns: Floats  # led by the intercept
    treated: Floats
    outcome: Floats
    weights: Floats
    glm: Glm
    clusters: Ints | None
    time: Floats | None  # at risk

    @property
    def arms(self) -> Floats:
        """Indicators of the controls, and of the treated."""
        return np.stack([1 - self.treated, self.treated])

    def fit(self, added: Floats | None = None) -> ResidualFit:
        """Fit it, with any ``added`` columns, and with each arm's own slopes if the rows allow."""
        columns = self.columns if added is None else np.hstack([self.columns, added])
        fewest = min(self.treated.sum(), (1 - self.treated).sum())
        by_arm = added is not None and self.glm == LINEAR and fewest > 4 * columns.shape[1]
        treated = self.treated[:, None] * (columns if by_arm else 1)
        columns = np.c_[columns, treated]
        return ResidualFit.fit(columns, self.outcome, self.weights, self.glm, self.time)

    def standardised(self, features: list[Feature]) -> Floats:
        """Evaluate the features, and give each mean 0 and variance 1."""
        values = np.array([feature.centred(self.rows) for feature in features])
        columns = values.reshape(len(features), len(self.rows)).T
        return standardise(columns, np.ones(len(self.rows)), order="F").matrix[:, 1:]


class _Numbers(NamedTuple):
    """The variables with more than two values, which may hide a curve or categories."""

    features: list[Feature]
    values: Floats  # standardised
    order: Ints  # sorts each one's rows
    levels: Ints  # counts its values


def search(
    regression: OutcomeRegression, parents: list[Feature], numbers: list[Feature]
) -> list[Feature]:
    """Find the levels and atoms of ``numbers``, and the products of ``parents``, that are missing.

    Each round refits the outcome on all that is found, shortlists the candidates that best fit its
    residuals, and takes some by forward selection. An atom that is found becomes a parent.
    Categories come last, since a curve that is not yet fitted could pass for them.
    """
    outcome = regression.outcome - regression.outcome.mean()
    ties = np.abs(outcome @ regression.standardised(parents))
    parents = [parents[j] for j in np.argsort(-ties)[:PARENTS]]
    varied = _varied(regression, numbers)
    treatment = ResidualFit.fit(
        regression.columns, regression.treated, regression.weights, LOGISTIC
    )
    rows, width = regression.columns.shape
    room = rows // LEAST_ROWS_PER_COLUMN - width

    found, most = list[Feature](), min(rows // LEAST_SUPPORT, room)
    fit = regression.fit(regression.standardised(found))
    for _ in range(ROUNDS):
        if len(found) >= most or fit.residual.std() < 1e-6:
            break
        residuals = regression.arms * fit.residual
        residuals /= residuals.std(axis=1, keepdims=True) + 1e-12
        factors = [*parents, *(feature for feature in found if len(feature.variables) == 1)]
        candidates = _promising_products(regression, fit, residuals, factors, varied.features)
        scores = fit.step_scores(varied.values, varied.order, residuals)
        for place in np.argsort(-scores)[:SHORTLISTED_NUMBERS]:
            candidates += _atoms(regression, varied.features[place])
        tried = ATOMS_PER_NUMBER * len(varied.features) + len(factors) ** 2 / 2
        chosen = _choose(regression, candidates, fit, treatment, tried)
        if not chosen:
            break
        found += [candidates[place] for place in chosen[: most - len(found)]]
        fit = regression.fit(regression.standardised(found))
    # Many steps could fit most of the categories' effects, and hide them.
    if len(few := _without_later_atoms(found)) < len(found):
        fit = regression.fit(regression.standardised(few))
    levels = _find_levels(regression, varied, fit, treatment, room - len(found))
    categories = {level.variables for level in levels}  # their atoms are now redundant
    return levels + [feature for feature in found if feature.variables not in categories]


def _without_later_atoms(found: list[Feature]) -> list[Feature]:
    """Keep the products, and the first atom found in each variable."""
    first = {feature.variables: feature for feature in reversed(found)}
    return [f for f in found if len(f.variables) > 1 or first[f.variables] is f]


def _varied(regression: OutcomeRegression, numbers: list[Feature]) -> _Numbers:
    values = regression.standardised(numbers)
    varied = ((values > values.min(axis=0)) & (values < values.max(axis=0))).any(axis=0)
    values = values[:, varied]
    order = values.argsort(axis=0)
    rises = np.diff(np.take_along_axis(values, order, axis=0), axis=0) > 0
    return _Numbers([numbers[j] for j in np.flatnonzero(varied)], values, order, 1 + rises.sum(0))


def _find_levels(
    regression: OutcomeRegression,
    numbers: _Numbers,
    outcome: ResidualFit,
    treatment: ResidualFit,
    room: int,
) -> list[Feature]:
    """Make indicators for the numbers that code categories, the clearest first, while they fit."""
    most = min(MOST_LEVELS, len(regression.rows) // ROWS_PER_COLUMN)
    possible = np.flatnonzero((numbers.levels >= LEAST_LEVELS) & (numbers.levels <= most)).tolist()
    codes = {j: np.unique(numbers.values[:, j], return_inverse=True)[1] for j in possible}
    p_values = {j: category_p_value(codes[j], outcome, treatment) for j in possible}
    indicators, taken = list[Feature](), list[int]()
    for j in sorted(possible, key=p_values.__getitem__):
        number = numbers.features[j]
        inner = np.unique(number.at(regression.rows))[1:-1]  # the line fits the two ends
        # At this threshold, chance adds as few columns here as it does atoms.
        clear = p_values[j] < FALSE_ENTRIES / len(possible) / len(inner)
        usable = len(indicators) + len(inner) <= room and has_overlap(codes[j], regression.treated)
        if clear and usable and not any(determines(codes[k], codes[j]) for k in taken):
            taken.append(j)
            indicators += [_indicator(number, level) for level in inner]
    return indicators


def _atoms(regression: OutcomeRegression, number: Feature) -> list[Feature]:
    values = number.at(regression.rows)
    grid, places = np.unique(values, return_inverse=True)
    dictionary = steps(int(np.clip(len(values) // 100, 3, ATOMS_PER_NUMBER)))
    if len(grid) > 10:
        dictionary += splines(2) + splines(4)

    def at(atom: Floats, rows: Any) -> Floats:
        return atom[places] if rows is regression.rows else np.interp(number.at(rows), grid, atom)

    atoms = dictionary.tabulate(Domain(grid, values, periodic=False))
    return [_of(number, name, partial(at, atom)) for name, atom in atoms.items()]


def _indicator(number: Feature, level: float) -> Feature:
    return _of(number, f"{level:.12g}", lambda rows: 1.0 * (number.at(rows) == level))


def _of(number: Feature, name: str, at: Callable[[Any], Floats]) -> Feature:
    return Feature(f"{number.name}[{name}]", number.variables, (at,))


def _promising_products(
    regression: OutcomeRegression,
    fit: ResidualFit,
    residuals: Floats,
    factors: list[Feature],
    numbers: list[Feature],
) -> list[Feature]:
    """Shortlist the products of two variables, and the squares of ``numbers``."""
    scores = fit.product_scores(regression.standardised(factors), residuals)
    owners = np.array([min(factor.variables) for factor in factors])
    names = {number.name for number in numbers}
    squared = np.diag(np.array([factor.name in names for factor in factors], bool))
    first, second = np.nonzero(np.triu(owners[:, None] != owners[None, :]) | squared)
    best = np.argsort(-scores[first, second])[:SHORTLISTED_PRODUCTS]
    return [factors[first[place]].times(factors[second[place]]) for place in best]


def _choose(
    regression: OutcomeRegression,
    features: list[Feature],
    fit: ResidualFit,
    treatment: ResidualFit,
    tried: float,
) -> list[int]:
    """Take the candidates that clearly predict the outcome in either arm.

    The more one predicts the treatment, the more it would bias. So up to half of its χ² may be that
    for the treatment.
    """
    threshold, arms = 2 * np.log(max(tried, 1) / FALSE_ENTRIES), regression.arms
    residuals = arms * fit.residual
    variances = residuals.var(axis=1, keepdims=True) + 1e-12

    def weigh(places: Ints) -> tuple[Ints, Floats, Floats]:
        """Give the places of those that pass, their residualised columns, and their thresholds."""
        candidates = regression.standardised([features[place] for place in places])
        added = fit.residualise(candidates)
        likely = np.sum((residuals @ added) ** 2 / variances, axis=0) > threshold / 2
        for_treatment = (treatment.residual @ treatment.residualise(candidates[:, likely])) ** 2
        thresholds = np.maximum(threshold - for_treatment, threshold / 2)
        scores = [fit.robust_scores(added[:, likely], arm > 0, regression.clusters) for arm in arms]
        clear = np.sum(scores, axis=0) > thresholds
        return places[likely][clear], added[:, likely][:, clear], thresholds[clear]

    batches = np.array_split(np.arange(len(features)), 1 + len(features) // CANDIDATES_AT_ONCE)
    passed, added, thresholds = map(np.hstack, zip(*map(weigh, batches), strict=True))
    if not len(passed):
        return []
    chosen = select_forward(added, np.arange(len(passed)), residuals, thresholds, fit.degrees)
    return passed[chosen].tolist()
