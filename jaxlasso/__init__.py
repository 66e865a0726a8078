"""Confounder selection by the outcome-adaptive lasso, and the rest of the lasso family, on JAX."""

from jaxlasso import datasets, dictionaries
from jaxlasso.api.causal.functions import bayesian_oal, ipw, oal
from jaxlasso.data.causal.replicate_weights import ReplicateWeights
from jaxlasso.data.outcome import Log
from jaxlasso.data.rates import Rate
from jaxlasso.data.survival import Survival
from jaxlasso.results.causal.effect import Effect
from jaxlasso.results.causal.effects import Effects
from jaxlasso.results.causal.pooling import pool
lazy from jaxlasso.api.compare import compare
lazy from jaxlasso.api.mixed.function import mixed_lasso
lazy from jaxlasso.api.regression.bayesian_lasso import bayesian_lasso
lazy from jaxlasso.api.regression.lasso import lasso
lazy from jaxlasso.methods.mixed.model import Model
lazy from jaxlasso.results.comparison import Comparison
lazy from jaxlasso.results.mixed.result import Mixed
lazy from jaxlasso.results.regression.bayesian_lasso import Posterior
lazy from jaxlasso.results.regression.lasso import Lasso

__version__ = "0.6.0"
__all__ = [
    "Comparison",
    "Effect",
    "Effects",
    "Lasso",
    "Log",
    "Mixed",
    "Model",
    "Posterior",
    "Rate",
    "ReplicateWeights",
    "Survival",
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
