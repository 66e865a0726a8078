"""Each kind of outcome's estimator, under the name of its model's family."""

from collections.abc import Callable

from jaxlasso.methods.causal.outcomes.kind import OutcomeKind
from jaxlasso.methods.causal.outcomes.means import Means
from jaxlasso.methods.causal.outcomes.rates import Rates
from jaxlasso.methods.causal.outcomes.survival import Risks
from jaxlasso.outcomes import Outcome

# (outcome, the length of the padded arrays) -> its estimator
ESTIMATORS: dict[str, Callable[[Outcome, int], OutcomeKind]] = {
    "gaussian": Means.build,
    "binomial": Means.build,
    "poisson": Rates.build,
    "cox": Risks.build,
}
