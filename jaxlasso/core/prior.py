"""The Bayesian lasso's prior, and the Gibbs update of its scales.

A term of k columns has ``coef ~ N(0, τ² I)`` with ``τ² ~ Gamma((k + 1) / 2, λ² / 2)``, which is a
density proportional to ``λᵏ exp(-λ ‖coef‖)``. See Park and Casella (2008), and Leng, Tran and Nott
(2014).
"""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core import conditionals
from jaxlasso.core.conditionals import Noise
from jaxlasso.core.shapes import require_shape
from jaxlasso.core.terms import Terms

FREE_VARIANCE = 100.0**2


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Prior:
    """The Laplace prior of each term, and any gamma prior on its λ².

    Attributes
    ----------
    terms
        The blocks of columns.
    penalty : (terms,)
        Each term's λ. One of 0 gives the term the prior ``N(0, free_variance)``.
    shape : scalar or (terms,), optional
        Makes λ² random: gamma of this shape, and of mean ``penalty²``.
    free_variance
        The prior variance of an unpenalised coefficient.
    shared
        Whether the penalised terms have one λ between them. A chain's state then holds it once.
    random_rate
        Whether the terms' gammas have one rate between them, which is exponential with the mean
        ``shape / penalty²``. Then the data say how small most coefficients are.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> terms, penalty = core.Terms.of_sizes([1, 1, 3]), jnp.array([0.0, 2.0, 2.0])
    >>> core.Prior(terms, penalty, shape=jnp.array(1.0), shared=True).centre.tolist()
    [2.0]
    """

    terms: Terms
    penalty: Array
    shape: Array | None = None
    free_variance: float = FREE_VARIANCE
    shared: bool = field(default=False, metadata={"static": True})
    random_rate: bool = field(default=False, metadata={"static": True})

    @property
    def centre(self) -> Array:
        """Each λ, or the root of its square's mean."""
        return self.penalty.max(keepdims=True) if self.shared else self.penalty

    def require_columns(self, columns: int) -> None:
        """Raise ValueError unless there is a penalty for each term, and a term for each column."""
        require_shape("prior.penalty", self.penalty, len(self.terms.sizes))
        require_shape("prior.terms.of_column", self.terms.of_column, columns)

    def draw_noise(
        self, key: Array, count: int, normals: int, uniforms: int, shape: Array | None = None
    ) -> tuple[Noise, Noise]:
        """Make the noise of ``count`` updates, and what a kernel asks for itself."""
        terms, none = len(self.penalty), jnp.zeros(0)
        mine = none if self.shape is None else self._shapes
        used = terms + len(mine)
        mine = jnp.append(mine, self._rate_shape) if self.random_rate else mine
        shapes = jnp.append(mine, none if shape is None else shape)
        normal, uniform, gamma = conditionals.draw_noise(
            key, count, normals + terms, used + uniforms, shapes
        )
        return (
            Noise(normal[:, normals:], uniform[:, :used], gamma[:, : len(mine)]),
            Noise(normal[:, :normals], uniform[:, used:], gamma[:, len(mine) :]),
        )

    def update(self, noise: Noise, coef: Array, penalty: Array) -> tuple[Array, Array]:
        """Draw λ, then each column's prior variance τ², given the coefficients.

        λ is drawn with τ² integrated out, which mixes several times faster than given τ².
        """
        terms, free = len(self.penalty), self.penalty == 0
        magnitude = self.terms.norms(coef)
        if self.shape is None:
            penalty = self.centre
        else:
            rate = self.shape / self.centre**2
            if self.random_rate:
                # A failed gamma draw is NaN, which leaves every λ as it is.
                rate *= noise.gamma[-1] * self._rate_shape / (1 + self._energy(penalty))
            density = self._shapes, self._pool(magnitude), rate
            moved = conditionals.modified_half_normal(
                noise.gamma[: len(penalty)], noise.uniform[terms:], penalty, *density
            )
            penalty = jnp.where(self.centre == 0, 0, moved)
        variance = conditionals.reciprocal_inverse_gaussian(
            noise.normal, noise.uniform[:terms], magnitude, penalty
        )
        return penalty, self.terms.to_columns(jnp.where(free, self.free_variance, variance))

    def log_odds_of_scaling(self, penalty: Array, log_factor: Array) -> Array:
        """Compare the prior of ``log λ``, with every λ multiplied by a factor, to what it is."""
        before, after = self._energy(penalty), self._energy(penalty * jnp.exp(log_factor))
        change = after - before
        if self.random_rate:  # which is integrated out
            change = self._rate_shape * jnp.log1p(change / (1 + before))
        return 2 * log_factor * self._sum(self.shape) - change

    def _energy(self, penalty: Array) -> Array:
        """Sum each λ² times its gamma's rate."""
        assert self.shape is not None
        return self._sum(self.shape * (penalty / self.centre) ** 2)

    @property
    def _rate_shape(self) -> Array:
        """The shape of the random rate's gamma law, given every λ."""
        return 1 + self._sum(self.shape)

    def _sum(self, per_penalty: Array | None) -> Array:
        assert per_penalty is not None
        return jnp.where(self.centre == 0, 0, per_penalty).sum()

    @property
    def _shapes(self) -> Array:
        assert self.shape is not None
        return 2 * self.shape + self._pool(self.terms.sizes)

    def _pool(self, per_term: Array) -> Array:
        if not self.shared:
            return per_term
        return jnp.where(self.penalty == 0, 0, per_term).sum(keepdims=True)
