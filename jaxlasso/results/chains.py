"""Summaries of Markov chains."""

import numpy as np
import pandas as pd
lazy from numpyro import diagnostics
lazy from scipy.special import ndtri

from jaxlasso.arrays import Floats

MAX_R_HAT = 1.05
MIN_ESS = 100


def posterior_table(chains: Floats, names: list[str]) -> pd.DataFrame:
    """Summarise (chain, draw, parameter) draws by mean, SD, R-hat and effective sample size.

    The last two are those of Vehtari et al. (2021), on split, rank-normalised chains. The size is
    the bulk one. R-hat is the larger of the bulk one and the folded, which sees unequal spreads.
    """
    halves = _halves(chains)
    scores = _normal_scores(halves)
    folded = _normal_scores(np.abs(halves - np.median(halves, axis=(0, 1))))
    columns = {
        "mean": chains.mean(axis=(0, 1)),
        "sd": chains.std(axis=(0, 1), ddof=1),
        "r_hat": np.fmax(diagnostics.gelman_rubin(scores), diagnostics.gelman_rubin(folded)),
        "ess": _effective_size(scores),
    }
    return pd.DataFrame(columns, index=names)


def monte_carlo_error(chains: Floats) -> Floats:
    """Estimate the standard error of each parameter's mean over (chain, draw, parameter) draws."""
    return chains.std(axis=(0, 1), ddof=1) / np.sqrt(_effective_size(_halves(chains)))


def mixing_warnings(posterior: pd.DataFrame, remedy: str) -> list[str]:
    """Name the worst parameter if the chains have not mixed."""
    mixed = (posterior["r_hat"].to_numpy() <= MAX_R_HAT) & (posterior["ess"].to_numpy() >= MIN_ESS)
    if mixed.all():
        return []
    poor = posterior[~mixed]
    worst = poor.sort_values("ess").iloc[0]
    return [
        f"The chains have not mixed for {len(poor)} of {len(posterior)} parameters; "
        f"`{worst.name}` has R-hat {worst['r_hat']:.2f} and ESS {worst['ess']:.0f}. {remedy}"
    ]


def _effective_size(chains: Floats) -> Floats:
    # Very short chains can give a negative estimate. Cap it as Stan does.
    count = chains.shape[0] * chains.shape[1]
    return 1 / np.maximum(
        1 / diagnostics.effective_sample_size(chains), 1 / (count * np.log10(count))
    )


def _halves(chains: Floats) -> Floats:
    half, odd = divmod(chains.shape[1], 2)
    even = np.delete(chains, half, axis=1) if odd else chains
    return even.reshape(2 * len(chains), half, -1)


def _normal_scores(chains: Floats) -> Floats:
    pooled = np.ascontiguousarray(chains.reshape(-1, chains.shape[2]).T)
    count, order = pooled.shape[1], pooled.argsort(axis=1)
    ordered, places = np.take_along_axis(pooled, order, axis=1), np.arange(count)
    # Tied draws share the mean of their first and last place. scipy.stats is slow to import.
    starts = np.diff(ordered, prepend=np.nan) != 0
    ends = np.roll(starts, -1, axis=1)
    first = np.maximum.accumulate(np.where(starts, places, 0), axis=1)
    last = np.minimum.accumulate(np.where(ends, places, count)[:, ::-1], axis=1)[:, ::-1]
    quantiles = ndtri((np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4))
    scores = np.empty_like(pooled)
    np.put_along_axis(scores, order, quantiles[first + last], axis=1)
    return scores.T.reshape(chains.shape)
