"""The M step: the subjects' fixed effects and covariance."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxlasso.core.linalg import AnyArray, invert, solve_within

# Keeps the covariance invertible where the subjects are too few to fill it.
JITTER = 1e-8


class Population(NamedTuple):
    """The model for the subjects' parameters, whose means are ``design @ coef``."""

    design: AnyArray  # (subjects, columns), led by ones
    active: tuple[AnyArray, AnyArray]  # the column and the parameter of each flat coefficient
    anchor: AnyArray  # each mean that the curve could mimic is held here; the others have NaN
    correlated: AnyArray


class Statistics(NamedTuple):
    """Running averages over the draws: each subject's mean and covariance, and the noise."""

    mean: AnyArray
    covariance: AnyArray
    noise_variance: AnyArray

    def blend(self, draws: Array, noise_variance: Array, gain: Array) -> Self:
        """Give the new (chains, subjects, random) draws the weight ``gain``."""
        change = draws.mean(axis=0) - self.mean
        # About the mean, so that a level of a million loses no digits.
        covariance = _outer(draws - (self.mean + change)[None]).mean(axis=0)
        covariance += (1 - gain) * _outer(change)
        return type(self)(
            self.mean + gain * change,
            self.covariance + gain * (covariance - self.covariance),
            self.noise_variance + gain * (noise_variance - self.noise_variance),
        )


def maximise(
    population: Population, weights: Array, statistics: Statistics, covariance: Array
) -> tuple[Array, Array]:
    """Fit the random parameters' means by generalised least squares, and then their covariance."""
    design, size, shares = population.design, len(covariance), weights / weights.sum()
    coef = (shares @ statistics.mean)[None]
    if design.shape[1] > 1:
        precision, weighted = invert(covariance), design.T * shares[None]
        system = jnp.kron(weighted @ design, precision)
        score = weighted @ statistics.mean @ precision
        acts = jnp.zeros(score.shape, bool).at[population.active].set(True, mode="drop")
        # A resample may lose a level.
        system += jnp.diag(1e-12 * jnp.diagonal(system))
        coef = solve_within(system, score.ravel(), acts.ravel()).reshape(score.shape)
    moments = statistics.covariance + _outer(statistics.mean - design @ coef)
    pattern = jnp.where(jnp.eye(size, dtype=bool), 1 + JITTER, population.correlated)
    return coef, pattern * jnp.tensordot(shares, moments, 1)


def _outer(vectors: Array) -> Array:
    return vectors[..., :, None] * vectors[..., None, :]
