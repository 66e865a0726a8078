"""The Bayesian lasso's prior, and the Gibbs update of its scales.

A term of k columns has ``coef ~ N(0, τ² I)`` with ``τ² ~ Gamma((k + 1) / 2, λ² / 2)``, which is a
density proportional to ``λᵏ exp(-λ ‖coef‖)``. See Park and Casella (2008), and Leng, Tran and Nott
(2014).
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxlasso.core import conditionals
from jaxlasso.core.terms import Terms

FREE_VARIANCE = 100.0**2


class Prior(NamedTuple):
    """Each term's ``penalty`` λ; one of 0 gives the term the prior ``N(0, free_variance)``.

    With ``shape``, λ² is random: gamma of that shape, and of mean ``penalty²``. If ``shared``, the
    penalised terms have one λ between them, and a chain's state holds it once.
    """

    terms: Terms
    penalty: Array
    shape: Array | None = None
    free_variance: float = FREE_VARIANCE
    shared: bool = False

    @property
    def centre(self) -> Array:
        """Each λ, or the root of its square's mean."""
        return self.penalty.max(keepdims=True) if self.shared else self.penalty

    @property
    def noise_size(self) -> int:
        """The uniforms that ``update`` needs: two for each τ², and three for each random λ."""
        terms = len(self.penalty)
        return 2 * terms + (0 if self.shape is None else 3 * (1 if self.shared else terms))

    def update(self, noise: Array, coef: Array, penalty: Array) -> tuple[Array, Array]:
        """Draw λ, then each column's prior variance τ², given the coefficients.

        λ is drawn with τ² integrated out, which mixes several times faster than given τ².
        """
        terms, free = len(self.penalty), self.penalty == 0
        magnitude = self.terms.norms(coef)
        if self.shape is None:
            penalty = self.centre
        else:
            normal, *uniforms = noise[2 * terms :].reshape(3, -1)
            moved = conditionals.modified_half_normal(
                conditionals.as_normal(normal),
                jnp.stack(uniforms).astype(float),
                penalty,
                shape=2 * self.shape + self._pool(self.terms.sizes),
                linear=self._pool(magnitude),
                quadratic=self.shape / self.centre**2,
            )
            penalty = jnp.where(self.centre == 0, 0, moved)
        normal, uniform = noise[: 2 * terms].reshape(2, -1)
        variance = conditionals.reciprocal_inverse_gaussian(
            conditionals.as_normal(normal), uniform.astype(float), magnitude, penalty
        )
        return penalty, self.terms.spread(jnp.where(free, self.free_variance, variance))

    def log_odds_of_scaling(self, penalty: Array, log_factor: Array) -> Array:
        """Compare the prior of ``log λ``, with every λ multiplied by a factor, to what it is."""
        assert self.shape is not None
        ratio = (penalty / self.centre) ** 2
        change = self.shape * (2 * log_factor - ratio * jnp.expm1(2 * log_factor))
        return jnp.where(self.centre == 0, 0, change).sum()

    def _pool(self, per_term: Array) -> Array:
        if not self.shared:
            return per_term
        return jnp.where(self.penalty == 0, 0, per_term).sum(keepdims=True)
