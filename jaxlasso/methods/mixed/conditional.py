"""The law of each subject's random parameters, given its rows: sampled, or exact if normal."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core import Kernel
from jaxlasso.core.chains import continue_chain
from jaxlasso.core.conditionals import uniform_noise
from jaxlasso.core.linalg import inverse_root, invert, times
from jaxlasso.methods.mixed.form import Linearised

JUMPS = 2
TARGET_ACCEPTANCE = 0.3


class Distributions(NamedTuple):
    """The normal laws of the subjects' parameters and of the noise."""

    mean: Array  # (subjects, random)
    covariance: Array
    noise_variance: Array

    @property
    def precision(self) -> Array:
        """The inverse of the covariance."""
        return invert(self.covariance)


class Normal(NamedTuple):
    """A normal law for each subject, whose covariance is ``rootᵀ root``."""

    mean: Array
    root: Array

    def at(self, standard: Array) -> Array:
        """Map one standard normal point, or one per subject, to each subject's scale."""
        standard = jnp.broadcast_to(standard, self.mean.shape)
        return self.mean + times(self.root.mT, standard)

    def sigma_points(self) -> Array:
        """Place points whose averages are exact for any quadratic."""
        axes = jnp.eye(self.mean.shape[1]) * self.mean.shape[1] ** 0.5
        return jax.vmap(self.at)(jnp.concatenate([axes, -axes]))


class ChainState(NamedTuple):
    """One chain's position for every subject."""

    position: Array
    squares: Array
    energy: Array


def energy(law: Distributions, whitener: Array, position: Array, squares: Array) -> Array:
    """Evaluate each subject's negative log density, up to a constant."""
    standard = times(whitener[None], position - law.mean)
    return (squares / law.noise_variance + (standard**2).sum(axis=1)) / 2


def posterior_root(law: Distributions, gram: Array) -> Array:
    """Find the ``root`` of each subject's posterior, given its ``JᵀJ``."""
    return inverse_root(gram / law.noise_variance + law.precision[None])


def approximate(law: Distributions, point: Array, expansion: Linearised) -> tuple[Normal, Array]:
    """Condition on the rows, as if the mean were linear about ``point``.

    Also return each subject's log-likelihood, but for the noise's normalising constant.
    """
    root, whitener = posterior_root(law, expansion.gram), inverse_root(law.covariance)
    slope = expansion.score / law.noise_variance - times(law.precision[None], point - law.mean)
    whitened = times(root, slope)
    least = energy(law, whitener, point, expansion.squares) - (whitened**2).sum(axis=1) / 2
    return Normal(point + times(root.mT, whitened), root), log_volume(whitener, root) - least


def log_volume(whitener: Array, root: Array) -> Array:
    """Compare the volume of each subject's normal, whose ``root`` is triangular, to the prior's."""
    return jnp.log((jnp.diagonal(root, 0, 1, 2) * jnp.diagonal(whitener)[None]).prod(axis=1))


def random_walk(law: Distributions, squares: Callable[[Array], Array], roots: Array) -> Kernel:
    """Make a Metropolis kernel that moves all the subjects at once, each on its own.

    Most steps have the shape of the subject's posterior, which ``roots`` gives. The last few jump
    one parameter as far as the population spreads: a curve with two peaks has a mode for each.
    """
    whitener, (subjects, size) = inverse_root(law.covariance), law.mean.shape

    def init(position: Array) -> ChainState:
        sums = squares(position)
        return ChainState(position, sums, energy(law, whitener, position, sums))

    def draw_noise(key: Array, count: int) -> tuple[Array, Array]:
        uniform = uniform_noise(key, (count, subjects, size + 1)).astype(float)
        # Any symmetric step will do, and normal ones would cost a logarithm each.
        standard = 12**0.5 * (uniform[..., 1:] - 0.5)
        local, far = standard[:-JUMPS], standard[-JUMPS:]
        largest = jnp.abs(far) == jnp.abs(far).max(axis=2, keepdims=True)
        jumps = largest * far * jnp.sqrt(jnp.diagonal(law.covariance))[None, None]
        steps = jnp.concatenate([times(roots.mT[None], local), jumps])
        return steps, uniform[..., 0]

    def advance(noise: tuple[Array, Array], state: ChainState) -> tuple[ChainState, Array]:
        trial = init(state.position + noise[0])
        accepted = noise[1] < jnp.exp(state.energy - trial.energy)  # never, if the model gives NaN
        return jax.tree.map(partial(jax.vmap(jnp.where), accepted), trial, state), accepted

    return Kernel(init, draw_noise, advance)


def sample(kernel: Kernel, key: Array, draws: Array) -> tuple[ChainState, Array]:
    """Advance each chain by a sweep. Also say by what factor each subject's steps should grow."""
    chains, _, size = draws.shape

    def sweep(key: Array, position: Array) -> tuple[ChainState, Array]:
        noise = kernel.draw_noise(key, size + 1 + JUMPS)
        states, accepted = continue_chain(kernel, kernel.init(position), noise)
        return jax.tree.map(lambda history: history[-1], states), accepted[:-JUMPS]

    states, accepted = jax.vmap(sweep)(jax.random.split(key, chains), draws)
    return states, jnp.exp(accepted.astype(float).mean(axis=(0, 1)) - TARGET_ACCEPTANCE)
