"""The data of a weighted regression."""

from typing import NamedTuple

from jax import Array
from jax.typing import ArrayLike

from jaxlasso.core.linalg import AnyArray, Regressors
from jaxlasso.core.risk_sets import RiskSets
from jaxlasso.core.shapes import require_shape


class Problem(NamedTuple):
    """The smooth part of the objective: ``Σ_i weights[i] loss_i + ½ Σ_j ridge[j] coef[j]²``.

    Attributes
    ----------
    regressors
        The (rows, columns) design.
    response, weights : (rows,)
        A bootstrap replicate differs only in its weights.
    ridge : scalar or (columns,)
        The multiplier of each squared coefficient.
    offset : (rows,), optional
        Added to each row's predictor. ``COX`` estimates its own, and takes ``RiskSets`` here.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxlasso import core
    >>> x, y = jnp.ones((40, 1)), 1.0 * (jnp.arange(40) < 30)
    >>> problem = core.Problem(core.Regressors.prepare(x), y, weights=jnp.ones(40))
    >>> resampled = problem._replace(weights=core.bootstrap(jax.random.key(0), 40))
    >>> float(resampled.weights.sum())
    40.0
    """

    regressors: Regressors
    response: AnyArray
    weights: AnyArray
    ridge: ArrayLike = 0.0
    offset: AnyArray | RiskSets | None = None

    def predict(self, coef: Array) -> Array:
        """Return each row's predictor, without its offset."""
        rows = len(self.regressors.matrix)
        require_shape("response", self.response, rows)
        require_shape("weights", self.weights, rows)
        return self.regressors.predict(coef)
