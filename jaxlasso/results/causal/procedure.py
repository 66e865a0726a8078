"""What a causal call did, beyond what it found."""

from typing import NamedTuple

TITLES = {
    "bayesian_oal": "Bayesian outcome-adaptive lasso",
    "oal": "Outcome-adaptive lasso",
    "ipw": "Weighting on all covariates",
}


class Procedure(NamedTuple):
    """The steps that a methods section must state."""

    function: str  # the public one
    outcome_model: str  # its family
    flexible: bool
    refit: bool
    screened: bool
    controlled: bool  # whether the draws had control variates
    capped: bool  # whether any weight was
    weighted: bool  # by sampling weights
    clustered: bool  # whether the draws were of clusters within strata
    lonely: str | None  # the rule for strata of one cluster, if there were any
    replicates: str | None  # the kind of published weights
    marks_missing: bool  # whether missingness was a covariate
    imputations: int = 0

    @property
    def title(self) -> str:
        """The method's name."""
        fixed = "" if self.refit else " with fixed weights"
        pooled = f" on {self.imputations} imputed tables" if self.imputations else ""
        return TITLES[self.function] + fixed + pooled
