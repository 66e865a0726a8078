"""The M step: the subjects' fixed effects and covariance."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core.linalg import AnyArray, inverse_root, solve_within
from jaxlasso.methods.mixed.form import Curve, Form, linearise, squares
from jaxlasso.methods.mixed.panel import Panel

# Keeps the covariance invertible where the subjects are too few to fill it.
JITTER = 1e-8
STEP_LENGTHS = (0.0, 1.0, 0.3, 0.05, 0.002)


class Population(NamedTuple):
    """The model for the subjects' parameters, whose means are ``design @ coef``."""

    design: AnyArray  # (subjects, columns), led by ones
    acts: AnyArray  # (columns, parameters): the coefficients that are not held at zero
    anchor: AnyArray  # each mean that the curve could mimic is held here; the others have NaN
    correlated: AnyArray


class Statistics(NamedTuple):
    """Running averages over the draws: each subject's mean and covariance, and the noise."""

    mean: AnyArray
    spread: AnyArray
    noise_variance: AnyArray

    def blend(self, draws: Array, noise_variance: Array, gain: Array) -> Self:
        """Give the new (chains, subjects, random) draws the weight ``gain``."""
        change = draws.mean(axis=0) - self.mean
        # About the mean, so that a level of a million loses no digits.
        spread = _outer(draws - (self.mean + change)[None]).mean(axis=0)
        spread += (1 - gain) * _outer(change)
        return type(self)(
            self.mean + gain * change,
            self.spread + gain * (spread - self.spread),
            self.noise_variance + gain * (noise_variance - self.noise_variance),
        )


def maximise(
    population: Population, weights: Array, statistics: Statistics, covariance: Array
) -> tuple[Array, Array]:
    """Fit the random parameters' means by generalised least squares, and then their covariance."""
    design, size, shares = population.design, len(covariance), weights / weights.sum()
    coef = (shares @ statistics.mean)[None]
    if design.shape[1] > 1:
        whitener = inverse_root(covariance)
        precision, weighted = whitener.T @ whitener, design.T * shares[None]
        system = jnp.kron(weighted @ design, precision)
        score = weighted @ statistics.mean @ precision
        coef = _solve(system, score, population.acts[:, :size])
    moments = statistics.spread + _outer(statistics.mean - design @ coef)
    pattern = jnp.where(jnp.eye(size, dtype=bool), 1 + JITTER, population.correlated)
    return coef, pattern * jnp.tensordot(shares, moments, 1)


def gauss_newton(
    form: Form,
    panel: Panel,
    curve: Curve | None,
    population: Population,
    weights: Array,
    draws: Array,
) -> Array:
    """Find a step in the coefficients of the other parameters that fits the draws better."""
    design, others = population.design, slice(form.random, None)
    expansions = jax.vmap(lambda draw: linearise(form, panel, curve, draw, others))(draws)
    gram, score, _ = jax.tree.map(lambda values: values.mean(axis=0), expansions)
    system = information(design, gram * weights[:, None, None])
    free = population.acts.at[0].set(jnp.isnan(population.anchor))[:, others]
    step = _solve(system, (design.T * weights[None]) @ score, free)

    def error(length: Array, draw: Array) -> Array:
        return squares(form, panel, curve, draw.at[:, others].add(length * design @ step)) @ weights

    lengths = jnp.array(STEP_LENGTHS)
    errors = jax.vmap(jax.vmap(error, (None, 0)), (0, None))(lengths, draws).sum(axis=1)
    return lengths[jnp.argmin(jnp.nan_to_num(errors, nan=jnp.inf))] * step


def information(design: Array, per_subject: Array) -> Array:
    """Turn each subject's information on its parameters into that on the flat coefficients."""
    size = design.shape[1] * per_subject.shape[1]
    return jnp.einsum("ij,ik,iab->jakb", design, design, per_subject).reshape(size, size)


def _solve(system: Array, score: Array, free: Array) -> Array:
    # A resample may lose a level, and a flat curve says nothing of a shift.
    system += jnp.diag(1e-12 * jnp.diagonal(system))
    free = free.ravel() & (jnp.diagonal(system) > 0)
    return solve_within(system, score.ravel(), free).reshape(score.shape)


def _outer(vectors: Array) -> Array:
    return vectors[..., :, None] * vectors[..., None, :]
