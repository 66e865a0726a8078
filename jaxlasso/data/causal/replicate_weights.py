"""The replicate weights that an agency publishes in place of a survey's strata and clusters."""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
lazy from numpy.typing import ArrayLike

from jaxlasso.arrays import Flags, Floats
from jaxlasso.data.columns import clean_frame
from jaxlasso.data.covariates import as_list
from jaxlasso.data.table import Table, as_table
from jaxlasso.inputs import Data, Names
from jaxlasso.options import require_choice, require_count, require_number

Method = Literal["jk1", "jkn", "brr", "fay", "sdr", "bootstrap"]

TITLES = {
    "jk1": "jackknife",
    "jkn": "stratified jackknife",
    "brr": "balanced half-sample",
    "fay": "Fay's half-sample",
    "sdr": "successive-difference",
    "bootstrap": "bootstrap",
}
MAX_REPLICATES = 10_000
ROUNDING = 0.01  # in a published weight, as a share of it, at the worst
RANK_TOLERANCE = 1e-5  # R's


@dataclass(frozen=True)
class ReplicateWeights:
    """A survey's published replicate weights. The whole analysis is repeated under each.

    The variance is ``scale * Σ_r rscales[r] * (estimate_r - centre)²``. The names are those of
    ``svrepdesign`` in R's survey package.

    Parameters
    ----------
    columns
        The names of the replicates' columns, or a table or 2-D array of them.
    method
        For R replicates it sets ``scale``: ``"jk1"`` (R - 1) / R, ``"jkn"`` 1, ``"brr"`` 1 / R,
        ``"fay"`` 1 / (R (1 - rho)²), ``"sdr"`` 4 / R, and ``"bootstrap"`` 1 / (R - 1).
    rho
        Fay's coefficient.
    scale, rscales
        The agency's multipliers: one for the sum, and one for each replicate. Like ``rho``, the
        ``rscales`` of ``"jkn"`` are read from the weights, unless those were recalibrated.
    mse
        Take the estimate as the centre. ``False`` takes the replicates' mean.
    combined
        Whether the columns are whole weights. ``False`` means that they multiply ``weights``.
    degrees
        The degrees of freedom. By default, the rank of the replicate weights less one.

    Examples
    --------
    >>> import jaxlasso as jl
    >>> replicates = jl.ReplicateWeights([f"rep{r}" for r in range(1, 81)], method="fay", rho=0.5)
    """

    columns: Names | Data
    method: Method
    _: KW_ONLY
    rho: float | None = None
    scale: float | None = None
    rscales: ArrayLike | None = None
    mse: bool = True
    combined: bool = True
    degrees: int | None = None

    def __post_init__(self) -> None:
        """Refuse what no table could make right."""
        require_choice("method", self.method, *get_args(Method))
        require_choice("mse", self.mse, True, False)
        require_choice("combined", self.combined, True, False)
        if self.rho is not None:
            require_number("rho", self.rho, zero=True, most=0.99)
            if self.method != "fay":
                raise ValueError('`rho` is for `method="fay"`.')
        if self.scale is not None:
            require_number("scale", self.scale)
        if self.degrees is not None:
            require_count("degrees", self.degrees, 1, 10**9)
        if not self.holds_values:  # they may be an iterator, and serve many calls
            object.__setattr__(self, "columns", as_list(self.columns))

    @property
    def holds_values(self) -> bool:
        """Whether ``columns`` is the weights themselves, and not their names."""
        return len(getattr(self.columns, "shape", ())) == 2

    @property
    def names(self) -> list[Hashable]:
        """The columns' names."""
        return as_table(self.columns).names if self.holds_values else as_list(self.columns)


class Replicates(NamedTuple):
    """Checked replicate weights, for the rows in use."""

    title: str
    factors: Floats  # (replicates, rows): each multiplies the sampling weights
    coefficients: Floats  # of the replicates' squares in a variance
    mse: bool
    stated_degrees: int | None

    def degrees(self, rows: Flags) -> int:
        """Count the degrees of freedom: the factors' rank in these rows, less one."""
        if self.stated_degrees is not None:
            return self.stated_degrees
        squares = np.linalg.eigvalsh((self.factors * rows) @ self.factors.T)
        return max(int(np.sum(squares > RANK_TOLERANCE**2 * squares[-1])) - 1, 1)


def read_replicates(
    given: ReplicateWeights, table: Table, weights: pd.Series, used: Flags
) -> Replicates:
    """Check the replicates against the sampling ``weights``, and against their stated method."""
    source = table.beside(given.columns, "replicates") if given.holds_values else table
    names = given.names
    if not 2 <= len(set(names)) == len(names) <= MAX_REPLICATES:
        raise ValueError(f"`replicates` needs from 2 to {MAX_REPLICATES:,} columns, each once.")
    frame = clean_frame(source.select(names))
    for name, column in frame.items():
        if column.dtype != float or not (column[used] >= 0).all():
            raise ValueError(
                f"The replicate weight `{name}` must be a number, and not negative, in every row "
                "used. Set blanks and negative weights to zero, if the agency allows that."
            )
    values, full = frame.to_numpy()[used].T, weights.to_numpy()[used]
    if empty := frame.columns[~values.any(axis=1)].tolist():
        raise ValueError(f"The replicate weight `{empty[0]}` is zero in every row used.")
    _require_right_form(given, values.mean(axis=0), full)
    factors = values / full if given.combined else values
    factors = factors / factors.mean()  # the sampling weights may have been rescaled alone
    return Replicates(
        TITLES[given.method], factors, _coefficients(given, factors), given.mse, given.degrees
    )


def _require_right_form(given: ReplicateWeights, means: Floats, full: Floats) -> None:
    """Whole weights average to the sampling weight in each row, and multipliers to a constant."""
    as_whole, as_multiplier = (np.std(own / own.mean()) for own in (means / full, means))
    stated, other = (as_whole, as_multiplier) if given.combined else (as_multiplier, as_whole)
    if stated > 2 * other + ROUNDING:
        found = "multipliers of `weights`" if given.combined else "whole weights"
        raise ValueError(
            f"The columns of `replicates` look like {found}. Pass `combined={not given.combined}`."
        )


def _coefficients(given: ReplicateWeights, factors: Floats) -> Floats:
    count, rho, rscales = len(factors), given.rho or 0.0, np.ones(len(factors))
    inferred = ""
    if given.rscales is not None:
        rscales = _read_rscales(given.rscales, count)
    elif given.method == "jkn":
        # Each row is scaled up by the inverse of its stratum's, when another cluster is deleted.
        in_stratum = np.abs(factors - 1) > ROUNDING
        rscales, inferred = 1 / np.where(in_stratum, factors.max(axis=0), 1).max(axis=1), "rscales"
    if given.method == "fay" and given.rho is None and given.scale is None:
        rho, inferred = min(factors.min(), 0.99), "rho"
    scales = {
        "jk1": (count - 1) / count,
        "jkn": 1,
        "brr": 1 / count,
        "fay": 1 / (count * (1 - rho) ** 2),
        "sdr": 4 / count,
        "bootstrap": 1 / (count - 1),
    }
    coefficients = (given.scale or scales[given.method]) * rscales
    # With the right coefficients, the variance of one row's total is about its square.
    variances = coefficients @ (factors - 1) ** 2
    if inferred and not np.allclose(variances, 1, atol=ROUNDING):
        raise ValueError(f"These weights do not show their `{inferred}`. Give the agency's.")
    if given.scale is None and given.rscales is None and not 0.5 < variances.mean() < 2:
        raise ValueError(
            f'These do not look like weights of `method="{given.method}"`: its variances would be '
            f"about {variances.mean():.2g} times the usual. Check the method, or give the `scale`."
        )
    return coefficients


def _read_rscales(given: ArrayLike, count: int) -> Floats:
    values = [require_number("rscales", value, zero=True) for value in np.ravel(given).tolist()]
    if len(values) not in (1, count) or not any(values):
        raise ValueError(f"Give `rscales` for each of the {count} replicates, not all zero.")
    return np.resize(values, count)
