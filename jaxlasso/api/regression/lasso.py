"""The lasso, the elastic net and the adaptive lasso."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from jaxlasso.api.regression.lasso_labelling import label
from jaxlasso.api.regression.shared import FamilyName, as_sample, check_model
from jaxlasso.api.regression.splits import is_pairs, read_splits
from jaxlasso.api.running import request_draws, require_seed, warn
from jaxlasso.api.scope import computing
from jaxlasso.arrays import Floats
from jaxlasso.data.rates import Rate
from jaxlasso.data.regression.design import build_regression
from jaxlasso.data.survival import Survival
from jaxlasso.inputs import Data, Level, Names, Variable
from jaxlasso.methods.regression.lasso.fit import LassoSettings, fit
from jaxlasso.methods.regression.lasso.std_errors import resample, sandwich_root
from jaxlasso.options import (
    MAX_CHAIN_VALUES,
    MAX_DRAWS,
    require_choice,
    require_count,
    require_number,
)
from jaxlasso.results.regression.lasso import Lasso

GAMMAS = (0.5, 1.0, 2.0)
MAX_CANDIDATES = 1000


def lasso(
    data: Data,
    outcome: Variable | Rate | Survival,
    *,
    covariates: Names = None,
    family: FamilyName = "gaussian",
    event: Level | None = None,
    penalty: Literal["cv"] | float | Sequence[float] = "cv",
    bound: float | None = None,
    l1_ratio: float = 1.0,
    adaptive: bool = False,
    gamma: float | Sequence[float] | None = None,
    pilot: Literal["auto", "least_squares", "ridge"] = "auto",
    folds: int | Variable | Sequence[tuple[ArrayLike, ArrayLike]] = 10,
    rule: Literal["min", "1se"] = "min",
    weights: Variable | None = None,
    force: Names = None,
    standardize: bool = True,
    tolerance: float | None = None,
    draws: int = 0,
    seed: int = 0,
    progress: bool = True,
) -> Lasso:
    """Fit a linear, logistic, Poisson or Cox regression by the lasso.

    It minimises ``mean loss + penalty Σ_j (l1_ratio w_j |β_j| + (1 - l1_ratio) β_j² / 2)``, as
    glmnet and scikit-learn do. The loss is half the squared error, or minus the log-likelihood.
    The weights w are 1, or ``1 / |pilot_j|^gamma`` in the adaptive lasso. A factor or a spline of k
    columns is one term, kept or dropped whole, with ``√k ‖β‖`` in place of ``|β|``.

    Parameters
    ----------
    data
        A pandas, polars or Arrow table, or a 2-D array, whose columns are ``x0``, ``x1``, ...
    outcome, weights
        Each a column name or a vector. Only the weights' ratios matter. An outcome given as
        :class:`Rate` makes a Poisson model with the log of its time as an offset, and one given as
        :class:`Survival` a Cox model with Breslow's ties.
    covariates
        Column names, or a formula's right-hand side, which is run as Python code. Left out, it
        means every other column.
    family
        ``"gaussian"`` for a number, ``"binomial"`` for two levels, ``"poisson"`` for a count.
    event
        The level that counts, unless the two are 0 and a positive number, or words such as no
        and yes.
    penalty
        A number, a list of numbers to cross-validate, or ``"cv"`` for a list of 100 that falls
        from the least that keeps no term.
    bound
        In place of a penalty, the most that ``Σ_j w_j |β_j|`` may be.
    l1_ratio
        The lasso's share of the elastic net; 0 is ridge regression.
    adaptive, gamma, pilot
        Weight the penalties by a pilot fit. ``gamma`` is a number, or a list to cross-validate with
        the penalty: by default 0.5, 1 and 2, or 1 if the penalty is fixed. The ``"auto"`` pilot is
        unpenalised where there are rows enough, and a ridge otherwise.
    folds
        The number of folds; a column name or a vector that labels each row's fold; or a list of
        (training, test) pairs of row positions, as scikit-learn's splitters make.
    rule
        Choose the penalty of least error, or the largest within one standard error of that.
    force
        Terms that are never penalised.
    standardize
        Penalise the coefficients of columns scaled to unit variance. Results are in the data's
        units either way.
    tolerance
        The largest KKT violation along the paths, in standardised units. The default is about
        glmnet's accuracy. The chosen fit is always solved to 1e-12 or better.
    draws
        Bootstrap resamples, refitted at the chosen penalty.
    seed
        Sets the folds and the resamples.
    progress
        Show a bar when resampling takes more than a few seconds.

    References
    ----------
    Tibshirani (1996) and Zou (2006), as sections 3.1 and 3.2 of Gaye's thesis present them.

    Examples
    --------
    >>> import jaxlasso as jl
    >>> fit = jl.lasso(jl.datasets.scenario(1).data, "y", rule="1se")
    >>> fit.selected
    ['x1', 'x2', 'x3', 'x4']
    """
    check_model(outcome, family, adaptive, standardize)
    require_choice("pilot", pilot, "auto", "least_squares", "ridge")
    require_choice("rule", rule, "min", "1se")
    require_count("draws", draws, 0 if draws == 0 else 2, MAX_DRAWS)
    require_seed(seed)
    l1_ratio = require_number("l1_ratio", l1_ratio, zero=True, most=1)
    level, grid = _read_penalty(penalty)
    validated, counted = level is None and bound is None, isinstance(folds, Real)
    _refuse_conflicts(
        ("`bound` replaces `penalty`", bound is not None and not isinstance(penalty, str)),
        ("`bound` is for the pure lasso, with `l1_ratio=1`", bound is not None and l1_ratio < 1),
        ("`rule` is for cross-validation", rule != "min" and not validated),
        ("`folds` is for cross-validation", not (counted and folds == 10) and not validated),
        ("`gamma` needs `adaptive=True`", gamma is not None and not adaptive),
        ("`pilot` needs `adaptive=True`", pilot != "auto" and not adaptive),
        ("`adaptive=True` needs an `l1_ratio` above 0", adaptive and l1_ratio == 0),
    )
    settings = LassoSettings(
        l1_ratio=l1_ratio,
        gammas=_read_gammas(gamma, validated) if adaptive else (0.0,),
        pilot=pilot if adaptive else None,
        level=level,
        bound=None if bound is None else require_number("bound", bound, zero=True),
        folds=[],
        grid=grid,
        one_std_error=rule == "1se",
        tolerance=None if tolerance is None else require_number("tolerance", tolerance, most=0.01),
    )
    with computing():
        roles: dict[str, Any] = {"outcome": outcome}
        if weights is not None:
            roles["weights"] = weights
        if not (folds is None or counted or is_pairs(folds)):
            roles["folds"] = folds
        design = build_regression(
            data,
            roles,
            covariates,
            force,
            family=family,
            standardize=standardize,
            event=event,
            keep_repeats=l1_ratio < 1,  # the elastic net shares a coefficient among them
        )
        sample = as_sample(design, standardize)
        _check_size(sample.matrix.shape[1], draws)
        if validated:
            settings = settings._replace(folds=read_splits(design, sample, folds, seed))
            _refuse_conflicts(
                ('`rule="1se"` needs two splits', rule == "1se" and len(settings.folds) < 2)
            )
        found = fit(sample, settings)
        replicates = resample(found, request_draws(draws, seed, progress)) if draws else None
        result, warnings = label(design, settings, found, sandwich_root(found), replicates)
    warn(warnings)
    return result


def _refuse_conflicts(*rules: tuple[str, bool]) -> None:
    for rule, broken in rules:
        if broken:
            raise ValueError(f"{rule}. Leave it out, or change the other settings.")


def _read_penalty(penalty: Any) -> tuple[float | None, Floats | None]:
    if isinstance(penalty, str):
        require_choice("penalty", penalty, "cv")
        return None, None
    if np.ndim(penalty) == 0:
        return require_number("penalty", penalty, zero=True), None
    return None, np.array(_numbers("penalty", penalty, zero=True))[::-1]


def _read_gammas(gamma: Any, validated: bool) -> tuple[float, ...]:
    if gamma is None:
        return GAMMAS if validated else (1.0,)
    gammas = _numbers("gamma", gamma if np.ndim(gamma) else [gamma], most=8)
    _refuse_conflicts(
        ("A list of `gamma` is for cross-validation", len(gammas) > 1 and not validated)
    )
    return gammas


def _numbers(name: str, values: Any, **limits: Any) -> tuple[float, ...]:
    if not 0 < len(values) <= MAX_CANDIDATES:
        raise ValueError(f"`{name}` lists {len(values)} values. Give 1 to {MAX_CANDIDATES:,}.")
    return tuple(sorted({require_number(name, value, **limits) for value in values}))


def _check_size(columns: int, draws: int) -> None:
    if draws * columns > 4 * MAX_CHAIN_VALUES:
        raise ValueError(
            f"{draws:,} draws of {columns:,} columns exceed the limit of {4 * MAX_CHAIN_VALUES:,} "
            "values. Lower `draws`."
        )
