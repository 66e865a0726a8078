"""Putting a lasso's findings back in the user's names and units."""

import numpy as np
import pandas as pd

from jaxlasso.api.regression.shared import describe
from jaxlasso.api.running import failure_warnings
from jaxlasso.arrays import Floats
from jaxlasso.core.resampling import Replicates
from jaxlasso.data.regression.design import RegressionDesign
from jaxlasso.methods.regression.lasso.fit import LassoFit, LassoSettings
from jaxlasso.results.regression.lasso import Lasso


def label(
    design: RegressionDesign,
    settings: LassoSettings,
    fit: LassoFit,
    root: Floats,
    replicates: Replicates | None,
) -> tuple[Lasso, list[str]]:
    """Build the result, and list its warnings. ``root`` is that of the sandwich covariance."""
    sample, terms = fit.training_set.sample, list(design.encoded.terms)
    names = pd.Index(design.encoded.names, dtype=object)
    intercept, coef = design.to_data_units(fit.coef)
    kept = (sample.norms(fit.coef) > 0) | sample.free
    std_error = np.linalg.norm(design.to_data_units(root)[1], axis=0)
    in_model = kept.repeat(sample.sizes)[1:] & (design.scaled.scaling.scale > 0)
    warnings = []
    if fit.unconverged:
        warnings.append(f"{fit.unconverged} points of the paths missed the `tolerance`.")

    if fit.validation and fit.validation.still_falling:
        warnings.append(
            "The held-out error was still falling at the smallest penalty tried. The covariates "
            "may determine the outcome; if not, list smaller values in `penalty`."
        )

    draws = inclusion = None
    if replicates is not None:
        succeeded = np.isfinite(replicates.estimates)
        warnings += failure_warnings(succeeded, "a class or a forced term's rare level")
        good = replicates.details[succeeded]
        draws = pd.DataFrame(design.to_data_units(good)[1], columns=names, copy=False)
        inclusion = pd.Series((sample.norms(good) > 0).mean(axis=0)[1:], terms, name="inclusion")

    path_intercept, path = design.to_data_units(fit.path)
    levels = pd.Index(fit.levels, name="penalty")
    result = Lasso(
        **describe(design),
        method=_title(settings, fit),
        coef=pd.Series(coef, names, name="coef"),
        intercept=float(intercept),
        penalty=float(fit.level),
        chosen_by=_choice(settings),
        gamma=fit.gamma or None,
        selected=[terms[term] for term in np.flatnonzero(kept[1:])],
        candidates=len(terms),
        std_error=pd.Series(np.where(in_model, std_error, np.nan), names, name="std_error"),
        path=pd.DataFrame(path, levels, names, copy=False),
        path_intercept=pd.Series(path_intercept, levels, name="intercept"),
        cv=_validation_table(design, settings, fit),
        draws=draws,
        inclusion=inclusion,
        failed=0 if replicates is None else int(np.isnan(replicates.estimates).sum()),
        notes=[*design.warnings, *design.notes, *warnings],
    )
    return result, [*design.warnings, *warnings]


def _title(settings: LassoSettings, fit: LassoFit) -> str:
    share = settings.l1_ratio
    name = {1.0: "lasso", 0.0: "ridge regression"}.get(share, f"elastic net (L1 share {share:g})")
    pilot = "a ridge" if fit.training_set.pilot_level else "an unpenalised"
    return f"Adaptive {name} with {pilot} pilot" if fit.gamma else name[0].upper() + name[1:]


def _choice(settings: LassoSettings) -> str:
    if not settings.folds:
        return "as given" if settings.bound is None else f"for a norm of at most {settings.bound:g}"
    rule = "one-SE rule" if settings.one_std_error else "least error"
    return f"by {len(settings.folds)}-fold cross-validation ({rule})"


def _validation_table(
    design: RegressionDesign, settings: LassoSettings, fit: LassoFit
) -> pd.DataFrame | None:
    if fit.validation is None:
        return None
    levels, error, std_error = fit.validation
    table = {"gamma": np.repeat(settings.gammas, levels.shape[1])} if fit.gamma else {}
    table["penalty"] = levels.ravel()
    table["error"] = error.ravel() * design.outcome.unit**2
    table["std_error"] = std_error.ravel() * design.outcome.unit**2
    return pd.DataFrame(table)
