"""The lasso on a linear mixed model's covariates, alternating with a fit of its variances.

The lasso sees rows whitened by the marginal covariance. That has the fixed points of EM, which
would crawl towards them wherever a covariate varies mostly between subjects.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxlasso.arrays import Floats
from jaxlasso.core import Problem, Regressors, bootstrap
from jaxlasso.core.batching import looping_chunk_size, pad, padded_rows
from jaxlasso.core.linalg import AnyArray, inverse_root, solve_within, times
from jaxlasso.core.programs import Program
from jaxlasso.core.resampling import Resampler
from jaxlasso.methods.draws import Draws
from jaxlasso.methods.mixed.selection import Rule, Selected, select, with_enough_capacity
from jaxlasso.methods.regression.paths import padded_terms

TOLERANCE = 1e-11  # of the log-likelihood, per row
MAX_VARIANCE_STEPS = 200
MAX_LASSOS, SETTLED_AFTER = 200, 15


class Linear(NamedTuple):
    """``response = fixed @ coef + random @ effects[subject] + noise``, all standardised."""

    fixed: AnyArray
    random: AnyArray
    response: AnyArray
    subject: AnyArray
    counts: AnyArray
    correlated: AnyArray
    rule: Rule

    def padded(self) -> Linear:
        """Add rows and columns of zeros, and subjects with no rows, to share programs."""
        terms, factor = padded_terms(self.rule.terms, self.rule.factor)
        rows = padded_rows(len(self.subject))
        return self._replace(
            fixed=jax.device_put(pad(self.fixed, rows, len(terms.of_column))),
            random=pad(self.random, rows),
            response=pad(self.response, rows),
            subject=pad(self.subject, rows),
            counts=pad(self.counts, padded_rows(len(self.counts))),
            rule=self.rule._replace(terms=terms, factor=factor),
        )

    def by_subject(self, columns: Array) -> Array:
        """Sum the products of the random columns with these, within each subject."""
        products = self.random[:, :, None] * columns[:, None, :]
        return jax.ops.segment_sum(products, self.subject, len(self.counts))


class Variances(NamedTuple):
    """The effects are ``factor @ u``, where u is white with the noise's variance."""

    factor: AnyArray
    noise_variance: AnyArray
    log_likelihood: AnyArray
    effects: AnyArray


class LinearFit(NamedTuple):
    """The estimates, and how far the last alternation moved the log-likelihood."""

    selected: Selected
    variances: Variances
    lassos: AnyArray
    change: AnyArray

    def unpadded(self, columns: int, subjects: int) -> LinearFit:
        """Keep what concerns the first ``columns`` and ``subjects``."""
        shrunk, coef, converged = self.selected
        return self._replace(
            selected=Selected(shrunk[:columns], coef[:columns], converged),
            variances=self.variances._replace(effects=self.variances.effects[:subjects]),
        )


def fit(linear: Linear, draws: Draws) -> tuple[LinearFit, Floats]:
    """Fit the sample; also return each resample's coefficients."""
    n_columns, n_subjects, linear = linear.fixed.shape[1], len(linear.counts), linear.padded()
    (size, columns), subjects = (linear.random.shape[1], linear.fixed.shape[1]), len(linear.counts)
    zeros, one = np.zeros(columns), np.float64(1)
    variances = Variances(np.eye(size), one, -np.inf * one, np.zeros((subjects, size)))
    start = LinearFit(Selected(zeros, zeros, np.True_), variances, np.int64(0), np.inf * one)
    weights = 1.0 * (linear.counts > 0)

    def attempt(capacity: int) -> tuple[tuple[int, LinearFit], bool]:
        found, choice = start, linear.rule.penalty_choice
        # Under a fixed penalty the null model is a local minimum, so start from the default's fit.
        for stage in [choice.by_default(), choice] if choice.penalty > 0 else [choice]:
            staged = linear._replace(rule=linear.rule._replace(penalty_choice=stage))
            found = jax.device_get(_alternate(capacity, staged, weights, found))
        return (capacity, found), bool(found.selected.converged)

    capacity, found = with_enough_capacity(attempt, columns)
    replicates = np.zeros((0, columns))
    if draws.size:
        scheme, chunk = Partial(bootstrap, n_rows=n_subjects), looping_chunk_size(linear.fixed.size)
        resampler = Resampler(_Replicate(capacity), scheme, subjects, chunk)
        replicates = resampler.run((linear, found), draws.key, draws.size, draws.progress).estimates
    return found.unpadded(n_columns, n_subjects), replicates[:, :n_columns]


def coefficient_information(linear: Linear, variances: Variances, columns: Floats) -> Floats:
    """Return ``Xᵀ V⁻¹ X`` for some fixed columns X, where V is the marginal covariance."""
    scaled, size = linear.random @ variances.factor, len(variances.factor)
    sums = np.zeros((len(linear.counts), size, size + columns.shape[1]))
    np.add.at(sums, linear.subject, scaled[:, :, None] * np.hstack([scaled, columns])[:, None, :])
    cross = sums[..., size:]
    explained = np.tensordot(
        cross, np.linalg.solve(np.eye(size) + sums[..., :size], cross), ((0, 1), (0, 1))
    )
    return (columns.T @ columns - explained) / variances.noise_variance


def alternate(capacity: int, linear: Linear, weights: Array, start: LinearFit) -> LinearFit:
    """Alternate until the likelihood stops moving, with a weight for each subject."""
    both = jnp.column_stack([linear.fixed, linear.response])
    gram, cross = linear.by_subject(linear.random), linear.by_subject(both)
    row_weights = jnp.append(weights[linear.subject], weights.repeat(gram.shape[1]))

    def step(fit: LinearFit) -> LinearFit:
        # Whiten each column by stacking its BLUP residuals on its standardised random effects.
        factor = fit.variances.factor
        root = _posterior_root(gram, factor)
        standard = (root.mT @ root @ factor.T) @ cross
        predicted = times((factor @ standard)[linear.subject].mT, linear.random)
        rows = jnp.concatenate([both - predicted, standard.reshape(-1, both.shape[1])])
        matrix = rows[:, :-1]
        problem = Problem(Regressors(matrix, matrix.T), rows[:, -1], row_weights)
        l1_penalties = linear.rule.l1_penalties(
            fit.variances.noise_variance, row_weights @ matrix**2
        )
        settled, accuracy = fit.lassos > SETTLED_AFTER, 1e-9 * fit.variances.noise_variance**0.5
        chosen = select(
            problem, linear.rule, l1_penalties, fit.selected.shrunk, settled, capacity, accuracy
        )

        contrast = jnp.append(-chosen.coef, 1)
        squares = weights[linear.subject] @ (both @ contrast) ** 2
        variances = _fit_variances(linear, weights, gram, cross @ contrast, squares, fit.variances)
        change = jnp.abs(variances.log_likelihood - fit.variances.log_likelihood)
        return LinearFit(chosen, variances, fit.lassos + 1, change)

    def unfinished(fit: LinearFit) -> Array:
        return (fit.lassos < MAX_LASSOS) & (fit.change > TOLERANCE * len(both))

    fresh = start._replace(lassos=0 * start.lassos, change=start.change + jnp.inf)
    return jax.lax.while_loop(unfinished, step, fresh)


_alternate = Program(alternate, static=[0])


def _posterior_root(gram: Array, factor: Array) -> Array:
    return inverse_root(jnp.eye(len(factor))[None] + factor.T @ gram @ factor)


def _fit_variances(
    linear: Linear, weights: Array, gram: Array, score: Array, squares: Array, start: Variances
) -> Variances:
    """Maximise the likelihood by parameter-expanded EM, which is quick even near zero variance."""
    rows, size = weights @ linear.counts, gram.shape[1]
    free = jnp.eye(size, dtype=bool) | linear.correlated

    def step(
        search: tuple[Array, Array, Array, Variances],
    ) -> tuple[Array, Array, Array, Variances]:
        steps, _, factor, last = search
        root = _posterior_root(gram, factor)
        whitened = times(root, score @ factor)
        noise = (squares - weights @ (whitened**2).sum(axis=1)) / rows
        volume = weights @ jnp.log(jnp.diagonal(root, 0, 1, 2).prod(axis=1))
        value = volume - rows * (1 + jnp.log(2 * math.pi * noise)) / 2
        mean = times(root.mT, whitened)
        here = Variances(factor, noise, value, mean @ factor.T)

        moments = mean[:, :, None] * mean[:, None, :] + noise * root.mT @ root
        moments *= weights[:, None, None]
        system = jnp.einsum("iac,ibd->abcd", gram, moments).reshape(size**2, size**2)
        expanded = solve_within(system, ((score.T * weights[None]) @ mean).ravel(), free.ravel())
        covariance = free * moments.sum(axis=0) / (noise * weights.sum())
        following = expanded.reshape(size, size) @ covariance @ inverse_root(covariance).T
        return steps + 1, jnp.abs(value - last.log_likelihood), following, here

    def unfinished(search: tuple[Array, Array, Array, Variances]) -> Array:
        steps, change, _, _ = search
        return (steps < 2) | ((steps < MAX_VARIANCE_STEPS) & (change > TOLERANCE * rows / 10))

    # A factor that reached zero could never leave it.
    factor = start.factor + 1e-6 * jnp.eye(size)
    return jax.lax.while_loop(unfinished, step, (jnp.array(0), squares, factor, start))[3]


@dataclass(frozen=True)
class _Replicate:
    capacity: int

    def __call__(
        self, inputs: tuple[Linear, LinearFit], weights: Array, key: Array
    ) -> tuple[Array, None]:
        found = alternate(self.capacity, inputs[0], weights, inputs[1])
        sound = found.selected.converged & (found.lassos < MAX_LASSOS) & ~jnp.isnan(found.change)
        return jnp.where(sound, found.selected.coef, jnp.nan), None
