"""Putting a method's findings back in the user's names and units."""

import numpy as np
import pandas as pd

from jaxlasso.api.running import failure_warnings
from jaxlasso.data.basis import Floats
from jaxlasso.data.design import Design
from jaxlasso.data.overlap import check_propensities
from jaxlasso.methods.draws import Fit
from jaxlasso.results.balance import balance_table
from jaxlasso.results.effect import Effect
from jaxlasso.results.posterior import mixing_warnings, posterior_table


def label(title: str, estimator: str, design: Design, fit: Fit) -> Effect:
    """Build the result; raise ValueError if half the replicates failed."""
    succeeded = np.isfinite(fit.replicates.estimates)
    failures = failure_warnings(succeeded, "an arm")
    draws = fit.replicates.estimates[succeeded]
    estimate = draws.mean() if fit.estimate is None else fit.estimate
    std_error = draws.std(ddof=1) if fit.std_error is None else fit.std_error

    fitted = list(design.basis.terms)
    terms = [block.name for block in design.blocks if block.name in design.basis.terms]
    kept = pd.Series(np.asarray(fit.kept[1:]), fitted, bool)
    selected = [term for term in terms if kept[term]]
    inclusion = pd.Series(fit.replicates.details[succeeded, 1:].mean(axis=0), fitted)

    to_data_units = design.basis.to_data_units
    in_model = to_data_units.any(axis=0)
    names = ["Intercept", *(name for block in design.blocks for name in block.model.names)]
    names, to_data_units = np.array(names)[in_model].tolist(), to_data_units[:, in_model]
    posterior = None if fit.chains is None else posterior_table(fit.chains @ to_data_units, names)
    mixing = [] if posterior is None else mixing_warnings(posterior, "Raise `sweeps`.")

    treated = design.treatment.values
    propensity = np.exp(-np.logaddexp(0, -fit.logit))
    weights = pd.Series(1 + np.exp((1 - 2 * treated) * fit.logit), design.index, name="weight")
    overlap = check_propensities(design.treatment, fit.logit, weights, _leading_term(design, fit))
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
        coef=pd.Series(np.dot(fit.coef, to_data_units), names, name="coef"),
        propensity=pd.Series(propensity, design.index, name="propensity"),
        weights=weights,
        treated=pd.Series(treated == 1, design.index, name="treated"),
        posterior=posterior,
        notes=[*design.warnings, *design.basis.notes, *overlap, *failures, *mixing],
        _balance=_balance(design, weights.to_numpy(), selected),
    )


def _leading_term(design: Design, fit: Fit) -> str:
    terms = [term for term, width in design.basis.terms.items() for _ in range(width)]
    squares = pd.Series(np.square(fit.coef[1:]), terms).groupby(level=0).sum()
    return str(squares.idxmax()) if terms else ""


def _balance(design: Design, weights: Floats, selected: list[str]) -> pd.DataFrame:
    labels = [(name, block.name) for block in design.blocks for name in block.shown.names]
    values = np.hstack([block.shown.values for block in design.blocks])
    columns = pd.DataFrame(values, columns=pd.MultiIndex.from_tuples(labels, names=[None, "term"]))
    table = balance_table(columns, design.treatment.values, weights).reset_index("term")
    table.insert(1, "selected", table["term"].isin(selected))
    return table
