"""Rubin's rules."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxlasso.results.causal.effect import Effect
from jaxlasso.results.causal.scales import Comparisons
from jaxlasso.results.estimates import Estimates

SAME = ["method", "estimator", "population", "scale", "outcome", "event", "treatment", "arms"]


def pool(effects: Iterable[Effect]) -> Effect:
    """Combine one analysis of several imputed tables, by Rubin's rules.

    Each estimate is the mean of the tables', on the log scale for a ratio. Its variance is their
    mean variance plus ``1 + 1 / m`` times the variance between the m tables, and its interval has
    Barnard and Rubin's degrees of freedom. Balance and selection are averages over the tables.
    What is given per row, and so the overlap, is the first table's.

    Parameters
    ----------
    effects
        Two or more results of one call, on tables with the same rows.

    Examples
    --------
    >>> import jaxlasso as jl
    >>> table, covariates, _ = jl.datasets.scenario(1)
    >>> imputed = [table.assign(x3=table.x3.mask(table.index < 50, guess)) for guess in (-1, 0, 1)]
    >>> fits = [jl.oal(filled, "y", treatment="a", covariates=covariates) for filled in imputed]
    >>> jl.pool(fits).method
    'Outcome-adaptive lasso on 3 imputed tables'
    """
    fits: list[Effect] = [effects] if isinstance(effects, Effect) else list(effects)
    _require_alike(fits)
    first = fits[0]

    def mean(name: str) -> Any:
        return _mean([getattr(fit, name) for fit in fits])

    estimates = Comparisons(*map(_rubin, zip(*(fit._estimates for fit in fits), strict=True)))
    within = np.mean([fit.std_error**2 for fit in fits])
    share = 1 - within / estimates.effect.std_error[0] ** 2
    note = (
        f"Pooled over {len(fits)} imputed tables, whose differences make {abs(share):.0%} of the "
        "variance. Balance and selection are averages; overlap and weights are the first table's."
    )
    inclusion = mean("inclusion")
    votes = pd.Series([term for fit in fits for term in fit.selected]).value_counts()
    indexed = {term for fit in fits for term in fit.indexed}
    balance = [
        [fit._balance[k].set_index("term", append=True) for fit in fits]
        for k in range(len(first._balance))
    ]
    return replace(
        first,
        method=f"{first.method} on {len(fits)} imputed tables",
        failed=sum(fit.failed for fit in fits),
        selected=[term for term in inclusion.index if 2 * votes.get(term, 0) >= len(fits)],
        inclusion=inclusion,
        indexed=[term for term in inclusion.index if term in indexed],
        index_share=float(np.mean([fit.index_share for fit in fits])),
        coef=mean("coef"),
        counts=pd.concat([fit.counts for fit in fits], axis=1).sum(axis=1).astype(int) // len(fits),
        subgroup_sizes=mean("subgroup_sizes").round().astype(int),
        posterior=None,
        wamd=None if first.wamd is None else mean("wamd"),
        notes=[note, *dict.fromkeys(note for fit in fits for note in fit.notes)],
        _estimates=estimates,
        _terms=mean("_terms"),
        _balance=[_mean(tables).reset_index("term") for tables in balance],
        _baseline=mean("_baseline"),
    )


def _require_alike(fits: list[Effect]) -> None:
    if len(fits) < 2 or not all(isinstance(fit, Effect) for fit in fits):
        raise ValueError("`pool` needs the effects of two or more imputed tables, in a list.")
    first = fits[0]
    for fit in fits[1:]:
        alike = {name: getattr(fit, name) == getattr(first, name) for name in SAME} | {
            "number of rows": fit.n == first.n,
            "survey design": fit.survey == first.survey,
            "weights": fit.settings.get("weights") == first.settings.get("weights"),
            "`flexible`": fit.settings["flexible"] == first.settings["flexible"],
            "subgroups": fit.subgroup_sizes.index.identical(first.subgroup_sizes.index),
            "covariates": fit._given_terms == first._given_terms,
        }
        if unlike := [name for name, same in alike.items() if not same]:
            raise ValueError(
                f"The effects differ in their {unlike[0]}. Make the same call on each table."
            )


def _mean(tables: list[Any]) -> Any:
    """Average each row over the tables that have it."""
    levels = list(range(tables[0].index.nlevels))
    return pd.concat(tables).groupby(level=levels if len(levels) > 1 else 0, sort=False).mean()


def _rubin(parts: tuple[Estimates, ...]) -> Estimates:
    count, centres = len(parts), np.array([part.centre for part in parts])
    within = np.mean([part.std_error**2 for part in parts], axis=0)
    between = (1 + 1 / count) * centres.var(axis=0, ddof=1)
    share = between / np.maximum(within + between, np.finfo(float).tiny)
    complete = np.mean([part.degrees for part in parts], axis=0)
    with np.errstate(divide="ignore"):
        observed = complete * (1 - 2 / (complete + 3)) * (1 - share)
        degrees = 1 / (share**2 / (count - 1) + 1 / observed)
    laws = [part.moments for part in parts]
    return parts[0]._replace(
        centre=centres.mean(axis=0),
        std_error=np.sqrt(within + between),
        draws=np.concatenate([part.draws for part in parts]),
        degrees=degrees,
        quantiles=False,
        moments=laws[0]._replace(
            errors=np.linalg.norm([law.errors for law in laws], axis=0) / count
        ),
    )
