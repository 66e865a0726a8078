"""An effect, with its tables, plots and report."""
