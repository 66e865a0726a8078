"""Judging the weak terms together, and summing them into one index if they confound.

The lasso judges each term alone, so it drops many weak confounders, whose biases add. Here they get
random slopes instead, on the treatment and on the outcome. Their fit to the treatment is the index.
The outcome's slopes may follow it, and a Bayes factor weighs them against no slopes at all.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp

from jaxlasso.arrays import Flags, Floats, Ints
from jaxlasso.methods.stepwise import entry_thresholds, orthonormal_basis, select_forward
from jaxlasso.tuning import JOINT_SCORES

# The grid on which the variance of the treatment's slopes is fitted, as z scores for detecting it.
TREATMENT_SCORES = tuple(2 ** (step / 2) for step in range(-2, 24))


class Candidates(NamedTuple):
    """A study's standardised terms, led by the intercept, and what they may predict."""

    matrix: Floats
    owners: Ints  # each column's term
    free: Flags  # per term
    treated: Floats
    outcome: Floats
    rows: int  # those that the arrays stand for

    def among(self, rows: Flags) -> Self:
        """Keep some of the rows."""
        if rows.all():
            return self
        matrix, treated, outcome = self.matrix[rows], self.treated[rows], self.outcome[rows]
        return self._replace(matrix=matrix, treated=treated, outcome=outcome, rows=len(matrix))

    def condensed(self, weights: Floats | None = None) -> Self:
        """Weigh the rows, and replace a long table by a square one with the same inner products."""
        table = np.column_stack([self.matrix, self.treated, np.nan_to_num(self.outcome)])
        if weights is not None:
            table *= np.sqrt(weights)[:, None]
        rows, columns = table.shape
        if rows > columns:
            variances, directions = np.linalg.eigh(table.T @ table)
            table = (directions * np.sqrt(np.maximum(variances, 0))).T
        return self._replace(
            matrix=table[:, :-2], treated=table[:, -2], outcome=table[:, -1], rows=rows
        )

    def predictors_of_outcome(self) -> Flags:
        """Flag the free terms, and those that clearly predict the outcome, given the treatment."""
        columns = np.column_stack([self.matrix, self.treated])
        owners = np.append(self.owners, len(self.free))
        thresholds = np.append(entry_thresholds(self.owners, self.free), 0)
        found = select_forward(columns, owners, self.outcome[None], thresholds, self.rows)
        return np.isin(np.arange(len(self.free)), found)

    def predictors_of_treatment(self, given: Flags) -> list[int]:
        """List the other terms that clearly predict the treatment, the strongest first."""
        thresholds = entry_thresholds(self.owners, given)
        found = select_forward(self.matrix, self.owners, self.treated[None], thresholds, self.rows)
        return [term for term in found if not given[term]]

    def beyond(self, given: Flags) -> Self:
        """Take out of every column what the ``given`` terms explain."""
        basis = orthonormal_basis(self.matrix[:, given[self.owners]])

        def residual(values: Floats) -> Floats:
            return values - basis @ (basis.T @ values)

        return self._replace(
            matrix=residual(self.matrix),
            treated=residual(self.treated),
            outcome=residual(self.outcome),
            rows=self.rows - basis.shape[1],
        )


class Index(NamedTuple):
    """A sum of the weak terms, with unit variance, and the share of draws that adjust for it."""

    members: Flags  # per term
    slopes: Floats  # per column
    share: float
    score: float  # its z score in the outcome's regression


def find_index(candidates: Candidates, weights: Floats) -> Index | None:
    """Build the index if the data favour it. Outcomes may be NaN.

    Clear predictors of the outcome stay out, since the lasso keeps them. Clear predictors of the
    treatment may be instruments, or else confounders of a rare outcome. So the strongest 0, 1, 2,
    4, ... of them are left out in turn, and the outcome says which index fits best.
    """
    observed = ~np.isnan(candidates.outcome)
    # Unweighted, since the Bayes factor takes the rows to have equal variances.
    sample = candidates.among(observed).condensed()
    clear = sample.predictors_of_outcome()
    instruments, sample = sample.predictors_of_treatment(clear), sample.beyond(clear)

    pools = []
    powers = [2**k for k in range(len(instruments).bit_length())]
    for count in sorted({0, *powers, len(instruments)}):
        members = ~clear
        members[instruments[:count]] = False
        if np.sum(sample.matrix[:, members[sample.owners]] ** 2) > 1e-6:
            pools.append(members)
    if not pools:
        return None
    models = [RandomSlopes.fit(sample, members) for members in pools]
    evidence = np.array([model.log_bayes_factor() for model in models])
    # 1 - 1 / B is the posterior probability for a large Bayes factor B, yet is exactly 0 wherever
    # the data favour no slopes. There the method stays the published one.
    share = -np.expm1(-max(logsumexp(evidence) - np.log(len(pools)), 0))
    if not share > 0:
        return None

    members, score = pools[evidence.argmax()], models[evidence.argmax()].score()
    same_rows = np.array_equal(weights, observed)
    everybody = sample if same_rows else candidates.condensed(weights).beyond(clear)
    slopes = np.zeros(len(candidates.owners))
    slopes[members[candidates.owners]] = RandomSlopes.fit(everybody, members).slopes
    sd = np.sqrt(np.average((candidates.matrix @ slopes) ** 2, weights=weights))
    return Index(members, slopes / sd, float(share), score) if sd > 1e-9 else None


class RandomSlopes(NamedTuple):
    """Treatment and outcome, rotated so that random slopes leave their entries independent.

    Slopes that together explain v times the noise's variance give an entry the variance
    ``1 + v * eigenvalue``, in units of the noise's.
    """

    eigenvalues: Floats  # with mean 1 over the `rows`, of which those not listed have 0
    treated: Floats
    outcome: Floats
    fitted: Floats  # the index: the treatment's fit, over the prior SD of their true part
    slopes: Floats
    unit: float  # the v that a test would detect with a z score of 1
    rows: int

    @classmethod
    def fit(cls, sample: Candidates, members: Flags) -> Self:
        """Fit the treatment's ridge regression on the ``members``, by maximum likelihood."""
        columns, rows = sample.matrix[:, members[sample.owners]], sample.rows
        eigenvalues, rotation = np.linalg.eigh(columns @ columns.T)
        eigenvalues = np.maximum(eigenvalues, 0) * (rows / eigenvalues.sum())
        treated, outcome = sample.treated @ rotation, sample.outcome @ rotation
        unit = np.sqrt(2 / max(eigenvalues @ eigenvalues - rows, 1))

        signals = unit * np.array(TREATMENT_SCORES)
        variances = 1 + np.outer(signals, eigenvalues)
        noises = np.sum(treated**2 / variances, axis=1) / rows + 1e-12
        best = np.argmin(np.log(variances).sum(axis=1) + rows * np.log(noises))
        residual = treated / variances[best]
        fitted = (treated - residual) / np.sqrt(signals[best] * noises[best])
        slopes = (rotation @ residual) @ columns
        return cls(eigenvalues, treated, outcome, fitted, slopes, unit, rows)

    def log_bayes_factor(self) -> float:
        """Weigh random slopes on the outcome, of any of the prior's strengths, against none."""
        signals = self.unit * np.array(JOINT_SCORES)
        evidence = [self._log_evidence(signal) - self._log_evidence(0) for signal in signals]
        return float(logsumexp(evidence) - np.log(len(signals)))

    def score(self) -> float:
        """Find the index's z score in the outcome's regression on it and the treatment."""
        index, outcome = (
            values - self.treated * (self.treated @ values) / (self.treated @ self.treated)
            for values in (self.fitted, self.outcome)
        )
        lengths = np.linalg.norm(index) * np.linalg.norm(outcome) + 1e-12
        return float(np.sqrt(self.rows) * (index @ outcome) / lengths)

    def _log_evidence(self, signal: float) -> float:
        """Integrate out the treatment's effect, the index's slope and the noise's variance.

        A priori, the outcome's slopes follow the treatment's as much as they vary apart from them.
        """
        variances = 1 + signal * self.eigenvalues
        vectors = np.stack([self.treated, np.sqrt(signal) * self.fitted, self.outcome])
        # The index's slope is standard normal. The other two entries keep a perfect fit finite.
        products = (vectors / variances) @ vectors.T + np.diag([1e-9, 1, 1e-9])
        of_effect, of_slope, residual = np.linalg.cholesky(products).diagonal()
        complexity = np.log(variances).sum() / 2 + np.log(of_effect * of_slope)
        return float(-complexity - (self.rows - 1) * np.log(residual))
