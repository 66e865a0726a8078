"""The arrays that every causal method starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from numpy.typing import NDArray

from jaxlasso.core.batching import chunk_size
from jaxlasso.core.families import BINOMIAL, GAUSSIAN, Family
from jaxlasso.core.linalg import Regressors
from jaxlasso.core.resampling import Resampler, Scheme, Statistic
from jaxlasso.core.solver import Problem, Solution, solve_path
from jaxlasso.core.terms import Terms

Floats = NDArray[np.float64]

# KKT violations per row. A replicate's leaves its coefficients about 1e-5 from their optimum.
SAMPLE_TOLERANCE = 1e-10
REPLICATE_TOLERANCE = 1e-6
# Keeps a fit finite when a resample loses a rare level, or separates on it.
RIDGE_PER_ROW = 1e-11


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Study:
    """A binary treatment, an outcome, and standardised covariates led by an intercept."""

    covariates: Regressors
    with_treatment: Regressors  # the covariates, then the treatment
    treated: Array
    outcome: Array
    terms: Terms
    free: Array  # the terms never penalised: the intercept, and those forced in
    start: Array  # where propensity fits begin; zeros stand for the null model
    tolerance: Array
    family: Family = field(metadata={"static": True})
    augmented: bool = field(metadata={"static": True})

    @classmethod
    def build(
        cls,
        matrix: Floats,
        treated: Floats,
        outcome: Floats,
        *,
        sizes: Sequence[int],
        free: Sequence[bool],
        binary: bool,
        augmented: bool,
    ) -> Self:
        """Move a design to the device. Its first column is the intercept."""
        return cls(
            covariates=Regressors.prepare(matrix),
            with_treatment=Regressors.prepare(np.column_stack([matrix, treated])),
            treated=jax.device_put(treated),
            outcome=jax.device_put(outcome),
            terms=Terms.of_sizes(sizes),
            free=jax.device_put(np.array(free)),
            start=jax.device_put(np.zeros(matrix.shape[1])),
            tolerance=jax.device_put(np.array(SAMPLE_TOLERANCE)),
            family=BINOMIAL if binary else GAUSSIAN,
            augmented=augmented,
        )

    @property
    def rows(self) -> int:
        """The sample size."""
        return len(self.treated)

    def for_replicates(self, start: Array | None = None) -> Self:
        """Relax the tolerance, and start the propensity fits from ``start``."""
        tolerance = jax.device_put(np.array(REPLICATE_TOLERANCE))
        begin = self.start if start is None else jax.device_put(start)
        return replace(self, start=begin, tolerance=tolerance)

    def resampler(self, statistic: Statistic, scheme: Scheme) -> Resampler:
        """Size the chunks for a statistic that refits this study's models."""
        return Resampler(statistic, scheme, self.rows, chunk_size(self.rows, len(self.start)))

    def fit_propensity(self, weights: Array, penalties: Array, ridge: ArrayLike = 0.0) -> Solution:
        """Fit the treatment's logistic model under each row of ``penalties``."""
        problem = Problem(self.covariates, self.treated, weights, ridge + RIDGE_PER_ROW * self.rows)
        start = jnp.where(self.start.any(), self.start, null_model(problem))
        return solve_path(BINOMIAL, problem, self.terms, penalties, start, tolerance=self.tolerance)


def null_model(problem: Problem) -> Array:
    """Fit a logistic model's intercept alone; finite even if the response is constant."""
    share = jnp.clip(problem.weights @ problem.response / len(problem.response), 1e-9, 1 - 1e-9)
    return jnp.zeros(problem.regressors.matrix.shape[1]).at[0].set(jnp.log(share / (1 - share)))
