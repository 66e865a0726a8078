"""Searching for the curves, steps and products that a linear outcome model leaves out."""

import heapq
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxlasso.core.linalg import Regressors
from jaxlasso.core.programs import Program
from jaxlasso.core.screening import forward_selection
from jaxlasso.core.terms import Terms
from jaxlasso.methods.dictionaries import Domain, splines, steps
from jaxlasso.methods.pilot import Pilot
from jaxlasso.methods.study import Floats

ROUNDS = 6
PARENTS = 128  # the most columns whose products are tried
SHORTLIST = 256  # the atoms, and as many products, that a round weighs
ROOM = 24  # those it may take
FALSE_ENTRIES = 0.1  # those that a round takes by chance alone
ROWS_PER_FEATURE = 10
ATOMS_PER_NUMBER = 32  # roughly

_select = Program(forward_selection, static=[5])


class Feature(NamedTuple):
    """A product of one function of a variable or two. Each is evaluated on the rows given."""

    name: str
    variables: frozenset[str]
    factors: tuple[Callable[[Any], Floats], ...]

    def at(self, rows: Any) -> Floats:
        """Evaluate it."""
        return np.prod([factor(rows) for factor in self.factors], axis=0)

    def centred(self, rows: Any) -> Floats:
        """Evaluate it with each factor centred, so that no origin matters."""
        values = [factor(rows) for factor in self.factors]
        return np.prod([factor - factor.mean() for factor in values], axis=0)

    def times(self, other: "Feature") -> "Feature":
        """Multiply the two."""
        name = ":".join(sorted([self.name, other.name]))
        return Feature(name, self.variables | other.variables, self.factors + other.factors)


class Regression(NamedTuple):
    """The rows to learn from, and their outcome's linear model."""

    rows: NDArray[np.int_]
    columns: Floats  # led by the intercept
    treated: Floats
    outcome: Floats
    weights: Floats
    binary: bool

    def pilot(self, added: Floats | None = None) -> Pilot:
        """Fit it, with any ``added`` columns, and with each arm's own slopes if the rows allow."""
        columns = self.columns if added is None else np.hstack([self.columns, added])
        fewest = min(self.treated.sum(), (1 - self.treated).sum())
        by_arm = added is not None and not self.binary and fewest > 4 * columns.shape[1]
        treated = self.treated[:, None] * (columns if by_arm else 1)
        return Pilot.fit(np.c_[columns, treated], self.outcome, self.weights, binary=self.binary)

    def standardised(self, features: list[Feature]) -> Floats:
        """Evaluate the features, and give each mean 0 and variance 1."""
        values = np.array([feature.centred(self.rows) for feature in features])
        values = values.reshape(len(features), len(self.rows)).T
        spread = values.std(axis=0)
        return (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)


def search(regression: Regression, parents: list[Feature], numbers: list[Feature]) -> list[Feature]:
    """Find the atoms of ``numbers``, and products of ``parents``, that predict the outcome.

    Each round refits the outcome on all that is found, shortlists the candidates that best fit its
    residuals, and takes some by forward selection. An atom that is found becomes a parent.
    """
    outcome = regression.outcome - regression.outcome.mean()
    ties = np.abs(outcome @ regression.standardised(parents))
    parents = [parents[j] for j in np.argsort(-ties)[:PARENTS]]
    rows, width = regression.columns.shape
    found, most = list[Feature](), min(rows // ROWS_PER_FEATURE, rows // 2 - width)
    for _ in range(ROUNDS):
        if len(found) >= most:
            break
        pilot = regression.pilot(regression.standardised(found))
        if pilot.residual.std() < 1e-6:
            break
        residuals = np.stack([1 - regression.treated, regression.treated]) * pilot.residual
        residuals /= residuals.std(axis=1, keepdims=True) + 1e-12
        factors = [*parents, *(feature for feature in found if len(feature.variables) == 1)]
        atoms = _score_atoms(regression, pilot, residuals, numbers)
        candidates = _best(atoms) + _best(_score_products(regression, pilot, residuals, factors))
        tried = max(ATOMS_PER_NUMBER * len(numbers) + len(factors) ** 2 / 2, 1)
        # The selection does not know of the degrees of freedom that the pilot has used.
        bar = 2 * np.log(tried / FALSE_ENTRIES) * rows / (rows - pilot.basis.shape[1])
        chosen = _choose(pilot.novel(regression.standardised(candidates)), residuals, bar)
        if not len(chosen):
            break
        found += [candidates[j] for j in chosen[: most - len(found)]]
    return found


def _best(scored: Iterator[tuple[float, Feature]]) -> list[Feature]:
    return [feature for _, feature in heapq.nlargest(SHORTLIST, scored, itemgetter(0))]


def _score_atoms(
    regression: Regression, pilot: Pilot, residuals: Floats, numbers: list[Feature]
) -> Iterator[tuple[float, Feature]]:
    for number in numbers:
        values = number.at(regression.rows)
        grid, place = np.unique(values, return_inverse=True)
        if len(grid) < 3:
            continue
        dictionary = steps(int(np.clip(len(values) // 100, 3, 32)))
        if len(grid) > 10:
            dictionary += splines(1) + splines(2) + splines(4)
        atoms = dictionary.tabulate(Domain(grid, values, periodic=False))
        fits = residuals @ pilot.novel(np.array([*atoms.values()]).T[place])
        for score, (name, atom) in zip((fits**2).sum(axis=0), atoms.items(), strict=True):
            at = partial(_interpolate, number, grid, atom)
            yield score, Feature(f"{number.name}[{name}]", number.variables, (at,))


def _interpolate(number: Feature, grid: Floats, atom: Floats, rows: Any) -> Floats:
    return np.interp(number.at(rows), grid, atom)


def _score_products(
    regression: Regression, pilot: Pilot, residuals: Floats, factors: list[Feature]
) -> Iterator[tuple[float, Feature]]:
    scores = pilot.product_scores(regression.standardised(factors), residuals)
    for i, j in zip(*np.triu_indices(len(factors), 1), strict=True):
        if factors[i].variables != factors[j].variables:
            yield scores[i, j], factors[i].times(factors[j])


def _choose(candidates: Floats, residuals: Floats, bar: float) -> NDArray[np.int_]:
    # Zeros fill the matrix to one shape. The first is free, and so starts the selection.
    rows, count = candidates.shape
    columns = np.pad(candidates, [(0, 0), (1, 2 * SHORTLIST - count)])
    thresholds = np.r_[0, np.full(2 * SHORTLIST, bar)]
    regressors, terms = Regressors.prepare(columns), Terms.of_sizes([1] * len(thresholds))
    chosen = np.asarray(_select(regressors, terms, residuals, np.ones(rows), thresholds, 1 + ROOM))
    return chosen[(chosen > 0) & (chosen <= count)] - 1
