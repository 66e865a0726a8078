"""Find the one rhythm that simulated subjects share, each at its own level, size and hour."""

import jaxlasso as jl

table, true_curve, true_effects = jl.datasets.rhythms()
mix = jl.mixed_lasso(table, "y", time="time", group="id", period=1.0)
print(mix)
print("\nCorrelation of each subject's estimated and true parameters")
print(mix.effects.corrwith(true_effects).round(2).to_string())
