"""What the Bayesian lasso returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
lazy import xarray
lazy from scipy.special import ndtr, ndtri

from jaxlasso.arrays import Floats
from jaxlasso.glms import LINEAR
from jaxlasso.inputs import Data
from jaxlasso.results.chains import mixing_warnings, monte_carlo_error, posterior_table
from jaxlasso.results.drawing import require_kind
from jaxlasso.results.estimates import tail_share
from jaxlasso.results.regression import plots
from jaxlasso.results.regression.shared import RegressionResult
from jaxlasso.results.summary import Summary, chain_facts, lay_out, tabulate

CHECKED_DRAWS = 250  # a chain
PLOTTED_PARAMETERS = 6
BLOCK_VALUES = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(RegressionResult):
    """Draws from the Bayesian lasso's posterior, in the data's units.

    Attributes
    ----------
    draws
        ``"coef"`` is (chain, draw, column). ``"intercept"``, ``"noise_variance"`` (linear model
        only) and ``"penalty"`` (λ) are (chain, draw). An adaptive fit has a λ for each term in
        ``penalised``, on a third axis.
    coef, intercept
        The posterior means.
    penalty, penalty_prior
        The fixed λ, or else the shape and the rate of the prior on λ², after any empirical Bayes.
    random_rate
        Whether that rate is itself random, and exponential with that mean.
    noise_prior
        The degrees of freedom and the scale of σ²'s inverse χ² prior; None if the prior is 1 / σ².
    notes
        Rows and columns that were dropped, and every warning given.
    """

    draws: dict[str, Floats]
    penalised: list[str]
    penalty: float | None
    penalty_prior: tuple[float, float] | None
    random_rate: bool
    noise_prior: tuple[float, float] | None
    empirical: bool
    sampler: str

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """Return each parameter's mean, SD, median and interval, and its chains' diagnostics.

        ``mcse`` is the mean's Monte Carlo standard error. ``r_hat`` and ``ess`` are the split,
        rank-normalised bulk versions. What is fixed or was dropped has no row.
        """
        tail, table = tail_share(level), self._diagnostics.copy()
        quantiles = np.quantile(self._parameters()[1], [0.5, tail, 1 - tail], axis=(0, 1))
        table[["median", "low", "high"]] = quantiles.T
        return table[["mean", "sd", "median", "low", "high", "mcse", "r_hat", "ess"]]

    def _mixing_warnings(self) -> list[str]:
        """Name the worst parameter if the chains have not mixed."""
        # Thinning costs a slow chain hardly any of its ESS, and keeps this check quick.
        names, values = self._parameters(thin=max(self.draws["coef"].shape[1] // CHECKED_DRAWS, 1))
        remedy = "Raise `draws` or `thin`"
        if self.penalty_prior and self.penalty_prior[0] < 1:
            remedy += ", or leave `penalty_prior` at its default"
        return mixing_warnings(posterior_table(values, names), f"{remedy}.")

    def predict(self, data: Data) -> pd.Series:
        """Predict each row's mean, probability or rate; NaN if a value is missing."""
        rows = self._encode(data)
        if self._glm == LINEAR:
            mean = self.intercept + rows.to_numpy() @ self.coef.to_numpy()
        else:
            mean = np.concatenate([block.mean(axis=1) for block in self._means(rows)])
        return pd.Series(mean, rows.index, name=self.outcome)

    def predict_interval(self, data: Data, level: float = 0.95) -> pd.DataFrame:
        """Predict with intervals.

        ``mean_low`` and ``mean_high`` bound each row's mean or probability. In the linear model,
        ``low`` and ``high`` bound a new observation.
        """
        rows, tail, blocks = self._encode(data), tail_share(level), []
        for means in self._means(rows):
            low, high = np.quantile(means, [tail, 1 - tail], axis=1)
            block = {"mean": means.mean(axis=1), "mean_low": low, "mean_high": high}
            if self._glm == LINEAR:
                noise = np.sqrt(self.draws["noise_variance"]).ravel()
                block["low"] = _mixture_quantile(means, noise, tail)
                block["high"] = -_mixture_quantile(-means, noise, tail)
            blocks.append(pd.DataFrame(block))
        return pd.concat(blocks).set_axis(rows.index)

    def to_xarray(self) -> xarray.Dataset:
        """Return the draws with labelled dimensions, as ArviZ takes them."""
        last = {"coef": "column", "penalty": "term"}
        variables = {
            name: (("chain", "draw", last.get(name))[: values.ndim], values)
            for name, values in self.draws.items()
            if name != "penalty" or self.penalty is None
        }
        chains, draws, _ = self.draws["coef"].shape
        labels = {"chain": range(chains), "draw": range(draws), "column": list(self.coef.index)}
        adaptive = self.draws["penalty"].ndim == 3
        return xarray.Dataset(variables, labels | ({"term": self.penalised} if adaptive else {}))

    def plot(
        self,
        kind: Literal["coef", "trace", "autocorrelation"] = "coef",
        *,
        parameters: Sequence[str] | None = None,
        ax: Any = None,
    ) -> Any:
        """Draw the coefficients' 95% intervals, or the chains of some ``parameters``.

        Those are rows of ``table()``: by default the six with the least ESS. Each has a panel, so
        ``ax`` and the result are then arrays of axes.
        """
        require_kind(kind, "coef", "trace", "autocorrelation")
        names, values = self._parameters()
        chosen = [parameters] if isinstance(parameters, str) else list(parameters or [])
        known = list(self.coef.index) if kind == "coef" else names
        if unknown := [name for name in chosen if name not in known]:
            raise ValueError(
                f"`parameters` names `{unknown[0]}`, which is not one of {known[:8]}..."
            )
        if kind == "coef":
            low, high = np.quantile(self.draws["coef"], [0.025, 0.975], axis=(0, 1))
            table = pd.DataFrame({"estimate": self.coef, "low": low, "high": high})
            table = table.mul(self._column_sds, axis=0)
            return plots.coefficients(table.loc[chosen or low < high], "mean, 95% interval", ax)
        chosen = chosen or self._diagnostics["ess"].nsmallest(PLOTTED_PARAMETERS).index.tolist()
        chains = {name: values[..., names.index(name)] for name in chosen}
        return (plots.trace if kind == "trace" else plots.autocorrelation)(chains, ax)

    def summary(self) -> Summary:
        """Describe the posterior in text."""
        chains, draws, _ = self.draws["coef"].shape
        if self.penalty_prior is None:
            prior = f"λ = {self.penalty:.4g}"
        else:
            shape, rate = self.penalty_prior
            of_rate = "a random rate of mean" if self.random_rate else "rate"
            prior = f"λ² is gamma of shape {shape:.4g} and {of_rate} {rate:.4g}"
        facts = {
            "Rows": str(self.n),
            "Penalty": f"{prior}, by empirical Bayes" if self.empirical else prior,
            "Sampler": f"{self.sampler}; {chains} chains of {draws:,} draws",
            "Chains": chain_facts(self._diagnostics),
        }
        if self.noise_prior:
            facts["Noise"] = "σ² is inverse χ² of {:.3g} degrees and scale {:.4g}".format(
                *self.noise_prior
            )
        if self.forced:
            facts["Forced"] = ", ".join(self.forced)
        table = self.table().drop(columns="median").rename(columns={"low": "2.5%", "high": "97.5%"})
        text = tabulate(table, {"mcse": "{:.2g}", "r_hat": "{:.3f}", "ess": "{:.0f}"})
        return lay_out(self._headline, facts, text, self.notes)

    def __repr__(self) -> str:
        """Show the summary."""
        return str(self.summary())

    @cached_property
    def _diagnostics(self) -> pd.DataFrame:
        names, values = self._parameters()
        return posterior_table(values, names).assign(mcse=monte_carlo_error(values))

    def _parameters(self, thin: int = 1) -> tuple[list[str], Floats]:
        """Line up everything random along the last axis of one (chain, draw, parameter) array."""
        sampled = (self.coef != 0).to_numpy()
        draws = {name: np.atleast_3d(values[:, ::thin]) for name, values in self.draws.items()}
        names, parts = ["Intercept", *self.coef.index[sampled]], [draws["intercept"]]
        parts.append(draws["coef"] if sampled.all() else draws["coef"][..., sampled])
        if "noise_variance" in draws:
            names, parts = [*names, "noise_variance"], [*parts, draws["noise_variance"]]
        if self.penalty is None:
            own = [f"penalty[{term}]" for term in self.penalised]
            names += own if self.draws["penalty"].ndim == 3 else ["penalty"]
            parts.append(draws["penalty"])
        # A column that is called "penalty", say, keeps its name.
        columns = range(1, 1 + sampled.sum())
        clash = [i not in columns and name in self.coef.index for i, name in enumerate(names)]
        names = [f"({name})" if taken else name for name, taken in zip(names, clash, strict=True)]
        return names, np.concatenate(parts, axis=-1)

    def _means(self, rows: pd.DataFrame) -> Iterator[Floats]:
        """Yield (rows, draws) means, a block of rows at a time."""
        coef, intercept = self.draws["coef"], self.draws["intercept"].ravel()
        coef = coef.reshape(len(intercept), -1).T
        for block in np.array_split(
            rows.to_numpy(), 1 + len(rows) * len(intercept) // BLOCK_VALUES
        ):
            yield self._glm.mean(intercept + block @ coef)


def _mixture_quantile(means: Floats, sds: Floats, share: float) -> Floats:
    """Find each row's quantile of an even mixture of normals, by Newton's method on its probit."""
    sd = np.sqrt(means.var(axis=1) + np.mean(sds**2))
    point = means.mean(axis=1) + ndtri(share) * sd
    for _ in range(50):
        scores = (point[:, None] - means) / sds
        probit = ndtri(np.clip(ndtr(scores).mean(axis=1), 1e-300, 1 - 1e-16))
        density = np.mean(np.exp((probit[:, None] ** 2 - scores**2) / 2) / sds, axis=1)
        step = np.clip((ndtri(share) - probit) / (density + 1e-300), -sd / 4, sd / 4)
        point += step
        if not (np.abs(step) > 1e-3 * sds.mean()).any():
            break
    return point
