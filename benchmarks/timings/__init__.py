"""Timings of our calls, beside the peers'."""
