"""The regression functions: `lasso` and `bayesian_lasso`."""
