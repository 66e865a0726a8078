"""The lasso, the elastic net and the adaptive lasso."""
