"""The mixed-model function, `mixed_lasso`."""
