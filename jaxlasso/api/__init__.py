"""The public functions: data to methods to results, with precision, seeds and warnings."""
