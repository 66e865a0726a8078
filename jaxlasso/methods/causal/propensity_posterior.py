"""The Bayesian outcome-adaptive lasso's prior, and its exact posterior on the whole sample."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso import core
from jaxlasso.arrays import Floats
from jaxlasso.core.linalg import AnyArray
from jaxlasso.core.programs import Program
from jaxlasso.core.segments import Segment
from jaxlasso.methods.causal.fitting import propensity_problem
from jaxlasso.methods.causal.study import Study
from jaxlasso.tuning import GREATEST_STRENGTH, PRIOR_EXPONENT

# A segment makes about this many multiplications a chain, so that it takes under a second.
SEGMENT_WORK = 2**29
FIRST_SEGMENT = 2**21  # an offset, so that the keys differ from the replicates'
AVERAGED, AT_ONCE = 2048, 16  # the draws whose probabilities are averaged


def prior(study: Study, strength: Array) -> core.Prior:
    """Give λ² the gamma prior of shape ``r = (s⁻⁸ / n)²`` and rate ``n √r``."""
    weakness = jnp.minimum(strength, GREATEST_STRENGTH) ** -(PRIOR_EXPONENT // 2)
    penalty = jnp.where(study.free, 0, weakness / study.sample.size)
    return core.Prior(study.terms, penalty, shape=(weakness**2 / study.sample.size) ** 2)


class PropensityChains(NamedTuple):
    """Chains on a study's propensity model."""

    study: Study
    key: Array
    chains: int

    def sample(
        self, mode: AnyArray, strength: AnyArray, warmup: int, sweeps: int
    ) -> tuple[Floats, Floats]:
        """Return the (chain, sweep, column) draws, and the logit of each row's mean probability."""
        study, segment = self.study, self._segment
        quadratic, penalty = jax.device_get(_at_the_mode(study, mode, strength))
        numbers = range(FIRST_SEGMENT, FIRST_SEGMENT - (warmup + sweeps) // -segment.sweeps)
        start = (study, quadratic, strength), self.key, self._starts(mode, penalty)
        _, positions = segment.run(*start, numbers, lambda history, _: history[0].position)
        positions = positions[:, warmup : warmup + sweeps]

        pooled = positions.reshape(-1, len(mode))
        spaced = pooled[np.linspace(0, len(pooled), AVERAGED, endpoint=False, dtype=int)]
        mean = np.asarray(_mean_probability(study.covariates, spaced))
        with np.errstate(divide="ignore"):
            return positions, np.log(mean) - np.log1p(-mean)

    def compile(self) -> None:
        """Prepare the programs that ``sample`` needs."""
        study = self.study
        mode, strength = np.zeros(study.covariates.width), np.zeros(len(study.free))
        data = study, core.Quadratic(np.diag(mode), mode), strength
        self._segment.compile(data, self.key, self._starts(mode, strength))
        _at_the_mode.compile(study, mode, strength)
        _mean_probability.compile(study.covariates, np.tile(mode, (AVERAGED, 1)))

    @property
    def _segment(self) -> Segment:
        columns = self.study.covariates.width
        affordable = SEGMENT_WORK // (columns * (self.study.rows + columns**2))
        return Segment(_kernel, next((s for s in (500, 100, 20) if s <= affordable), 10))

    def _starts(self, mode: Floats, penalty: Floats) -> core.GibbsState:
        each = self.chains, 1
        return core.GibbsState(np.tile(mode, each), np.tile(penalty, each), np.zeros(self.chains))


def _kernel(data: tuple[Study, core.Quadratic, Array]) -> core.Kernel:
    study, quadratic, strength = data
    problem = propensity_problem(study, study.sample.weights)
    return core.exact_gibbs(core.BINOMIAL, problem, quadratic, prior(study, strength))


@Program
def _at_the_mode(study: Study, mode: Array, strength: Array) -> tuple[core.Quadratic, Array]:
    problem = propensity_problem(study, study.sample.weights)
    return core.expand(core.BINOMIAL, problem, mode), prior(study, strength).penalty


@Program
def _mean_probability(covariates: core.Regressors, positions: Array) -> Array:
    def accumulate(total: Array, batch: Array) -> tuple[Array, None]:
        return total + jax.nn.sigmoid(covariates.predict(batch)), None

    zeros = jnp.zeros((AT_ONCE, len(covariates.matrix)))
    total, _ = jax.lax.scan(accumulate, zeros, positions.reshape(-1, AT_ONCE, covariates.width))
    return total.sum(axis=0) / len(positions)
