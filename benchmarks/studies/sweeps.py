"""Whether the short chain inside each of `bayesian_oal`'s draws is long enough.

Each draw is made twice under the same Dirichlet weights: as the method does, and from a long chain
on the exact likelihood.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from benchmarks.studies.designs import DESIGNS
from jaxlasso.api.causal.preparation import to_study
from jaxlasso.api.running import request_draws
from jaxlasso.api.scope import computing
from jaxlasso.core.chains import run_chains
from jaxlasso.core.families import BINOMIAL
from jaxlasso.core.gibbs import exact_gibbs, expand
from jaxlasso.core.programs import Program
from jaxlasso.core.resampling import bayesian_bootstrap
from jaxlasso.data.causal.design import Roles, build_design
from jaxlasso.datasets import Simulation
from jaxlasso.methods.causal import bayesian_oal
from jaxlasso.methods.causal.effect import effect
from jaxlasso.methods.causal.fitting import propensity_problem
from jaxlasso.methods.causal.linearised import for_replicates
from jaxlasso.methods.causal.study import Study

CELLS = [
    ("scenario 1", 200, 20, 0.5),
    ("scenario 3", 200, 20, 0.0),
    ("10% treated", 200, 20, 0.0),
    ("risk 5%", 1000, 20, 0.0),
    ("stand-in", 1147, 26, 0.0),
]
WARMUP, SWEEPS = 200, 1000


def both_ways(study: Study, resampled: Array, key: Array) -> tuple[Array, None]:
    """Estimate the difference of the arms' means from the short chain, and from the long one."""
    short, _ = bayesian_oal.replicate(study, resampled, key)
    weights = study.sample.weigh(resampled)
    mode, prior = bayesian_oal.posterior_mode(study, weights)
    problem = propensity_problem(study, weights)
    kernel = exact_gibbs(BINOMIAL, problem, expand(BINOMIAL, problem, mode.coef), prior)
    states, _ = run_chains(kernel, key, mode.coef[None], warmup=WARMUP, sweeps=SWEEPS)
    long, _ = effect(study, weights, states.position[0].mean(axis=0), mode)
    return jnp.diff(jnp.concatenate([short[0], long[0]]))[:, 0], None


def compare(simulation: Simulation, draws: int, *, augmented: bool = True) -> tuple[float, float]:
    """Give the short chains' shift of the estimate, in SEs, and their SE over the long chains'."""
    with computing():
        design = build_design(simulation.data, Roles("y", "a"), simulation.covariates)
        study = to_study(design, augmented)
        mode, _ = Program(bayesian_oal.posterior_mode)(study, study.sample.weights)
        study = for_replicates(study, mode)
        resampler = study.resampler(both_ways, bayesian_bootstrap)
        short, long = resampler.run(study, request_draws(draws, 0, False).key, draws).estimates.T
    return float((short - long).mean() / long.std()), float(short.std() / long.std())


def report(data_sets: int = 3, draws: int = 256) -> None:
    """Print each cell's worst shift and range of ratios, for both estimators."""
    for augmented, estimator in [(True, "AIPW"), (False, "IPTW")]:
        for design, *shape in CELLS:
            simulations = (DESIGNS[design](*shape, seed) for seed in range(data_sets))
            shifts, ratios = np.array(
                [compare(s, draws, augmented=augmented) for s in simulations]
            ).T
            print(
                f"{estimator}, {design}, {shape}: the estimate moves by at most "
                f"{np.abs(shifts).max():.3f} SE, and the SE by a factor of {ratios.min():.3f} to "
                f"{ratios.max():.3f}",
                flush=True,
            )
