"""Penalised regressions."""
