"""Each kind of outcome, under the name of its model's family."""

from jaxlasso.data.causal.outcomes import binary, continuous, rates, survival

KINDS = {
    "gaussian": continuous.KIND,
    "binomial": binary.KIND,
    "poisson": rates.KIND,
    "cox": survival.KIND,
}
