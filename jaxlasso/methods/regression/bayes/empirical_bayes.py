"""Empirical Bayes for the Bayesian lasso."""

from typing import Any

import jax
import numpy as np

from jaxlasso.core import LinearState
from jaxlasso.methods.regression.bayes.chains import Chains, Hyperprior
from jaxlasso.methods.regression.sample import term_totals

STAGES = 40
CENTRE_RANGE = (1e-12, 1e12)


def maximise_evidence(chains: Chains) -> Hyperprior:
    """Move the hyperprior's centre to where the marginal likelihood is greatest.

    Casella's (2001) Monte Carlo EM crawls where the data say little. So each stage takes only the
    direction of its update, and the step shrinks whenever that reverses (Kesten 1958).
    """
    step_size, previous, visited = 1.0, 0.0, []
    for _ in range(STAGES):
        centre, burn_in = chains.hyperprior.centre, chains.setup.segment // 5
        states = jax.tree.map(lambda v, skip=burn_in: v[:, skip:], chains.tuning_segment())
        direction = np.sign(_updated_centre(chains, states) - centre)
        step_size = 0.6 * step_size if direction * previous < 0 else min(1.1 * step_size, 1)
        centre = float(np.clip(centre * np.exp(step_size * direction), *CENTRE_RANGE))
        chains.hyperprior, previous = chains.hyperprior._replace(centre=centre), direction
        visited.append(centre)
    return chains.hyperprior._replace(centre=float(np.exp(np.log(visited[STAGES // 2 :]).mean())))


def _updated_centre(chains: Chains, states: Any) -> float:
    """Take one EM step: for a fixed λ, with τ² integrated out."""
    sizes, penalised = chains.setup.sizes, ~chains.setup.free
    if chains.hyperprior.shape is not None:
        return float(np.sqrt(np.mean(states.penalty[..., penalised] ** 2)))
    squares = term_totals(sizes, states.position**2)[..., penalised]
    if isinstance(states, LinearState):
        squares = squares / states.noise_variance[..., None]
    return float(sizes[penalised].sum() / np.sqrt(squares).sum(axis=-1).mean())
