"""Inverse-probability weighting. ``treated`` is 0 or 1, and ``logit`` is the propensity's."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core.shapes import require_shape


class Target(NamedTuple):
    """The population that an effect is averaged over. The default gives the ATE.

    Attributes
    ----------
    control, treated : scalar
        Whether a row's tilt, by which it counts, has the factor ``1 - e`` and the factor ``e``, for
        the propensity e. One gives the ATC or the ATT, and both give overlap weights.
    least, most : scalar
        The range of logits that trimming keeps.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> treated, logit = jnp.array([0.0, 0.0, 1.0, 1.0]), jnp.log(jnp.array([1.0, 3.0, 1.0, 3.0]))
    >>> print(core.inverse_probability(jnp.ones(4), treated, logit, core.Target(treated=True)))
    [1. 3. 1. 1.]
    """

    control: ArrayLike = False
    treated: ArrayLike = False
    least: ArrayLike = -math.inf
    most: ArrayLike = math.inf

    def holds(self, logit: Array) -> Array:
        """Flag the rows that are not trimmed."""
        return (logit >= self.least) & (logit <= self.most)

    def factors(self, treated: Array) -> tuple[Array, Array]:
        """Say whether a row's tilt has the probability of its own arm, and of the other."""
        own = jnp.where(treated > 0, self.treated, self.control)
        return own, jnp.where(treated > 0, self.control, self.treated)


EVERYONE = Target()


def inverse_probability(
    weights: Array, treated: Array, logit: Array, target: Target = EVERYONE, *, cap: bool = False
) -> Array:
    """Multiply each row's weight by its tilt, over the probability of the arm that it is in.

    Parameters
    ----------
    weights, treated, logit : (rows,)
        Sampling or bootstrap weights, the arm as 0 or 1, and the propensity's logit.
    target
        The population.
    cap
        Hold that factor to ``√m`` times its expected value in an arm of m rows, as in Ionides'
        (2008) truncated importance sampling.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> treated, logit = jnp.array([0.0, 0.0, 1.0, 1.0]), jnp.log(jnp.array([1.0, 3.0, 1.0, 3.0]))
    >>> print(core.inverse_probability(jnp.ones(4), treated, logit)[:3])
    [2. 4. 2.]
    """
    for name, values in {"weights": weights, "treated": treated, "logit": logit}.items():
        require_shape(name, values, len(treated))
    odds, (own, other) = _odds_against(treated, logit), target.factors(treated)
    inverse = jnp.where(other, odds, 1 + odds) / jnp.where(own, 1 + odds, 1)
    if cap:
        arms = jnp.stack([1 - treated, treated])
        size = jnp.inner(_population(weights, treated, logit, target), arms).sum()
        most = size / jnp.sqrt(jnp.inner(weights, arms))
        inverse = jnp.minimum(inverse, jnp.where(treated > 0, most[1], most[0]))
    # A model fitted without a row may give it probability zero.
    return jnp.where((weights > 0) & target.holds(logit), weights * inverse, 0)


def _odds_against(treated: Array, logit: Array) -> Array:
    return jnp.exp(jnp.minimum((1 - 2 * treated) * logit, 80))  # never infinity over infinity


def _population(weights: Array, treated: Array, logit: Array, target: Target) -> Array:
    """Weigh the rows to resemble the target."""
    odds, (own, other) = _odds_against(treated, logit), target.factors(treated)
    # For the ATT and ATC, average over the observed arm. That needs no propensity model.
    tilt = jnp.where(other, jnp.where(own, odds / (1 + odds) / (1 + odds), 0), 1)
    return jnp.where(target.holds(logit), weights * tilt, 0)


class Weighted(NamedTuple):
    """Rows that are weighted so that either arm stands for the target, in each of some groups."""

    treated: Array
    inverse: Array  # each row's weight within its arm
    population: Array  # its weight within the target
    groups: Array  # (groups, rows) indicators

    @property
    def cells(self) -> Array:
        """Indicators of each (group, arm)."""
        return self.groups[:, None, :] * jnp.stack([1 - self.treated, self.treated])[None]

    def times(self, factor: ArrayLike) -> Weighted:
        """Multiply the weights within the arms."""
        return self._replace(inverse=self.inverse * factor)

    def means(self, outcome: Array, fitted: Array | None, *, normalise: bool = True) -> Array:
        """Estimate the (groups, 2) means, as ``arm_means`` describes."""
        cells, sizes = self.cells, jnp.inner(self.population, self.groups)[:, None]
        totals = jnp.inner(self.inverse, cells) if normalise else sizes
        if fitted is None:
            return jnp.inner(self.inverse, cells * outcome[None, None]) / totals
        residual = outcome - own_arm(self.treated, fitted)
        predicted = jnp.inner(fitted * self.population[None], self.groups).T / sizes
        return predicted + jnp.inner(self.inverse * residual, cells) / totals


def weigh(
    weights: Array, treated: Array, logit: Array, target: Target, groups: Array, *, cap: bool
) -> Weighted:
    """Weigh the rows once, for the means of any number of outcomes."""
    inverse = inverse_probability(weights, treated, logit, target, cap=cap)
    return Weighted(treated, inverse, _population(weights, treated, logit, target), groups)


def own_arm(treated: Array, by_arm: Array) -> Array:
    """Give each row what its own arm has, of values led by an axis of two."""
    return jnp.where(treated > 0, by_arm[1], by_arm[0])


@partial(jax.jit, static_argnames=("normalise", "cap"))
def arm_means(
    weights: Array,
    treated: Array,
    logit: Array,
    outcome: Array,
    fitted: Array | None = None,
    follow_up: ArrayLike = 1.0,
    target: Target = EVERYONE,
    groups: Array | None = None,
    *,
    normalise: bool = True,
    cap: bool = False,
) -> Array:
    """Estimate the target's mean outcome had nobody, and had everybody, been treated.

    Parameters
    ----------
    weights, treated, logit : (rows,)
        Sampling or bootstrap weights, the arm as 0 or 1, and the propensity's logit.
    outcome : (rows,)
        Any finite number where it is not observed.
    fitted : (2, rows)
        An outcome model's predictions under either arm, for the augmented estimator: the mean
        prediction plus the arm's weighted mean residual.
    follow_up : (rows,)
        One over the probability that a row's outcome is observed, and 0 where it is not.
    target
        The population.
    groups : (groups, rows)
        Indicators of subgroups.
    normalise
        ``False`` gives the Horvitz-Thompson form, which depends on the outcome's origin.
    cap
        Bound the weights, as ``inverse_probability`` does.

    Returns
    -------
    (2,), or (groups, 2)
        The means under control and under treatment.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> treated, logit = jnp.array([0.0, 0.0, 1.0, 1.0]), jnp.log(jnp.array([1.0, 3.0, 1.0, 3.0]))
    >>> print(core.arm_means(jnp.ones(4), treated, logit, jnp.array([0.0, 3.0, 5.0, 0.0])).round(1))
    [2. 3.]
    """
    require_shape("outcome", outcome, len(treated))
    if fitted is not None:
        require_shape("fitted", fitted, 2, len(treated))
    members = jnp.ones_like(treated)[None] if groups is None else groups
    weighted = weigh(weights, treated, logit, target, members, cap=cap).times(follow_up)
    means = weighted.means(outcome, fitted, normalise=normalise)
    return means[0] if groups is None else means


@jax.jit
def mean_differences(
    weights: Array, treated: Array, logit: Array, columns: Array, target: Target = EVERYONE
) -> Array:
    """Compare each column's weighted means: the treated arm's minus the control arm's.

    Parameters
    ----------
    weights, treated, logit : (rows,)
        Sampling or bootstrap weights, the arm as 0 or 1, and the propensity's logit.
    columns : (rows, columns)
        The covariates.
    target
        The population.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> treated, logit = jnp.array([0.0, 0.0, 1.0, 1.0]), jnp.log(jnp.array([1.0, 3.0, 1.0, 3.0]))
    >>> print(core.mean_differences(jnp.ones(4), treated, logit, treated[:, None]).round(1))
    [1.]
    """
    return arm_contrast(weights, treated, logit, target) @ columns


def arm_contrast(weights: Array, treated: Array, logit: Array, target: Target) -> Array:
    """Give each row its share in a difference of the arms' weighted means."""
    inverse = inverse_probability(weights, treated, logit, target)
    control, exposed = jnp.inner(inverse, jnp.stack([1 - treated, treated]))
    return inverse * jnp.where(treated > 0, 1 / exposed, -1 / control)
