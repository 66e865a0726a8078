"""A fitted mixed model, with its plots."""
