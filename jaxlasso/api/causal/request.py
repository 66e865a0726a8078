"""A causal function's arguments, checked before any work starts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import product
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from jaxlasso.core import Target
from jaxlasso.data.causal.design import Design, Roles, StudyRows, build_design
from jaxlasso.data.covariates import as_list
from jaxlasso.data.outcome import Log
from jaxlasso.inputs import Data, Level, Names, Variable
from jaxlasso.options import MAX_DRAWS, require_choice, require_count, require_number
from jaxlasso.tuning import PLAIN_DRAWS

Estimator = Literal["aipw", "iptw"]
Estimand = Literal["ate", "att", "atc", "overlap"]
Scale = Literal["difference", "ratio", "odds_ratio", "geometric_ratio"]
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
class Request:
    """The arguments of ``bayesian_oal``, ``oal`` or ``ipw``; None for those that one lacks."""

    data: Data
    outcome: Variable | Log
    treatment: Variable
    covariates: Names
    force: Names
    treated: Level | None
    event: Level | None
    estimand: Estimand
    scale: Scale
    by: Variable | None
    weights: Variable | None
    strata: Variable | None
    cluster: Variable | None
    missing: Missing | Sequence[Missing]
    trim: Trim
    flexible: bool
    estimator: Estimator
    draws: DrawCount
    seed: int
    progress: bool
    refit: bool | None = None
    chains: int | None = None
    warmup: int | None = None
    sweeps: int | None = None

    def __post_init__(self) -> None:
        """Refuse what no table could make right."""
        require_choice("estimator", self.estimator, *get_args(Estimator))
        require_choice("estimand", self.estimand, *get_args(Estimand))
        require_choice("scale", self.scale, *get_args(Scale))
        require_choice("flexible", self.flexible, True, False)
        require_draws(self.draws)
        if isinstance(self.outcome, Log):
            if self.scale == "odds_ratio" or self.event is not None:
                raise ValueError("`jl.Log` is for a measurement, which has no event and no odds.")
            object.__setattr__(self, "scale", "geometric_ratio")
        elif self.scale == "geometric_ratio":
            raise ValueError(
                'In place of `scale="geometric_ratio"`, wrap the raw measurement, as in '
                '`jl.oal(table, jl.Log("sbp"), ...)`. For a column that holds logarithms, pass '
                '`jl.Log(np.exp(table["log_sbp"]))`.'
            )

    @property
    def most_draws(self) -> int:
        """The number of draws that may be made."""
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

    def design(self, *, selects: bool) -> Design:
        """Check and encode the table, for a method that ``selects`` terms or one that does not."""
        missing = as_list(self.missing) if isinstance(self.missing, Iterable) else [self.missing]
        for choice in missing:
            require_choice("missing", choice, *get_args(Missing))
        roles = Roles(*(getattr(self, role) for role in Roles._fields))
        arms = self.population().arms
        levels = self.treated, self.event
        design = build_design(
            self.data, roles, self.covariates, self.force, *levels, missing, arms, selects
        )
        self._require_scale_fits(design.sample)
        return design

    def settings(self) -> dict[str, str]:
        """Write out the arguments given, without any of the table's values."""
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        if isinstance(self.outcome, Log):
            given["outcome"] = self.outcome.outcome
        return {
            name: "a vector" if name in Roles._fields and np.ndim(value) else _write(value)
            for name, value in given.items()
            if value is not None and name not in ("data", "progress")
        }

    def _require_scale_fits(self, sample: StudyRows) -> None:
        outcome = sample.outcome
        binary, least = outcome.event is not None, np.nanmin(outcome.raw)
        fault = None
        if self.scale == "odds_ratio" and not binary:
            fault = "takes more than two values"
        elif self.scale == "odds_ratio" and outcome.origin != 0:
            fault = "holds amounts"
        elif self.scale == "ratio" and least < -1e-9 * outcome.unit:
            fault = f"goes below zero, to {least:.4g}"
        elif self.scale == "ratio" and not all(
            (outcome.raw[rows & (sample.treatment.values == arm)] > 1e-9 * outcome.unit).any()
            for rows, arm in product(sample.groups, (0, 1))
        ):
            fault = "is always zero in one arm" + (f" of some `{sample.by}`" if sample.by else "")
        if fault:
            raise ValueError(f'`{outcome.name}` {fault}, so `scale="{self.scale}"` does not apply.')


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
