"""A causal function's arguments, checked before any work starts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from jaxlasso.api.causal.scale_faults import NOT_LOGGED, scale_faults
from jaxlasso.api.causal.user_labels import require_wording
from jaxlasso.core import Target
from jaxlasso.data.causal.design import Design, Roles, StudyRows, build_design
from jaxlasso.data.causal.replicate_weights import ReplicateWeights
from jaxlasso.data.covariates import as_list
from jaxlasso.data.outcome import TIME, Log
from jaxlasso.data.outcome_records import AnyOutcome, as_record
from jaxlasso.data.survey import Lonely
from jaxlasso.data.survival import Survival
from jaxlasso.inputs import Data, Level, Modifiers, Names, Variable, Wording
from jaxlasso.options import MAX_DRAWS, require_choice, require_count, require_number
from jaxlasso.tuning import PLAIN_DRAWS

Estimator = Literal["aipw", "iptw"]
Estimand = Literal["ate", "att", "atc", "overlap"]
Scale = Literal["difference", "ratio", "odds_ratio", "geometric_ratio", "rmst", "hazard_ratio"]
Missing = Literal["drop", "indicator", "censor"]
DrawCount = int | Literal["auto"]
Trim = float | tuple[float, float] | None


class TargetPopulation(NamedTuple):
    """What an estimand means for the weights, and for the checks on them."""

    name: str
    target: Target
    arms: tuple[int, ...]  # those whose positivity is checked


POPULATIONS = {
    "ate": TargetPopulation("everybody", Target(), (0, 1)),
    "att": TargetPopulation("the treated", Target(treated=True), (1,)),
    "atc": TargetPopulation("the controls", Target(control=True), (0,)),
    "overlap": TargetPopulation("the overlap population", Target(True, True), ()),
}


@dataclass(frozen=True, kw_only=True)
class Estimation:
    """The arguments that say how to estimate, and hold none of the table."""

    estimand: Estimand
    scale: Scale
    trim: Trim
    flexible: bool
    estimator: Estimator
    draws: DrawCount
    seed: int
    progress: bool
    refit: bool | None = None

    @property
    def most_draws(self) -> int:
        """The number of random draws that may be made."""
        return most_draws(self.draws)

    def population(self) -> TargetPopulation:
        """Look up the estimand's population, and narrow it by ``trim``."""
        name, target, arms = POPULATIONS[self.estimand]
        if self.trim is None:
            return TargetPopulation(name, target, arms)
        low, high = self.bounds()
        with np.errstate(divide="ignore"):
            least, most = np.log([low, high]) - np.log1p([-low, -high])
        name += f" with a propensity from {low:g} to {high:g}"
        return TargetPopulation(name, target._replace(least=least, most=most), arms)

    def bounds(self) -> tuple[float, float]:
        """Return the least and greatest propensity that trimming keeps."""
        given = np.atleast_1d(np.array(0 if self.trim is None else self.trim, object))
        ends = [require_number("trim", end, zero=True, most=1) for end in given]
        low, *others = ends if len(ends) != 1 else [ends[0], 1 - ends[0]]
        if len(others) != 1 or low >= others[0]:
            raise ValueError(
                f"`trim` is {self.trim!r}. Give a propensity below 0.5, such as 0.05, or the "
                "least and the greatest to keep."
            )
        return low, others[0]


@dataclass(frozen=True, kw_only=True)
class Request(Estimation):
    """The arguments of ``bayesian_oal``, ``oal`` or ``ipw``; None for those that one lacks."""

    data: Data
    outcome: AnyOutcome
    treatment: Variable
    covariates: Names
    force: Names
    treated: Level | None
    event: Level | None
    by: Modifiers
    weights: Variable | None
    strata: Variable | None
    cluster: Variable | None
    lonely: Lonely
    replicates: ReplicateWeights | None
    missing: Missing | Sequence[Missing]
    labels: Wording
    chains: int | None = None
    warmup: int | None = None
    sweeps: int | None = None

    def __post_init__(self) -> None:
        """Refuse what no table could make right."""
        require_choice("estimator", self.estimator, *get_args(Estimator))
        require_choice("estimand", self.estimand, *get_args(Estimand))
        require_choice("scale", self.scale, *get_args(Scale))
        require_choice("lonely", self.lonely, *get_args(Lonely))
        require_choice("flexible", self.flexible, True, False)
        require_draws(self.draws)
        require_wording(self.labels)
        if self.replicates is not None:
            self._require_replicates_alone()
        if isinstance(self.outcome, Log):
            if self.scale == "odds_ratio" or self.event is not None:
                raise ValueError("`jl.Log` is for a measurement, which has no event and no odds.")
            object.__setattr__(self, "scale", "geometric_ratio")
        elif self.scale == "geometric_ratio":
            raise ValueError(NOT_LOGGED)

    def design(self, *, selects: bool) -> Design:
        """Check and encode the table, for a method that ``selects`` terms or one that does not."""
        missing = as_list(self.missing) if isinstance(self.missing, Iterable) else [self.missing]
        for choice in missing:
            require_choice("missing", choice, *get_args(Missing))
        if "censor" in missing and TIME in as_record(self.outcome)._roles():
            raise ValueError(
                '`missing="censor"` is for an outcome with no time. Give a row that was lost the '
                "time when it was last seen, and its events until then."
            )
        roles = Roles(*(getattr(self, role) for role in Roles._fields))
        terms, levels = (self.covariates, self.force), (self.treated, self.event)
        arms = self.population().arms
        design = build_design(
            self.data, roles, *terms, *levels, missing, arms, selects, self.lonely
        )
        if fault := scale_faults(design.sample, self.scale).get(self.scale):
            raise ValueError(fault)
        return design

    def estimation(self) -> Estimation:
        """Leave the table behind."""
        return Estimation(**{field.name: getattr(self, field.name) for field in fields(Estimation)})

    def settings(self, sample: StudyRows) -> dict[str, str]:
        """Write out the arguments given, without any of the table's values."""
        own = [field.name for field in fields(self) if field not in fields(Estimation)]
        given = {name: getattr(self, name) for name in own} | vars(self.estimation())
        roles = as_record(self.outcome)._roles()
        given = roles | given | roles  # they come first
        if isinstance(self.outcome, Survival):
            given |= {key: getattr(self.outcome, key) for key in ("horizon", "cause", "censoring")}
        for role in (*roles, "treatment", "weights", "strata", "cluster"):
            given[role] = "a vector" if np.ndim(given[role]) else given[role]
        given["by"] = [*dict.fromkeys(by for by, _ in sample.subgroups)] or None
        given["lonely"] = None if self.strata is None else self.lonely
        given["replicates"] = self.replicates and self.replicates.method
        return {
            name: _write(value)
            for name, value in given.items()
            if value is not None and name not in ("data", "labels", "progress")
        }

    def _require_replicates_alone(self) -> None:
        if not isinstance(self.replicates, ReplicateWeights):
            raise ValueError('`replicates` takes a record: `jl.ReplicateWeights(columns, "jk1")`.')
        if self.weights is None:
            raise ValueError("`replicates` needs the survey's own `weights` too.")
        if self.strata is not None or self.cluster is not None or self.draws != "auto":
            raise ValueError(
                "`replicates` stands for the design, and sets the draws. Leave out `strata`, "
                "`cluster` and `draws`."
            )


def most_draws(draws: DrawCount) -> int:
    """Give the number asked for, or the plain draws that "auto" stands for."""
    return PLAIN_DRAWS if draws == "auto" else draws


def require_draws(draws: Any) -> None:
    """Insist on a count, or "auto"."""
    if isinstance(draws, str):
        require_choice("draws", draws, "auto")
    else:
        require_count("draws", draws, 2, MAX_DRAWS)


def _write(value: Any) -> str:
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    return ", ".join(map(str, value)) if is_list else str(value)
