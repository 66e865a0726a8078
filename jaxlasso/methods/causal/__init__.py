"""Estimators of a treatment's effect."""
