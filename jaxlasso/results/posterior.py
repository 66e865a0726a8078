"""Summaries of Markov chains."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MAX_R_HAT = 1.05
MIN_ESS = 100


def posterior_table(chains: Floats, names: list[str]) -> pd.DataFrame:
    """Summarise (chain, draw, parameter) draws by mean, SD, R-hat and effective sample size.

    The last two are the bulk versions of Vehtari et al. (2021): on split, rank-normalised chains.
    """
    from numpyro import diagnostics  # noqa: PLC0415 - slow to import

    half = chains.shape[1] // 2
    scores = _normal_scores(np.concatenate([chains[:, :half], chains[:, -half:]]))
    columns = {
        "mean": chains.mean(axis=(0, 1)),
        "sd": chains.std(axis=(0, 1), ddof=1),
        "r_hat": diagnostics.gelman_rubin(scores),
        "ess": diagnostics.effective_sample_size(scores),
    }
    return pd.DataFrame(columns, index=names)


def mixing_warnings(posterior: pd.DataFrame) -> list[str]:
    """Name the worst parameter if the chains have not mixed."""
    poor = posterior[~((posterior["r_hat"] <= MAX_R_HAT) & (posterior["ess"] >= MIN_ESS))]
    if poor.empty:
        return []
    worst = poor.sort_values("ess").iloc[0]
    return [
        f"The chains have not mixed for {len(poor)} of {len(posterior)} coefficients; "
        f"`{worst.name}` has R-hat {worst['r_hat']:.2f} and ESS {worst['ess']:.0f}. Raise `sweeps`."
    ]


def _normal_scores(chains: Floats) -> Floats:
    from scipy.special import ndtri  # noqa: PLC0415 - slow to import

    pooled = np.ascontiguousarray(chains.reshape(-1, chains.shape[2]).T)
    count = pooled.shape[1]
    quantiles = ndtri((np.arange(count) + 5 / 8) / (count + 1 / 4))
    scores = np.empty_like(pooled)
    np.put_along_axis(scores, pooled.argsort(axis=1), quantiles[None, :], axis=1)
    return scores.T.reshape(chains.shape)
