"""A table with a treatment and an outcome, checked and encoded."""
