"""The search for curves, interactions and categories."""
