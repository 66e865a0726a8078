"""Fitting some terms with no penalty, and finding out when the data cannot determine them."""

from typing import NamedTuple, Self

import numpy as np

from jaxlasso.arrays import Flags, Floats
from jaxlasso.core import Terms
from jaxlasso.core.path import Penalty
from jaxlasso.glms import LINEAR, LOGISTIC
from jaxlasso.methods.regression.paths import by_moments, by_rows, solve
from jaxlasso.methods.regression.sample import RegressionArrays

# Each is a direction's share of what it would have: of its variance, and of its information.
COLLINEAR, SEPARATED = 1e-12, 1e-7


class Unpenalised(NamedTuple):
    """The coefficients, an orthonormal basis of the terms fitted, and any fault found."""

    coef: Floats
    basis: Floats
    fault: str = ""
    separated: bool = False

    def required(self, remedy: str) -> Self:
        """Raise ValueError if there is a fault."""
        if self.fault:
            raise ValueError(f"{self.fault} {remedy}")
        return self


def fit_unpenalised(sample: RegressionArrays, terms: Flags) -> Unpenalised:
    """Fit the given terms, which include the intercept, by least squares or maximum likelihood."""
    terms, rows = terms & (sample.ranks > 0), len(sample.response)
    columns, rank = terms.repeat(sample.sizes), sample.ranks[terms].sum()
    coef, matrix = np.zeros(len(columns)), sample.matrix[:, columns]
    if rank > rows:
        return Unpenalised(
            coef, matrix, f"{rows} rows cannot determine {rank - 1} unpenalised columns."
        )

    def largest_term(direction: Floats) -> str:
        full = np.zeros(len(columns))
        full[columns] = direction
        return sample.names[1 + int(sample.norms(full)[1:].argmax())]

    gram, score = by_moments(matrix, sample.response, sample.weights / rows)[:2]
    sd = np.sqrt(gram.diagonal()) + (gram.diagonal() == 0)
    variances, directions = np.linalg.eigh(gram / np.outer(sd, sd))
    if variances[-rank] < COLLINEAR:
        culprit = largest_term(
            np.linalg.norm(directions[:, : len(gram) - rank + 1], axis=1) * gram.any(axis=0)
        )
        return Unpenalised(coef, matrix, f"Other unpenalised terms determine `{culprit}`.")
    whitening = directions[:, -rank:] / np.sqrt(variances[-rank:]) / sd[:, None]
    basis = matrix @ whitening
    if sample.glm == LINEAR:
        coef[columns] = whitening @ (score @ whitening)
        return Unpenalised(coef, basis)
    if rank == 1:
        time = 1 if sample.time is None else np.average(sample.time, weights=sample.weights)
        coef[0] = sample.glm.link(score[0] / time)
        return Unpenalised(coef, basis)

    zeros, problem = np.zeros(rank), by_rows(sample._replace(matrix=basis))
    free = Penalty(Terms.of_sizes([1] * rank), zeros, zeros)
    coef[columns] = whitening @ solve(sample.family, problem, free, zeros[:1], zeros, 1e-11).coef[0]
    information = sample.information(basis, sample.matrix @ coef, sample.weights) / rows
    sizes, directions = np.linalg.eigh(information)
    if sizes[0] > SEPARATED * sample.glm.variance(score[0]):
        return Unpenalised(coef, basis)
    culprit = largest_term(
        coef[columns] * sd if sizes[-1] < SEPARATED else whitening @ directions[:, 0] * sd
    )
    parts = "the outcome's classes" if sample.glm == LOGISTIC else "events from their absence"
    return Unpenalised(
        coef,
        basis,
        f"`{culprit}`, alone or with other terms, separates {parts} in some or all rows, so the "
        "likelihood has no maximum.",
        separated=True,
    )
