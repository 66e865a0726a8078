"""Pure JAX building blocks: a penalised solver, Gibbs kernels, and weighting estimators.

Everything exported here maps arrays to arrays, and can be jitted and vmapped. It computes in the
precision of its inputs. The default tolerances assume float64, as under ``jax.enable_x64(True)``.

The host's runtime cannot be jitted, and is not exported. It is ``resampling.Resampler`` and the
modules ``batching``, ``devices``, ``programs`` and ``segments``, which drive compiled code.
"""

# Four functions share their module's name, and would hide it. They are exported under another.
from jaxlasso.core import conditionals
from jaxlasso.core.chains import Kernel, run_chains
from jaxlasso.core.cox import COX
from jaxlasso.core.families import BINOMIAL, GAUSSIAN, POISSON, Family
from jaxlasso.core.gibbs import (
    GibbsInfo,
    GibbsState,
    Quadratic,
    exact_gibbs,
    expand,
    quadratic_gibbs,
)
from jaxlasso.core.hamiltonian_gibbs import HamiltonianInfo
from jaxlasso.core.hamiltonian_gibbs import hamiltonian_gibbs as hmc_gibbs
from jaxlasso.core.linalg import Regressors
from jaxlasso.core.linear_gibbs import LinearInfo, LinearState, Reduced, wide_linear_gibbs
from jaxlasso.core.linear_gibbs import linear_gibbs as tall_linear_gibbs
from jaxlasso.core.prior import Prior
from jaxlasso.core.problem import Problem
from jaxlasso.core.proximal_gradient import proximal_gradient as prox_gradient
from jaxlasso.core.proximal_newton import proximal_newton as prox_newton
from jaxlasso.core.resampling import bayesian_bootstrap, bootstrap, survey_bootstrap
from jaxlasso.core.risk_sets import RiskSets
from jaxlasso.core.solver import Solution, loss, solve_path
from jaxlasso.core.terms import Terms
from jaxlasso.core.weighting import Target, arm_means, inverse_probability, mean_differences

__all__ = [
    "BINOMIAL",
    "COX",
    "GAUSSIAN",
    "POISSON",
    "Family",
    "GibbsInfo",
    "GibbsState",
    "HamiltonianInfo",
    "Kernel",
    "LinearInfo",
    "LinearState",
    "Prior",
    "Problem",
    "Quadratic",
    "Reduced",
    "Regressors",
    "RiskSets",
    "Solution",
    "Target",
    "Terms",
    "arm_means",
    "bayesian_bootstrap",
    "bootstrap",
    "conditionals",
    "exact_gibbs",
    "expand",
    "hmc_gibbs",
    "inverse_probability",
    "loss",
    "mean_differences",
    "prox_gradient",
    "prox_newton",
    "quadratic_gibbs",
    "run_chains",
    "solve_path",
    "survey_bootstrap",
    "tall_linear_gibbs",
    "wide_linear_gibbs",
]
