"""The arrays that every causal method starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from numpy.typing import NDArray

from jaxlasso.arrays import Floats, effective_size
from jaxlasso.core.batching import chunk_size, pad, padded_rows, screened_chunk_size
from jaxlasso.core.conditionals import uniform_noise
from jaxlasso.core.families import BINOMIAL, GAUSSIAN, Family
from jaxlasso.core.linalg import AnyArray, Regressors
from jaxlasso.core.resampling import Resampler, Scheme, Statistic
from jaxlasso.core.solver import MAX_STEPS, Problem, Solution, solve_path
from jaxlasso.core.terms import Terms
from jaxlasso.core.weighting import EVERYONE, Target
from jaxlasso.methods.draws import REPLICATE_TOLERANCE

SAMPLE_TOLERANCE = 1e-10  # the KKT violation per row
# Keeps a fit finite when a resample loses a rare level, or separates on it.
RIDGE_PER_ROW = 1e-11
COLUMN_STEP = 4  # so that the few columns that a search adds seldom compile
INDEX_STREAM = 2**32 - 2  # of a replicate's key: apart from its chain's noise


class Screen(NamedTuple):
    """The bar for each term of a wide study, and the columns that the whole sample passes."""

    thresholds: Array
    passed: Array  # padded to the room that a replicate has


class IndexTerm(NamedTuple):
    """The weak terms' index in each row, the share of draws that have it, and its slope's ridge."""

    values: Floats
    share: float
    ridge: float


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Study:
    """A binary treatment, an outcome, and standardised covariates led by an intercept.

    Weightless rows and columns of zeros pad the arrays, so that near sizes share their programs.
    """

    with_treatment: Regressors  # the covariates, then the treatment
    treated: Array
    outcome: Array
    observed: Array | None  # whether each outcome is, if some are not
    weights: Array  # the sampling weights
    survey: Scheme | None  # the way to resample its clusters, if it has them
    used: Array  # the number of rows before the padding
    used_columns: Array
    size: Array  # the effective number, and the sum of the weights and of every replicate's
    target: Target
    groups: Array  # (groups, rows): indicators of everybody, then of each subgroup
    terms: Terms
    free: Array  # the terms never penalised: the intercept, and those forced in
    is_index: Array  # flags the term that sums the weak ones, if there is one
    index_share: Array  # the chance that a draw frees that term; otherwise it is left out
    index_ridge: Array
    start: Array  # where propensity fits begin; zeros stand for the null model
    censoring_start: Array  # (models, columns): one model of who is lost, or one for each arm
    tolerance: Array
    family: Family = field(metadata={"static": True})
    augmented: bool = field(metadata={"static": True})
    screen: Screen | None = None
    # For `oal`'s rough fits: a copy in single precision, and the largest variance inflation.
    single: Regressors | None = None
    inflation: AnyArray = 1.0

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
        target: Target = EVERYONE,
        subgroups: Sequence[NDArray[np.bool_]] = (),
        weights: Floats | None = None,
        scheme: Scheme | None = None,
        index: IndexTerm | None = None,
        censoring_by_arm: bool = True,
    ) -> Self:
        """Move a design to the device. Its first column is the intercept; outcomes may be NaN.

        An ``index`` follows the other terms. The whole sample has it if most draws do.
        """
        is_index = [False] * len(sizes)
        if index is not None:
            matrix = np.column_stack([matrix, index.values])
            sizes, free, is_index = [*sizes, 1], [*free, index.share > 0.5], [*is_index, True]
        observed, (rows, columns) = ~np.isnan(outcome), matrix.shape
        sampling = np.ones(rows) if weights is None else weights
        size, padded = np.float64(effective_size(sampling)), padded_rows(rows)
        terms = Terms.padded(sizes, COLUMN_STEP)
        width, term_count = len(terms.of_column), len(terms.sizes)
        with_treatment = np.zeros((padded, width + 1))
        with_treatment[:rows, :columns], with_treatment[:rows, -1] = matrix, treated
        arrays = {
            "treated": pad(treated, padded),
            "outcome": pad(np.nan_to_num(outcome), padded),
            "observed": None if observed.all() else pad(observed * 1.0, padded),
            "weights": pad(sampling * (size / sampling.sum()), padded),
            "used": np.array(rows),
            "used_columns": np.array(columns),
            "size": size,
            "target": Target(*map(np.asarray, target)),
            "groups": pad(np.column_stack([np.ones(rows), *subgroups]), padded).T,
            "free": pad(np.array(free), term_count),
            "is_index": pad(np.array(is_index), term_count),
            "index_share": np.array(0.0 if index is None else index.share),
            "index_ridge": np.array(0.0 if index is None else index.ridge),
            "start": np.zeros(width),
            "censoring_start": np.zeros((1 + (censoring_by_arm and not observed.all()), width + 1)),
            "tolerance": np.array(SAMPLE_TOLERANCE),
        }
        return cls(
            with_treatment=Regressors.prepare(with_treatment),
            survey=scheme,
            terms=terms,
            family=BINOMIAL if binary else GAUSSIAN,
            augmented=augmented,
            **jax.device_put(arrays),
        )

    @property
    def rows(self) -> int:
        """The length of the arrays."""
        return len(self.treated)

    @property
    def arms(self) -> Array:
        """Indicators of the controls, and of the treated."""
        return jnp.stack([1 - self.treated, self.treated])

    @property
    def covariates(self) -> Regressors:
        """The columns without the treatment."""
        return replace(self.with_treatment, omitted=1)

    @property
    def matrix(self) -> Floats:
        """The covariates and the treatment, on the host and without the padding rows."""
        return np.asarray(self.with_treatment.matrix)[: int(self.used)]

    @property
    def candidates(self) -> NDArray[np.int_]:
        """The columns that the whole sample's models choose among."""
        columns = np.arange(int(self.used_columns))
        passed = columns if self.screen is None else np.asarray(self.screen.passed)
        return passed[passed < len(columns)]

    @property
    def ridge(self) -> Array:
        """The ridge that every model has."""
        return RIDGE_PER_ROW * self.size

    def logit(self, coef: AnyArray) -> Floats:
        """Apply a propensity model on the host."""
        return np.dot(self.with_treatment.matrix, np.append(coef, 0))

    def weigh(self, resampled: Array) -> Array:
        """Combine a replicate's weights with the sampling weights."""
        return resampled * self.weights * (self.size / (resampled @ self.weights))

    def with_outcome(self, weights: Array) -> Array:
        """Take the weight from the rows whose outcome is missing."""
        return weights if self.observed is None else weights * self.observed

    def with_index_drawn(self, key: Array) -> Self:
        """Decide whether one replicate adjusts for the index."""
        adjusts = uniform_noise(jax.random.fold_in(key, INDEX_STREAM), ()) <= self.index_share
        return replace(self, free=jnp.where(self.is_index, adjusts, self.free))

    def for_whole_sample(self) -> Self:
        """Settle the index as most draws do."""
        return replace(
            self, index_share=jax.device_put(np.array(np.round(float(self.index_share))))
        )

    def for_replicates(self, start: Array | None = None, censoring: Array | None = None) -> Self:
        """Relax the tolerance, and start the propensity and censoring fits from these points."""
        changes = {"start": start, "censoring_start": censoring}
        changes = {name: point for name, point in changes.items() if point is not None}
        tolerance = jax.device_put(np.array(REPLICATE_TOLERANCE))
        return replace(self, tolerance=tolerance, **jax.device_put(changes))

    def resampler(self, statistic: Statistic, scheme: Scheme) -> Resampler:
        """Size the chunks for a statistic that refits the models. A survey has its own scheme."""
        if self.screen is None:
            # A chunk waits for its slowest replicate, so a large one gains nothing.
            chunk = chunk_size(self.rows, len(self.start), most_on_cpu=64)
        else:
            chunk = screened_chunk_size(self.rows, len(self.screen.passed))
        return Resampler(statistic, self.survey or scheme, self.rows, chunk)

    def propensity_problem(self, weights: Array, ridge: ArrayLike = 0.0) -> Problem:
        """Pose the treatment's regression on the terms."""
        of_index = self.index_ridge * self.terms.to_columns(self.is_index)
        return Problem(self.covariates, self.treated, weights, ridge + of_index)

    def fit_propensity(
        self, weights: Array, penalties: Array, ridge: ArrayLike = 0.0, steps: int = MAX_STEPS
    ) -> Solution:
        """CausalFit the treatment's logistic model under each row of ``penalties``."""
        problem = self.propensity_problem(weights, ridge + self.ridge)
        return self._fit_logistic(problem, self.terms, penalties, self.start, steps)

    def fit_given_treatment(
        self, response: Array, weights: Array, penalty: Array, ridge: Array, start: Array
    ) -> Array:
        """CausalFit a logistic model to the terms, then the treatment; NaN if that fails."""
        problem = Problem(self.with_treatment, response, weights, ridge)
        terms = self.terms.extended()
        fit = self._fit_logistic(problem, terms, penalty[None], start, MAX_STEPS)
        return jnp.where(fit.converged[0], fit.coef[0], jnp.nan)

    def _fit_logistic(
        self, problem: Problem, terms: Terms, penalties: Array, start: Array, steps: int
    ) -> Solution:
        # Finite even if the response is constant.
        share = jnp.clip(problem.weights @ problem.response / problem.weights.sum(), 1e-7, 1 - 1e-7)
        null_model = jnp.zeros_like(start).at[0].set(jnp.log(share / (1 - share)))
        start = jnp.where(start.any(), start, null_model)
        limits = {"tolerance": self.tolerance, "max_iterations": steps}
        return solve_path(BINOMIAL, problem, terms, penalties, start, **limits)
