"""A table for a regression, checked and encoded."""
