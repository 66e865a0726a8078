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
    """Each term's ``penalty`` λ; one of 0 gives the term the prior ``N(0, free_variance)``.

    With ``shape``, λ² is random: gamma of that shape, and of mean ``penalty²``. If ``shared``, the
    penalised terms have one λ between them, and a chain's state holds it once.
    """

    terms: Terms
    penalty: Array
    shape: Array | None = None
    free_variance: float = FREE_VARIANCE
    shared: bool = field(default=False, metadata={"static": True})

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
        shapes = jnp.append(mine, none if shape is None else shape)
        used = terms + len(mine)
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
            density = self._shapes, self._pool(magnitude), self.shape / self.centre**2
            moved = conditionals.modified_half_normal(
                noise.gamma, noise.uniform[terms:], penalty, *density
            )
            penalty = jnp.where(self.centre == 0, 0, moved)
        variance = conditionals.reciprocal_inverse_gaussian(
            noise.normal, noise.uniform[:terms], magnitude, penalty
        )
        return penalty, self.terms.spread(jnp.where(free, self.free_variance, variance))

    def log_odds_of_scaling(self, penalty: Array, log_factor: Array) -> Array:
        """Compare the prior of ``log λ``, with every λ multiplied by a factor, to what it is."""
        assert self.shape is not None
        ratio = (penalty / self.centre) ** 2
        change = self.shape * (2 * log_factor - ratio * jnp.expm1(2 * log_factor))
        return jnp.where(self.centre == 0, 0, change).sum()

    @property
    def _shapes(self) -> Array:
        assert self.shape is not None
        return 2 * self.shape + self._pool(self.terms.sizes)

    def _pool(self, per_term: Array) -> Array:
        if not self.shared:
            return per_term
        return jnp.where(self.penalty == 0, 0, per_term).sum(keepdims=True)
