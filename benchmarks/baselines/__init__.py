"""What we are compared with: R scripts, and textbook estimators."""
