"""Every method on one study, side by side."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from jaxlasso.api.causal.flexible import expand
from jaxlasso.api.causal.functions import bayesian_oal, ipw, oal
from jaxlasso.api.causal.request import DrawCount, Estimator, most_draws
from jaxlasso.api.regression.bayesian_lasso import bayesian_lasso
from jaxlasso.api.regression.lasso import lasso
from jaxlasso.api.running import warn
from jaxlasso.data.causal.design import Design, Roles, build_design
from jaxlasso.data.covariates import as_list, unused
from jaxlasso.data.outcome import Log
from jaxlasso.data.outcome_records import Record
from jaxlasso.inputs import Data, Level, Names, Variable, Wording
from jaxlasso.results.comparison import Comparison, Result, side_by_side


class _Regression(NamedTuple):
    """The regressions' arguments, their treatment column, and each added column's term."""

    arguments: dict[str, Any]
    treatment: str
    added: dict[str, str]


def compare(
    data: Data,
    outcome: Variable | Log,
    *,
    treatment: Variable,
    covariates: Names = None,
    force: Names = None,
    treated: Level | None = None,
    event: Level | None = None,
    labels: Wording = None,
    flexible: bool = True,
    estimator: Estimator = "aipw",
    draws: DrawCount = "auto",
    seed: int = 0,
    progress: bool = True,
) -> Comparison:
    """Estimate a treatment's effect by the thesis's six lasso methods, by ``ipw``, and crudely.

    ``ipw``, ``oal`` and ``bayesian_oal`` estimate the average effect. The four regressions give the
    treatment's coefficient in a linear model of the outcome, where it is never penalised: an effect
    conditional on the covariates. All use the same rows, and their own defaults. What ``flexible``
    finds is given to the regressions too, as more columns.

    The parameters are those of :func:`bayesian_oal` by the same names. ``draws`` also sets the
    bootstrap that gives the lasso and the adaptive lasso their standard errors: ``"auto"`` makes
    2,000 there.

    References
    ----------
    Tables 4.2 and 4.3 of Gaye's thesis.
    """
    if isinstance(outcome, Log):
        raise ValueError("`compare` shows differences. In place of `jl.Log`, pass the logarithms.")
    if isinstance(outcome, Record):
        raise ValueError(
            "`compare` needs a continuous or binary outcome. Use `jl.Effects` instead."
        )
    if covariates is not None and not isinstance(covariates, str):
        covariates = as_list(covariates)  # it is read several times, and may be an iterator
    design = build_design(data, Roles(outcome, treatment), covariates, force, treated, event)
    if set(design.basis.terms) <= set(design.forced):
        raise ValueError("`force` names every term, which leaves the methods nothing to select.")
    resampling: dict[str, Any] = {"draws": draws, "seed": seed, "progress": progress}
    causal: dict[str, Any] = {"treatment": treatment, "covariates": covariates, "treated": treated}
    causal |= {"data": data, "outcome": outcome, "force": design.forced, "estimator": estimator}
    causal |= {"flexible": flexible, "event": event, "labels": labels}
    plain: dict[str, Any] = resampling | {"draws": most_draws(draws)}
    expanded = expand(design, target_arms=(0, 1)) if flexible else design
    linear, coded_treatment, added = _regression_arguments(design, expanded, covariates)
    methods: dict[str, Callable[[], Result]] = {
        "Weighting on all covariates": partial(ipw, **causal, **resampling),
        "Outcome-adaptive lasso": partial(oal, **causal, **resampling),
        "Bayesian outcome-adaptive lasso": partial(bayesian_oal, **causal, **resampling),
        "Lasso": partial(lasso, **linear, **plain),
        "Adaptive lasso": partial(lasso, adaptive=True, **linear, **plain),
        "Bayesian lasso": partial(bayesian_lasso, seed=seed, **linear),
        "Bayesian adaptive lasso": partial(bayesian_lasso, adaptive=True, seed=seed, **linear),
    }
    fits, seconds, raised = {}, {}, dict[str, str]()
    for method, run in methods.items():
        with warnings.catch_warnings(record=True, action="always") as caught:
            started = time.perf_counter()
            fits[method] = run()
            seconds[method] = time.perf_counter() - started
        for message in (str(warning.message) for warning in caught):
            raised.setdefault(
                message, message if message in expanded.warnings else f"{method}: {message}"
            )
    warn(raised.values())
    notes = [*raised.values(), *expanded.notes, *expanded.basis.notes]
    return side_by_side(fits, seconds, coded_treatment, added, notes)


def _regression_arguments(plain: Design, expanded: Design, covariates: Names) -> _Regression:
    """Put the treatment, coded 0 and 1, before the covariates, and the search's columns after."""
    sample, table = plain.sample, plain.variables
    treatment = unused(sample.treatment_name.replace("`", "'"), [*table])
    outcome = unused(sample.outcome.name, [treatment, *table])
    columns = {treatment: sample.treatment.values, outcome: sample.outcome.raw}
    widths = {block.name: len(block.model.names) for block in plain.blocks}
    added = {}
    for block in expanded.blocks:
        for place in range(widths.get(block.name, 0), len(block.model.names)):
            name = unused(block.model.names[place].replace("`", "'"), [*table, *columns, *widths])
            columns[name], added[name] = block.model.values[:, place], block.name
    # The causal functions have already questioned these values.
    terms: Names = [treatment, *(f"I({name})" for name in [*table, *added])]
    if isinstance(covariates, str) and covariates not in table:
        formula = covariates.strip().removeprefix("~")
        terms = " + ".join([f"`{treatment}`", formula, *(f"`{name}`" for name in added)])
    force = [treatment, *plain.forced, *(name for name in added if added[name] in plain.forced)]
    arguments = {"data": table.assign(**columns), "outcome": f"I({outcome})"}
    return _Regression(arguments | {"covariates": terms, "force": force}, treatment, added)
