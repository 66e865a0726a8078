"""Empirical Bayes for the Bayesian lasso."""

from typing import Any

import jax
import numpy as np

from jaxlasso.core.linear_gibbs import LinearState
from jaxlasso.methods.regression.bayes.chains import Chains, Hyperprior
from jaxlasso.methods.regression.sample import term_totals

STAGES = 40
CENTRE_RANGE = (1e-12, 1e12)


def maximise_evidence(chains: Chains) -> Hyperprior:
    """Move the hyperprior's centre to where the marginal likelihood is greatest.

    Casella's (2001) Monte Carlo EM crawls where the data say little. So each stage takes only the
    direction of its update, and the stride shrinks whenever that reverses (Kesten 1958).
    """
    stride, previous, visited = 1.0, 0.0, []
    for _ in range(STAGES):
        centre, unsettled = chains.hyperprior.centre, chains.target.segment // 5
        states = jax.tree.map(lambda v, skip=unsettled: v[:, skip:], chains.tuning_segment())
        direction = np.sign(_updated_centre(chains, states) - centre)
        stride = 0.6 * stride if direction * previous < 0 else min(1.1 * stride, 1)
        centre = float(np.clip(centre * np.exp(stride * direction), *CENTRE_RANGE))
        chains.hyperprior, previous = chains.hyperprior._replace(centre=centre), direction
        visited.append(centre)
    return chains.hyperprior._replace(centre=float(np.exp(np.log(visited[STAGES // 2 :]).mean())))


def _updated_centre(chains: Chains, states: Any) -> float:
    """Take one EM step: for a fixed λ, with τ² integrated out."""
    sizes, penalised = chains.target.sizes, ~chains.target.free
    if chains.hyperprior.shape is not None:
        return float(np.sqrt(np.mean(states.penalty[..., penalised] ** 2)))
    squares = term_totals(sizes, states.position**2)[..., penalised]
    if isinstance(states, LinearState):
        squares = squares / states.noise_variance[..., None]
    return float(sizes[penalised].sum() / np.sqrt(squares).sum(axis=-1).mean())
