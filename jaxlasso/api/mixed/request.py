"""The arguments of ``mixed_lasso``, checked before any work starts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from jaxlasso.api.running import request_draws
from jaxlasso.data.covariates import as_list
from jaxlasso.data.mixed.design import Longitudinal, build_longitudinal
from jaxlasso.inputs import Data, Names, Variable
from jaxlasso.methods.dictionaries import Dictionary
from jaxlasso.methods.draws import Draws
from jaxlasso.methods.mixed.model import Model
from jaxlasso.methods.mixed.nonlinear import Algorithm
from jaxlasso.methods.mixed.selection import UNIVERSAL_THRESHOLD, PenaltyChoice
from jaxlasso.options import require_choice, require_count, require_number

MAX_RANDOM = 10
MAX_RESAMPLES = 10_000


@dataclass(frozen=True, kw_only=True)
class MixedRequest:
    """The arguments of ``mixed_lasso``."""

    data: Data
    outcome: Variable
    group: Variable
    time: Variable | None
    period: float | None
    random: Names
    covariance: Literal["full", "diagonal"]
    fixed: Mapping[str, Names] | None
    dictionary: Dictionary | None
    model: Model | None
    covariates: Names
    force: Names
    threshold: float | None
    penalty: float | None
    refit: bool | None
    standardize: bool
    algorithm: Algorithm
    iterations: int
    draws: int
    seed: int
    progress: bool

    def __post_init__(self) -> None:
        """Refuse what no table could make right."""
        require_choice("covariance", self.covariance, "full", "diagonal")
        require_choice("refit", self.refit, None, True, False)
        require_choice("standardize", self.standardize, True, False)
        require_choice("algorithm", self.algorithm, *get_args(Algorithm))
        require_count("iterations", self.iterations, 30, 10_000)
        require_count("draws", self.draws, 0 if self.draws == 0 else 2, MAX_RESAMPLES)
        for name in ("period", "threshold", "penalty"):
            if (value := getattr(self, name)) is not None:
                require_number(name, value, zero=name == "penalty")
        for name, kind in {"model": Model, "dictionary": Dictionary, "fixed": Mapping}.items():
            if not isinstance(getattr(self, name), kind | None):
                raise ValueError(f"`{name}` must be a {kind.__name__}. See `help(jl.mixed_lasso)`.")
        if self.penalty is not None:
            self.refuse("`penalty` takes its place", "threshold")
        if self.linear:
            self.refuse("it needs `time` or a `model`", "period", "dictionary", "fixed")
            require_choice("algorithm", self.algorithm, "auto", "alternate")
        else:
            reason = (
                "it is for a linear model, without `time` or `model`. Beside those, use `fixed`"
            )
            self.refuse(reason, "covariates", "force")

    @property
    def linear(self) -> bool:
        """Whether this is a linear mixed model."""
        return self.time is None and self.model is None

    def refuse(self, reason: str, *names: str) -> None:
        """Refuse arguments that would be ignored."""
        for name in names:
            if getattr(self, name) is not None:
                raise ValueError(f"`{name}` does not apply: {reason}.")

    def random_among(self, known: Collection[str], default: Collection[str]) -> list[str]:
        """List the random parameters, in the model's order."""
        asked = default if self.random is None else [*map(str, as_list(self.random))]
        if unknown := [name for name in [*asked, *(self.fixed or ())] if name not in known]:
            raise ValueError(
                f"There is no parameter {unknown[0]!r} for `random` or `fixed`. This model's "
                f"{'first ones ' if len(known) > 10 else ''}are {[*known][:10]}."
            )
        if not 1 <= len(asked) <= MAX_RANDOM:
            raise ValueError(f"`random` must name 1 to {MAX_RANDOM} parameters.")
        return [name for name in known if name in asked]

    def penalty_choice(self, outcome_unit: float = 1.0) -> PenaltyChoice:
        """Fill in the defaults, for an outcome that was divided by its unit."""
        refit = self.penalty is None if self.refit is None else self.refit
        threshold = self.threshold or (UNIVERSAL_THRESHOLD if refit else 1 / 3)
        penalty = np.nan if self.penalty is None else self.penalty * outcome_unit
        return PenaltyChoice(np.float64(threshold), np.float64(penalty), np.bool_(refit))

    def longitudinal(self, inputs: Collection[str]) -> Longitudinal:
        """Check and encode the table, for a nonlinear model that also reads these columns."""
        roles = {"outcome": self.outcome, "group": self.group}
        roles |= {} if self.time is None else {"time": self.time}
        return build_longitudinal(self.data, roles, inputs, self.fixed or {})

    def resamples(self) -> Draws:
        """Give the key, and the size of the bootstrap."""
        return request_draws(self.draws, self.seed, self.progress)
