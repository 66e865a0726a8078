"""Confounder selection by the outcome-adaptive lasso, frequentist and Bayesian, on JAX."""

from jaxlasso import datasets
from jaxlasso.api.causal import bayesian_oal, ipw, oal
from jaxlasso.results.effect import Effect

__version__ = "0.1.0"
__all__ = ["Effect", "bayesian_oal", "datasets", "ipw", "oal"]
