"""The Bayesian lasso's posteriors, each prepared for its Gibbs kernel."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from jaxlasso import core
from jaxlasso.arrays import Floats, triangle
from jaxlasso.core.families import FAMILIES
from jaxlasso.core.hamiltonian_gibbs import hamiltonian_gibbs
from jaxlasso.core.linear_gibbs import linear_gibbs
from jaxlasso.core.path import Penalty
from jaxlasso.core.prior import FREE_VARIANCE
from jaxlasso.methods.regression.paths import by_rows, solve
from jaxlasso.methods.regression.sample import RegressionArrays, gram
from jaxlasso.methods.regression.unpenalised import fit_unpenalised

MAX_LEAPFROG_STEPS = 32
LEAST_NOISE = 1e-10  # in SDs of the outcome


class PosteriorSetup(NamedTuple):
    """A posterior over some of a sample's terms, and how to run chains on it."""

    kernel: Callable[[Any, core.Prior], core.Kernel]  # static, so that new data compiles nothing
    data: Any
    sizes: Any
    free: Any
    start: Any  # one chain's state, with a λ of 1
    segment: int  # sweeps a call: enough to outweigh its overhead
    # (data, states, infos) of a warm-up segment -> better data for the kernel
    tune: Callable[[Any, Any, Any], Any] | None = None
    # (states, random generator) -> draws of all the sample's coefficients
    complete: Callable[[Any, np.random.Generator], Floats] = lambda states, _: states.position
    noiseless: bool = False


def is_wide(sample: RegressionArrays) -> bool:
    """Say whether the free terms leave under two rows for each penalised column."""
    free = sample.sizes[sample.free].sum()
    return bool(2 * (sample.sizes.sum() - free) > len(sample.response) - free)


def linear(sample: RegressionArrays) -> PosteriorSetup:
    """Integrate out the free terms, whose prior is flat, and rotate the rest to its rank."""
    free = sample.free.repeat(sample.sizes)
    count = int(free.sum())
    order = np.argsort(~free, kind="stable")
    in_order = free[:count].all()
    ordered = sample.matrix if in_order else sample.matrix.take(order, axis=1)
    factor = triangle(ordered, sample.response, weights=sample.weights)
    matrix, response = factor[count:, count:-1], factor[count:, -1]
    # Scaling the columns first makes the rank blind to their units.
    left, lengths, _ = np.linalg.svd(matrix / np.linalg.norm(factor[:, count:-1], axis=0), False)
    basis = left[:, lengths > 1e-10]
    leftover = np.sum((response - basis @ (response @ basis)) ** 2)
    rows, columns = len(ordered) - count, matrix.shape[1]
    # With no residual at all the posterior is improper; the floor is a prior on σ that mends it.
    noiseless = basis.shape[1] < rows and leftover < LEAST_NOISE**2 * rows
    leftover = np.array(LEAST_NOISE**2 * rows if noiseless else leftover)
    data = core.Reduced(basis.T @ matrix, response @ basis, leftover, np.array(float(rows)))
    if leftover < 1e-6 * rows and not is_wide(sample):
        data = data._replace(anchor=np.linalg.lstsq(data.matrix, data.response)[0])

    def complete(states: core.LinearState, rng: np.random.Generator) -> Floats:
        """Draw the free coefficients, given the others and the noise variance."""
        position, sd = np.asarray(states.position), np.sqrt(states.noise_variance)[..., None]
        noise = sd * rng.standard_normal((*position.shape[:-1], count))
        known = factor[:count, -1] - position @ factor[:count, count:-1].T + noise
        drawn = known @ np.linalg.inv(factor[:count, :count]).T
        coef = np.concatenate([drawn, position], axis=-1)
        return coef if in_order else coef.take(np.argsort(order), axis=-1)

    # The first sweep draws τ² given these coefficients, so each begins at its marginal slope.
    slopes = data.response @ data.matrix / np.maximum((data.matrix**2).sum(axis=0), 1e-300)
    return PosteriorSetup(
        kernel=core.wide_linear_gibbs if is_wide(sample) else linear_gibbs,
        data=data,
        sizes=sample.sizes[~sample.free],
        free=sample.free[~sample.free],
        start=core.LinearState(slopes, np.ones(1), np.ones(())),
        segment=500 if columns <= 40 else 100,
        complete=complete,
        noiseless=noiseless,
    )


def quadratic(sample: RegressionArrays) -> PosteriorSetup:
    """Expand the likelihood around its maximum, as in section 4.1 of the thesis."""
    coef = fit_unpenalised(sample, sample.ranks > 0).required('Use `likelihood="exact"`.').coef
    start = core.GibbsState(coef, np.ones(1), np.zeros(()))
    data = _expand(sample, coef[None])
    return PosteriorSetup(core.quadratic_gibbs, data, sample.sizes, sample.free, start, segment=100)


class Hamiltonian(NamedTuple):
    """The exact kernel's data, and its two settings that warm-up tunes."""

    problem: core.Problem
    quadratic: core.Quadratic
    steps: Array | int


def exact(sample: RegressionArrays, penalty: float) -> PosteriorSetup:
    """Start at the mode under a normal prior as wide as the Laplace of rate ``penalty``."""
    free = sample.free.repeat(sample.sizes)
    mean_square = sample.mean_squares
    ridge = np.where(free, 1 / FREE_VARIANCE, np.maximum(penalty**2 / 2, mean_square / 10))
    coef = _mode(sample, ridge, np.sqrt(mean_square))
    data = Hamiltonian(by_rows(sample), _expand(sample, coef[None]), steps=1)
    start = core.GibbsState(coef, np.ones(1), np.zeros(()))
    kernel, tune = _hamiltonian(FAMILIES[sample.glm.family]), partial(_tune, sample)
    return PosteriorSetup(kernel, data, sample.sizes, sample.free, start, segment=50, tune=tune)


@cache  # the same function each time, so that nothing compiles again
def _hamiltonian(family: core.Family) -> Callable[[Hamiltonian, core.Prior], core.Kernel]:
    return lambda data, prior: hamiltonian_gibbs(family, *data[:2], prior, data.steps)


def _tune(
    sample: RegressionArrays, data: Hamiltonian, states: core.GibbsState, info: core.HamiltonianInfo
) -> Hamiltonian:
    """Expand the likelihood where the chains now are, and take more steps if few are accepted."""
    recent = np.asarray(states.position)[:, ::-5].reshape(-1, sample.matrix.shape[1])
    steps, rate = int(data.steps), info.acceptance_rate.mean()
    if rate < 0.7:
        steps = min(math.ceil(1.5 * steps), MAX_LEAPFROG_STEPS)
    elif rate > 0.9:
        steps = max(steps - 1, 1)
    return Hamiltonian(data.problem, _expand(sample, recent), steps)


def _expand(sample: RegressionArrays, positions: Floats) -> core.Quadratic:
    """Match the log-likelihood's mean gradient and mean Hessian over the ``positions``."""
    fitted = sample.fitted(positions @ sample.matrix.T)
    variance = sample.glm.variance(fitted).mean(axis=0)
    information = gram(sample.matrix, variance)
    slope = (sample.response - fitted.mean(axis=0)) @ sample.matrix
    return core.Quadratic(information, information @ positions.mean(axis=0) + slope)


def _mode(sample: RegressionArrays, ridge: Floats, sd: Floats) -> Floats:
    """Fit the model with a ridge on the summed loss, given each column's root mean square."""
    problem = by_rows(sample._replace(matrix=sample.matrix / sd))
    terms = core.Terms.of_sizes(np.ones(len(ridge), int))
    penalty = Penalty(terms, np.zeros(len(ridge)), ridge / sd**2)
    level = np.array([1 / len(sample.response)])
    return solve(sample.family, problem, penalty, level, np.zeros(len(ridge)), 1e-6).coef[0] / sd
