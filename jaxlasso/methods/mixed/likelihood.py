"""The marginal log-likelihood."""

import math
from statistics import NormalDist

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from scipy.stats import qmc

from jaxlasso.arrays import Floats
from jaxlasso.core.linalg import inverse_root
from jaxlasso.methods.mixed import conditional
from jaxlasso.methods.mixed.form import Form, linearise, squares
from jaxlasso.methods.mixed.state import Method, ModelData, State

NODES, NODES_AT_ONCE = 1024, 16
WIDENING = 1.5


def log_likelihood(method: Method, data: ModelData, state: State) -> Array:
    """Integrate each subject's parameters out."""
    form, mean = method.form, state.statistics.mean
    expansion = linearise(form, data.panel, state.curve, state.complete(data, mean))
    posterior, evidence = conditional.approximate(state.law(data), mean, expansion)
    noise = data.panel.counts.sum() * jnp.log(2 * math.pi * state.noise_variance) / 2
    if method.exact:
        return evidence.sum(where=data.panel.real) - noise
    # The draws know of skew and of other modes; the expansion is steadier.
    covariance = (state.statistics.covariance + posterior.root.mT @ posterior.root) / 2
    proposal = conditional.Normal(mean, inverse_root(covariance) @ covariance)
    return _integrate(form, data, state, proposal, WIDENING * _nodes(form.random)) - noise


def _integrate(
    form: Form, data: ModelData, state: State, proposal: conditional.Normal, nodes: Floats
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
    evidence = jax.nn.logsumexp(terms, axis=0) + conditional.log_volume(whitener, proposal.root)
    return evidence.sum(where=data.panel.real)


def _nodes(size: int) -> Floats:
    """Spread standard normal points evenly and symmetrically, by Sobol's sequence."""
    uniform = qmc.Sobol(size, scramble=False).random(NODES // 2) + 1 / NODES
    half = np.vectorize(NormalDist().inv_cdf)(uniform)
    return np.concatenate([half, -half])
