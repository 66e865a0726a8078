"""Confounder selection by the outcome-adaptive lasso, and the rest of the lasso family, on JAX."""

from jaxlasso import datasets, dictionaries
from jaxlasso.api.bayesian_lasso import bayesian_lasso
from jaxlasso.api.causal import bayesian_oal, ipw, oal
from jaxlasso.api.compare import compare
from jaxlasso.api.lasso import lasso
from jaxlasso.api.mixed_lasso import mixed_lasso
from jaxlasso.data.outcome import Log
from jaxlasso.methods.mixed.model import Model
from jaxlasso.results.bayesian_lasso import Posterior
from jaxlasso.results.comparison import Comparison
from jaxlasso.results.effect import Effect
from jaxlasso.results.lasso import Lasso
from jaxlasso.results.mixed import Mixed
from jaxlasso.results.pooling import pool

__version__ = "0.6.0"
__all__ = [
    "Comparison",
    "Effect",
    "Lasso",
    "Log",
    "Mixed",
    "Model",
    "Posterior",
    "bayesian_lasso",
    "bayesian_oal",
    "compare",
    "datasets",
    "dictionaries",
    "ipw",
    "lasso",
    "mixed_lasso",
    "oal",
    "pool",
]
