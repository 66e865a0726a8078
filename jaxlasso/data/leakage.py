"""Refusing a covariate that is the outcome in disguise, which would adjust the effect away."""

import numpy as np
import pandas as pd

from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.columns import factor_names, listing

SAMPLED_ROWS = 40
MANY_VALUES = 10
LEAST_AT_CUT = 5
LEAST_NOISE = 1e-5  # in SDs of the outcome: about the rounding of a stored number


def refuse_copies(outcome: Floats, matrix: Floats, names: list[str]) -> None:
    """Refuse a column that is the outcome in other units. The columns must be roughly centred."""
    centred, means = outcome - outcome.mean(), matrix.mean(axis=0)
    squares = np.einsum("ij,ij->j", matrix, matrix) - len(matrix) * means**2
    perfect = (1 - 1e-12) * (centred @ centred) * squares
    copies = np.flatnonzero(((centred @ matrix) ** 2 > perfect) & (perfect > 0))
    if len(copies):
        raise ValueError(f"`{names[copies[0]]}` repeats the outcome. Remove it from `covariates`.")


def refuse_transformations(outcome: Floats, variables: pd.DataFrame) -> None:
    """Refuse a variable that orders the rows as the outcome does, as its logarithm or bins do."""
    by_level = {
        name: pd.Series(outcome, variables.index)
        .groupby(variables[name], observed=True)
        .transform("mean")
        for name in factor_names(variables)
    }
    values = variables.assign(**by_level).to_numpy(float)
    # A few rows rule out nearly every column.
    ends = [np.nanargmin(outcome), np.nanargmax(outcome)]
    rows = np.r_[ends, np.flatnonzero(~np.isnan(outcome))[:: 1 + len(outcome) // SAMPLED_ROWS]]
    for sign in (1, -1):
        sample = sign * values[rows]
        possible = _never_falls(outcome[rows], sample) & (sample[0] != sample[1])
        for place in np.flatnonzero(possible).tolist():
            if _is_transformation(outcome, sign * values[:, place]):
                raise ValueError(
                    f"`{variables.columns[place]}` repeats the outcome: it puts the rows in the "
                    "same order, as a logarithm, a threshold or another unit would. Remove it "
                    "from `covariates`."
                )


def refuse_sums(outcome: Floats, basis: Floats, owners: list[str]) -> None:
    """Refuse terms that add up to the outcome, as the visits before and after do for a change.

    ``basis`` is an intercept, then a standardised column for each of the ``owners``.
    """
    slopes = np.linalg.lstsq(basis.T @ basis, outcome @ basis)[0]
    if (outcome - basis @ slopes).std() < LEAST_NOISE * outcome.std():
        used = np.abs(slopes[1:]) > 1e-3 * np.abs(slopes[1:]).max()
        terms = listing([f"`{term}`" for term in dict.fromkeys(np.array(owners)[used])])
        raise ValueError(
            f"Together, {terms} determine the outcome. Remove from `covariates` what was measured "
            "after the treatment."
        )


def _never_falls(outcome: Floats, values: Floats) -> Flags:
    """Flag the columns in which no row lies below one with a smaller outcome."""
    order = np.argsort(outcome)
    outcome, values = outcome[order], values[order]
    smaller = np.searchsorted(outcome, outcome)  # counts those rows
    peaks = np.fmax.accumulate(values)[smaller[smaller > 0] - 1]
    return np.asarray(~(values[smaller > 0] < peaks).any(axis=0))


def _is_transformation(outcome: Floats, values: Floats) -> bool:
    """Say whether one of the two is a rising function of the other, or both are of a third."""
    known = ~np.isnan(outcome + values)
    coarse, fine = sorted([outcome[known], values[known]], key=lambda v: len(np.unique(v)))
    order = np.lexsort((fine, coarse))
    fine, cuts = fine[order], 1 + np.flatnonzero(np.diff(coarse[order]))
    rises = fine[cuts] - fine[cuts - 1]
    # Rounding both leaves ties across the cuts. With few cuts, so does a real nesting of levels.
    ordered = (rises >= 0).all() if len(cuts) > MANY_VALUES else (rises > 0).all()
    if not (len(cuts) and ordered):
        return False
    middle = np.abs(cuts - len(fine) / 2).argmin()
    return _is_dense_at_threshold(*np.split(fine, [cuts[middle]]))


def _is_dense_at_threshold(below: Floats, above: Floats) -> bool:
    """Say whether many rows lie near the threshold; two groups that really differ leave a gap."""
    reach = np.concatenate([below - below.mean(), above - above.mean()]).std() / 2
    near = min(np.sum(below >= below[-1] - reach), np.sum(above <= above[0] + reach))
    return bool(near >= max(LEAST_AT_CUT, min(len(below), len(above)) / 10))
