"""Which terms the propensity model kept, and why."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

PREDICTIVE_SCORE = 2


@dataclass(frozen=True, eq=False, repr=False)
class TermSelection:
    """The fields of ``Effect`` that describe the propensity model."""

    selected: list[str]
    forced: list[str]
    inclusion: pd.Series
    indexed: list[str]
    index_share: float
    coef: pd.Series
    posterior: pd.DataFrame | None
    wamd: pd.Series | None
    _terms: pd.DataFrame
    _given_terms: list[str]

    def terms(self) -> pd.DataFrame:
        """Say whether each term was ``kept``, and the ``reason``.

        ``strength`` is its standardised tie to the outcome. ``score`` is √n times that: a z score,
        if the term is uncorrelated with the others. Its ``penalty`` follows from the strength.
        ``inclusion`` is the share of draws that kept it.
        """
        table = self._terms.assign(inclusion=self.inclusion)
        kept, predicts = table.index.isin(self.selected), table["score"] >= PREDICTIVE_SCORE
        reasons: dict[str, Any] = {
            "constant or redundant": table["inclusion"].isna(),
            "adjusted for in the index": table.index.isin(self.indexed) & ~kept,
            "screened out": table["strength"].isna(),
            "forced": table.index.isin(self.forced),
            "no selection": (table["penalty"].fillna(0) == 0).all() & kept,
            "predicts the outcome": kept & predicts,
            "imbalance outweighs its penalty": kept,
            "penalty outweighs its imbalance": predicts,
        }
        reason = np.select([*reasons.values()], np.array([*reasons]), "barely predicts the outcome")
        return pd.DataFrame({"kept": kept, "reason": reason}, table.index).join(table)
