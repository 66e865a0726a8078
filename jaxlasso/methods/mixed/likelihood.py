"""The marginal log-likelihood, and the information on the fixed effects."""

import math
from statistics import NormalDist

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.core.linalg import inverse_root
from jaxlasso.methods.mixed import conditional
from jaxlasso.methods.mixed.form import Form, Linearised, linearise, squares
from jaxlasso.methods.mixed.population import information
from jaxlasso.methods.mixed.saem import Data, Method, State
from jaxlasso.methods.study import Floats

NODES, NODES_AT_ONCE = 1024, 16
WIDENING = 1.5


def assess(method: Method, data: Data, state: State) -> tuple[Array, Array]:
    """Integrate the likelihood, and linearise the model to find the information."""
    form, mean, random = method.form, state.statistics.mean, slice(method.form.random)
    point = state.complete(data, mean)
    gram, score, sums = linearise(form, data.panel, state.curve, point, slice(None))
    expansion = Linearised(gram[:, random, random], score[:, random], sums)
    posterior = conditional.approximate(state.law(data), mean, expansion)

    gram /= state.noise_variance
    explained = posterior.root @ gram[:, random]
    fisher = information(data.population.design, gram - explained.mT @ explained)
    if method.exact:
        return _integrate(form, data, state, posterior, np.zeros((1, form.random))), fisher
    # The draws know of skew and of other modes; the expansion is steadier.
    covariance = (state.statistics.spread + posterior.root.mT @ posterior.root) / 2
    whitener = inverse_root(covariance)
    proposal = conditional.Normal(mean, whitener @ covariance)
    return _integrate(form, data, state, proposal, WIDENING * _nodes(form.random)), fisher


def _integrate(
    form: Form, data: Data, state: State, proposal: conditional.Normal, nodes: Floats
) -> Array:
    """Sum over the subjects, by a rule that is exact where the ``proposal`` is the posterior."""
    law = state.law(data)
    whitener, lengths = inverse_root(law.covariance), np.square(nodes).sum(axis=1)

    def energy(node: Array) -> Array:
        random = proposal.at(node)
        sums = squares(form, data.panel, state.curve, state.complete(data, random))
        return conditional.energy(law, whitener, random, sums)

    energies = jax.lax.map(energy, nodes, batch_size=NODES_AT_ONCE)
    log_weights = lengths / (2 * WIDENING**2)
    log_weights -= np.logaddexp.reduce(log_weights - lengths / 2)
    terms = log_weights[:, None] - jnp.nan_to_num(energies, nan=jnp.inf)
    volumes = jnp.diagonal(proposal.root, 0, 1, 2) * jnp.diagonal(whitener)[None]
    noise = data.panel.counts.sum() * jnp.log(2 * math.pi * law.noise_variance) / 2
    return jax.nn.logsumexp(terms, axis=0).sum() + jnp.log(volumes).sum() - noise


def _nodes(size: int) -> Floats:
    """Spread standard normal points evenly and symmetrically, by Sobol's sequence."""
    from scipy.stats import qmc  # noqa: PLC0415 - slow to import

    uniform = qmc.Sobol(size, scramble=False).random(NODES // 2) + 1 / NODES
    half = np.vectorize(NormalDist().inv_cdf)(uniform)
    return np.concatenate([half, -half])
