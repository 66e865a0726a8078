"""A fitted regression, with its plots."""
