"""The trip that every causal function makes: design, method, result."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
import pandas as pd
import scipy.linalg  # noqa: F401 - loads the LAPACK that JAX calls, so that it can be limited
from jax import Array
from threadpoolctl import threadpool_limits

from jaxlasso.api.options import MAX_DRAWS, require_choice, require_count
from jaxlasso.core.resampling import Progress
from jaxlasso.data.design import Design
from jaxlasso.methods.study import Fit, Study
from jaxlasso.results.balance import balance_table
from jaxlasso.results.effect import Effect
from jaxlasso.results.posterior import mixing_warnings, posterior_table

Method = Callable[[Study, Array, int, Progress | None], Fit]


def analyse(
    title: str,
    method: Method,
    design: Design,
    estimator: str,
    draws: int,
    seed: int,
    progress: bool,
) -> Effect:
    """Run a method on a design in float64, label what it finds, and give its warnings."""
    require_choice("estimator", estimator, "aipw", "iptw")
    require_count("draws", draws, 2, MAX_DRAWS)
    require_count("seed", seed, 0, 2**63 - 1)
    # The engine keeps every core busy; LAPACK's own threads made wide designs four times slower.
    with jax.enable_x64(True), threadpool_limits(1, user_api="blas"):
        study = Study.build(
            design.basis.matrix,
            design.treatment.values,
            design.outcome,
            sizes=[1, *design.basis.terms.values()],
            free=[True, *(term in design.forced for term in design.basis.terms)],
            binary=design.event is not None,
            augmented=estimator == "aipw",
        )
        # Philox compiles and runs faster than JAX's default generator.
        words = np.random.SeedSequence(seed).generate_state(2)
        key = jax.random.wrap_key_data(words, impl="philox4x32")
        fit = method(study, key, int(draws), _progress_bar if progress else None)
    effect = _label(title, estimator, design, fit)
    for note in effect.notes:
        if note not in design.basis.notes:
            warnings.warn(note, stacklevel=3)
    return effect


def _progress_bar(chunks: Iterable[Any], total: int) -> Iterable[Any]:
    from tqdm import tqdm  # noqa: PLC0415 - only when asked for

    layout = "Resampling {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    return tqdm(chunks, total=total, delay=3, leave=False, bar_format=layout)


def _label(title: str, estimator: str, design: Design, fit: Fit) -> Effect:
    succeeded = np.isfinite(fit.replicates.estimates)
    failures = _failure_warnings(int((~succeeded).sum()), len(succeeded))
    draws = fit.replicates.estimates[succeeded]
    estimate = draws.mean() if fit.estimate is None else fit.estimate
    std_error = draws.std(ddof=1) if fit.std_error is None else fit.std_error

    fitted = list(design.basis.terms)
    terms = [block.name for block in design.blocks if block.name in design.basis.terms]
    kept = pd.Series(fit.kept[1:], fitted, bool)
    selected = [term for term in terms if kept[term]]
    inclusion = pd.Series(fit.replicates.details[succeeded, 1:].mean(axis=0), fitted)

    to_data_units = design.basis.to_data_units
    in_model = to_data_units.any(axis=0)
    names = ["Intercept", *(name for block in design.blocks for name in block.model.names)]
    names, to_data_units = np.array(names)[in_model].tolist(), to_data_units[:, in_model]
    posterior = None if fit.chains is None else posterior_table(fit.chains @ to_data_units, names)
    mixing = [] if posterior is None else mixing_warnings(posterior)

    treated = design.treatment.values
    propensity = np.exp(-np.logaddexp(0, -fit.logit))
    weights = 1 + np.exp((1 - 2 * treated) * fit.logit)
    return Effect(
        method=title,
        estimator=estimator,
        outcome=design.outcome_name,
        event=design.event,
        treatment=design.treatment_name,
        arms=design.treatment.labels,
        estimate=float(estimate * design.outcome_unit),
        std_error=float(std_error * design.outcome_unit),
        draws=draws * design.outcome_unit,
        failed=len(succeeded) - len(draws),
        normal_interval=fit.std_error is not None,
        selected=selected,
        forced=[term for term in terms if term in design.forced],
        inclusion=inclusion[terms].rename("inclusion"),
        coef=pd.Series(fit.coef @ to_data_units, names, name="coef"),
        propensity=pd.Series(propensity, design.index, name="propensity"),
        weights=pd.Series(weights, design.index, name="weight"),
        treated=pd.Series(treated == 1, design.index, name="treated"),
        posterior=posterior,
        notes=[*design.warnings, *design.basis.notes, *failures, *mixing],
        _balance=_balance(design, weights, selected),
    )


def _balance(design: Design, weights: Any, selected: list[str]) -> pd.DataFrame:
    labels = [(name, block.name) for block in design.blocks for name in block.shown.names]
    values = np.hstack([block.shown.values for block in design.blocks])
    columns = pd.DataFrame(values, columns=pd.MultiIndex.from_tuples(labels, names=[None, "term"]))
    table = balance_table(columns, design.treatment.values, weights).reset_index("term")
    table.insert(1, "selected", table["term"].isin(selected))
    return table


def _failure_warnings(failed: int, total: int) -> list[str]:
    message = (
        f"{failed} of {total} replicates failed: they lost an arm, or did not converge. "
        "Merge rare levels, or use fewer covariates."
    )
    if failed >= total / 2:
        raise ValueError(message)
    return [f"{message} The results use the other {total - failed}."] if failed else []
