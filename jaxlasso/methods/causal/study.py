"""The arrays that every causal method starts from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.arrays import Flags, Floats, Ints
from jaxlasso.core import Regressors, Target, Terms
from jaxlasso.core.batching import chunk_size, pad, padded_columns, screened_chunk_size
from jaxlasso.core.conditionals import uniform_noise
from jaxlasso.core.linalg import AnyArray
from jaxlasso.core.resampling import Resampler, Scheme, Statistic
from jaxlasso.methods.causal.index import Index
from jaxlasso.methods.causal.observations import Observations
from jaxlasso.methods.causal.outcomes.kind import OutcomeKind
from jaxlasso.tuning import INDEX_RIDGE

SAMPLE_TOLERANCE = 2e-10
# Keeps a fit finite when a resample loses a rare level, or separates on it.
RIDGE_PER_ROW, ROUNDED_RIDGE_PER_ROW = 1e-11, 1e-6  # each well above its precision's rounding
# Code for single terms draws a tenth quicker, which on fewer cells does not repay compiling it.
SMALL_CELLS = 2**15
INDEX_STREAM = 2**32 - 2  # of a replicate's key: apart from its chain's noise


class Screen(NamedTuple):
    """The threshold for each term of a wide study, and the columns that the whole sample passes."""

    thresholds: Array
    passed: Array  # padded to the capacity of a replicate


class Populations(NamedTuple):
    """Whom the arms' means are averaged over."""

    target: Target
    groups: Array  # (groups, rows): indicators of everybody, then of each subgroup


class IndexTerm(NamedTuple):
    """The term that sums the weak ones."""

    flags: AnyArray  # per term; all false if there is no index
    share: AnyArray  # the chance that a draw frees it; otherwise it is left out
    ridge: AnyArray  # on its slope in the propensity model


class Start(NamedTuple):
    """Where a fit begins. Zeros stand for the null model, and for the fit's own Hessian."""

    coef: AnyArray
    curvature: AnyArray  # a scalar in a wide study, whose replicates each have their own columns

    @classmethod
    def cold(cls, shape: tuple[int, ...], *, shared: bool) -> Self:
        """Know nothing yet of coefficients of this shape, or of any ``shared`` curvature."""
        return cls(np.zeros(shape), np.zeros((*shape, shape[-1]) if shared else shape[:-1]))


class SolverSettings(NamedTuple):
    """Where each model's fit begins, and when they stop."""

    propensity: Start
    outcome: Start  # for each of its models, on the covariates and then the treatment
    censoring: Start  # likewise, for one model of who is lost or one for each arm
    tolerance: AnyArray  # the KKT violation per row, in SDs of the response


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Study:
    """The rows, their standardised covariates led by an intercept, and what to estimate.

    Weightless rows and columns of zeros pad the arrays, so that near sizes share their programs.
    """

    sample: Observations
    outcome: OutcomeKind
    with_treatment: Regressors  # the covariates, then the treatment
    n_columns: Array  # of covariates, before the padding
    terms: Terms
    free: Array  # the terms never penalised: the intercept, and those forced in
    index: IndexTerm
    populations: Populations
    solver: SolverSettings
    influence: Array  # (estimates, groups, 2, rows): each row's, for the control variates
    augmented: bool = field(metadata={"static": True})
    screen: Screen | None = None

    @classmethod
    def build(
        cls,
        sample: Observations,
        outcome: OutcomeKind,
        matrix: Floats,
        sizes: list[int],
        free: list[bool],
        *,
        augmented: bool,
        target: Target,
        groups: Flags,
        index: Index | None,
        censoring_by_arm: bool,
        wide: bool,
    ) -> Self:
        """Move a design to the device. An ``index`` follows the other terms.

        A ``wide`` one is to be screened.
        """
        flags, share, ridge = [False] * len(sizes), 0.0, 0.0
        if index is not None:
            matrix, share = np.column_stack([matrix, matrix @ index.slopes]), index.share
            sizes, free, flags = [*sizes, 1], [*free, share > 0.5], [*flags, True]
            # What a ridge leaves unbalanced is safe only where an outcome model adjusts for it.
            ridge = INDEX_RIDGE * int(np.count_nonzero(index.slopes)) if augmented else 0.0
        n_rows, n_columns = matrix.shape
        rows, width = len(sample.treated), padded_columns(n_columns + 1) - 1
        terms = Terms.padded(sizes, width, general=rows * width < SMALL_CELLS)
        count = len(terms.sizes)
        with_treatment = np.zeros((rows, width + 1))
        with_treatment[:n_rows, :n_columns], with_treatment[:, -1] = matrix, sample.treated
        models = 2 if censoring_by_arm and outcome.censoring(sample) else 1
        shapes = (width,), (len(outcome.regressions(sample)), width + 1), (models, width + 1)
        starts = (Start.cold(shape, shared=not wide) for shape in shapes)
        parts = {
            "outcome": outcome,
            "n_columns": np.array(n_columns),
            "terms": terms,
            "free": pad(np.array(free), count),
            "index": IndexTerm(pad(np.array(flags), count), np.array(share), np.array(ridge)),
            "populations": Populations(
                Target(*map(np.asarray, target)), pad(1.0 * groups.T, rows).T
            ),
            "solver": SolverSettings._make([*starts, np.array(SAMPLE_TOLERANCE)]),
            "influence": np.zeros((outcome.n_estimates, len(groups), 2, rows)),
        }
        regressors = Regressors.prepare(with_treatment)
        placed = jax.device_put(parts)
        return cls(sample, with_treatment=regressors, augmented=augmented, **placed)

    @property
    def rows(self) -> int:
        """The length of the arrays."""
        return len(self.sample.treated)

    @property
    def covariates(self) -> Regressors:
        """The columns without the treatment."""
        return replace(self.with_treatment, omitted=1)

    @property
    def matrix(self) -> Floats:
        """The covariates and the treatment, on the host and without the padding rows."""
        return np.asarray(self.with_treatment.matrix)[: int(self.sample.n_rows)]

    @property
    def candidates(self) -> Ints:
        """The columns that the whole sample's models choose among."""
        columns = np.arange(int(self.n_columns))
        passed = columns if self.screen is None else np.asarray(self.screen.passed)
        return passed[passed < len(columns)]

    @property
    def ridge(self) -> Array:
        """The ridge that every model has."""
        rounds = self.with_treatment.rounds
        return (ROUNDED_RIDGE_PER_ROW if rounds else RIDGE_PER_ROW) * self.sample.size

    @cached_property
    def collinearity(self) -> float:
        """The most that the others inflate a column's variance, beyond what chance would."""
        in_index = np.asarray(self.index.flags)[np.asarray(self.terms.of_column)]
        columns = np.setdiff1d(self.candidates, np.flatnonzero(in_index))
        passed = self.matrix.take(columns, axis=1)
        rows, count = passed.shape
        precision = np.linalg.inv(passed.T @ passed / rows + 1e-9 * np.eye(count))
        return float(precision.diagonal().max() * (1 - count / rows))

    def logit(self, coef: AnyArray) -> Floats:
        """Apply a propensity model on the host."""
        return np.dot(self.with_treatment.matrix, np.append(coef, 0))

    def with_index_drawn(self, key: Array) -> Self:
        """Decide whether one replicate adjusts for the index."""
        adjusts = uniform_noise(jax.random.fold_in(key, INDEX_STREAM), ()) <= self.index.share
        return replace(self, free=jnp.where(self.index.flags, adjusts, self.free))

    def for_whole_sample(self) -> Self:
        """Adjust for the index if most draws do."""
        share = jax.device_put(np.array(np.round(float(self.index.share))))
        return replace(self, index=self.index._replace(share=share))

    def resampler(self, statistic: Statistic, scheme: Scheme) -> Resampler:
        """Size the chunks for a statistic that refits the models. A survey has its own scheme."""
        rows = self.rows * self.outcome.footprint
        if self.screen is None:
            # A chunk waits for its slowest replicate, so a large one gains nothing.
            chunk = chunk_size(rows, self.covariates.width, most_on_cpu=64)
        else:
            chunk = screened_chunk_size(rows, len(self.screen.passed))
        return Resampler(statistic, self.sample.survey or scheme, self.rows, chunk)
