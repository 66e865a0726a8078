"""Frozen records of NumPy and pandas values, and the tables made from them."""
