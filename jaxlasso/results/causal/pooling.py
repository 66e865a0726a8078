"""Rubin's rules."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from jaxlasso.results.causal.curves import Curves
from jaxlasso.results.causal.effect import Effect
from jaxlasso.results.causal.scales import Comparisons, OnScale, Scales
from jaxlasso.results.deferred import Deferred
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

    unselected = [fit._unselected for fit in fits if fit._unselected is not None]
    first = replace(first, _scales=_pool_scales([fit._scales for fit in fits]))
    within = np.mean([fit.std_error**2 for fit in fits])
    share = 1 - within / first.std_error**2
    note = (
        f"Pooled over {len(fits)} imputed tables, whose differences make {abs(share):.0%} of the "
        "variance. Balance and selection are averages; overlap and weights are the first table's."
    )
    inclusion = _mean_with_zeros([fit.inclusion for fit in fits])
    indexed = {term for fit in fits for term in fit.indexed}
    balance = [
        [fit._balance[k].set_index("term", append=True) for fit in fits]
        for k in range(len(first._balance))
    ]
    return replace(
        first,
        inclusion=inclusion,
        indexed=[term for term in inclusion.index if term in indexed],
        index_share=float(np.mean([fit.index_share for fit in fits])),
        coef=_mean_with_zeros([fit.coef for fit in fits]),
        counts=pd.concat([fit.counts for fit in fits], axis=1).sum(axis=1).astype(int) // len(fits),
        posterior=None,
        wamd=None if first.wamd is None else mean("wamd"),
        _procedure=first._procedure._replace(imputations=len(fits)),
        _crude=_pool_scales([fit._crude for fit in fits]),
        _unselected=Deferred(partial(_pool_deferred, unselected)) if unselected else None,
        _curves=_pool_curves([fit._curves for fit in fits if fit._curves is not None]),
        _cells=_rounded(mean("_cells")),
        _warnings=_distinct(fit._warnings for fit in fits),
        _remarks=[note, *_distinct(fit._remarks for fit in fits)],
        _terms=mean("_terms"),
        _balance=[_mean(tables).reset_index("term") for tables in balance],
        _baseline=mean("_baseline"),
    )


def _require_alike(fits: list[Effect]) -> None:
    if len(fits) < 2 or not all(isinstance(fit, Effect) for fit in fits):
        raise ValueError("`pool` needs the effects of two or more imputed tables, in a list.")
    if any(fit._procedure.imputations for fit in fits):
        raise ValueError("An effect is pooled already. Pool all the tables' own effects at once.")
    first = fits[0]
    for fit in fits[1:]:
        alike = {name: getattr(fit, name) == getattr(first, name) for name in SAME} | {
            "number of rows": fit.n == first.n,
            "follow-up": fit._period == first._period,
            "survey design": fit.survey == first.survey,
            "weights": fit.settings.get("weights") == first.settings.get("weights"),
            "`flexible`": fit.settings["flexible"] == first.settings["flexible"],
            "subgroups": fit._subgroups == first._subgroups,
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


def _mean_with_zeros(columns: list[pd.Series]) -> pd.Series:
    """Average over all the tables, where one whose search did not find a term counts as 0."""
    table = pd.concat(columns, axis=1, sort=False)
    return table.fillna(0).mean(axis=1).rename(str(columns[0].name))


def _rounded(cells: pd.DataFrame) -> pd.DataFrame:
    """Make the mean counts whole, but not the sums of time."""
    counts = cells.filter(regex="(?<!_time)$")
    return cells.assign(**counts.round().astype(int))


def _pool_curves(parts: list[Curves]) -> Curves | None:
    if not parts:
        return None
    at_risk = np.mean([part.at_risk for part in parts], axis=0).round().astype(int)
    return Curves(parts[0].times, _rubin(tuple(part.risks for part in parts)), at_risk)


def _distinct(lists: Iterable[list[str]]) -> list[str]:
    return [*dict.fromkeys(text for texts in lists for text in texts)]


def _pool_deferred(parts: list[Deferred[Scales | str]]) -> Scales | str:
    found = [part.get() for part in parts]
    faults = [own for own in found if isinstance(own, str)]
    return faults[0] if faults else _pool_scales([own for own in found if isinstance(own, dict)])


def _pool_scales(parts: list[Scales]) -> Scales:
    return {scale: _pool_scale([part[scale] for part in parts]) for scale in parts[0]}


def _pool_scale(parts: list[OnScale | str]) -> OnScale | str:
    if faults := [part for part in parts if isinstance(part, str)]:
        return faults[0]
    estimates, failed, warnings = zip(*parts, strict=True)
    pooled = Comparisons(*map(_rubin, zip(*estimates, strict=True)))
    return OnScale(pooled, sum(failed), _distinct(warnings))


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
