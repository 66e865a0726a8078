"""The Bayesian outcome-adaptive lasso's prior, and its exact posterior on the whole sample."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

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
AVERAGED, AT_ONCE = 128, 16  # the draws whose probabilities are averaged
LONG_TABLE = 10_000  # rows. With fewer, the likelihood is seldom that near to quadratic.
# As the SD of the log importance weights, it bounds each mean's error in posterior SDs.
NEGLIGIBLE_MISFIT = 0.1


def prior(study: Study, strength: Array) -> core.Prior:
    """Give λ² the gamma prior of shape ``r = (s⁻⁸ / n)²`` and rate ``n √r``."""
    weakness = jnp.minimum(strength, GREATEST_STRENGTH) ** -(PRIOR_EXPONENT // 2)
    penalty = jnp.where(study.free, 0, weakness / study.sample.size)
    return core.Prior(study.terms, penalty, shape=(weakness**2 / study.sample.size) ** 2)


class PropensityChains(NamedTuple):
    """Chains on a study's propensity model."""

    study: Study
    in_sweeps: Study  # the same, but maybe in single precision
    key: Array
    chains: int

    def sample(
        self, mode: AnyArray, strength: AnyArray, warmup: int, sweeps: int
    ) -> tuple[Floats, Floats]:
        """Return the (chain, sweep, column) draws, and the logit of each row's mean probability.

        A long table's likelihood is first taken as quadratic, which spares a pass over the rows in
        each sweep. Those draws stand if the exact likelihood would hardly reweight them.
        """
        study = self.study
        quadratic, penalty = jax.device_get(_at_the_mode(study, mode, strength))
        start = (self.in_sweeps, quadratic, strength), self.key, self._starts(mode, penalty)
        for segment in self._segments:
            numbers = range(FIRST_SEGMENT, FIRST_SEGMENT - (warmup + sweeps) // -segment.sweeps)
            _, positions = segment.run(*start, numbers, lambda history, _: history[0].position)
            positions = positions[:, warmup : warmup + sweeps]
            mean, misfit = jax.device_get(
                _assess(self.in_sweeps, quadratic, _representatives(positions))
            )
            if misfit < NEGLIGIBLE_MISFIT:
                break
        with np.errstate(divide="ignore"):
            return positions, np.log(mean) - np.log1p(-mean)

    def compile(self) -> None:
        """Prepare the programs that ``sample`` needs."""
        study = self.study
        mode, strength = np.zeros(study.covariates.width), np.zeros(len(study.free))
        quadratic = core.Quadratic(np.diag(mode), mode)
        _at_the_mode.compile(study, mode, strength)
        data = self.in_sweeps, quadratic, strength
        self._segments[0].compile(data, self.key, self._starts(mode, strength))
        _assess.compile(self.in_sweeps, quadratic, np.tile(mode, (AVERAGED, 1)))

    @property
    def _segments(self) -> list[Segment]:
        """The kernels to try, in turn."""
        rows, columns = self.study.rows, self.study.covariates.width

        def segment(kernel: Callable[[Any], core.Kernel], rows: int) -> Segment:
            affordable = SEGMENT_WORK // (columns * (rows + columns**2))
            return Segment(kernel, next((s for s in (250, 100, 20) if s <= affordable), 10))

        exact = segment(_exact_kernel, rows)
        return [segment(_quadratic_kernel, 0), exact] if rows >= LONG_TABLE else [exact]

    def _starts(self, mode: Floats, penalty: Floats) -> core.GibbsState:
        each = self.chains, 1
        return core.GibbsState(np.tile(mode, each), np.tile(penalty, each), np.zeros(self.chains))


def _quadratic_kernel(data: tuple[Study, core.Quadratic, Array]) -> core.Kernel:
    study, quadratic, strength = data
    return core.quadratic_gibbs(quadratic, prior(study, strength))


def _exact_kernel(data: tuple[Study, core.Quadratic, Array]) -> core.Kernel:
    study, quadratic, strength = data
    problem = propensity_problem(study, study.sample.weights)
    return core.exact_gibbs(core.BINOMIAL, problem, quadratic, prior(study, strength))


@Program
def _at_the_mode(study: Study, mode: Array, strength: Array) -> tuple[core.Quadratic, Array]:
    problem = propensity_problem(study, study.sample.weights)
    return core.expand(core.BINOMIAL, problem, mode), prior(study, strength).penalty


def _representatives(positions: Floats) -> Floats:
    """Take a few draws, moved so that they have the mean of all."""
    pooled = positions.reshape(-1, positions.shape[-1])
    spaced = pooled[np.linspace(0, len(pooled), AVERAGED, endpoint=False, dtype=int)]
    return spaced + (pooled.mean(axis=0) - spaced.mean(axis=0))


@Program
def _assess(study: Study, quadratic: core.Quadratic, positions: Array) -> tuple[Array, Array]:
    """Give each row's mean probability, and the SD of the log-likelihood less the quadratic."""
    problem = propensity_problem(study, study.sample.weights)
    remainders = jax.vmap(partial(quadratic.remainder, core.BINOMIAL, problem))

    def accumulate(total: Array, batch: Array) -> tuple[Array, Array]:
        probabilities = jax.nn.sigmoid(study.covariates.predict(batch))
        return total + jnp.ones(AT_ONCE) @ probabilities, remainders(batch)

    batches = positions.reshape(-1, AT_ONCE, study.covariates.width)
    total, remainder = jax.lax.scan(accumulate, jnp.zeros(study.rows), batches)
    return total / len(positions), remainder.std()
