"""The Bayesian lasso."""
