"""A table of repeated measurements, checked and encoded."""
