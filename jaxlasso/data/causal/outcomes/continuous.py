"""A measurement."""

from jaxlasso.data.causal.outcomes.kind import Kind

KIND = Kind(
    responses=lambda outcome, treated, weights: [outcome.values],
    check_arm=lambda outcome, rows, arm: [],
    tallies=lambda outcome: {},
)
