"""The causal functions: `bayesian_oal`, `oal` and `ipw`."""
