"""Which terms the propensity model kept, and why."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxlasso.results.causal.labels import Labels

PREDICTIVE_SCORE = 2
MEASURES = ["strength", "score", "penalty", "inclusion"]
IMBALANCE = ["smd_before", "smd_after", "bias_before", "bias_after"]


@dataclass(frozen=True, eq=False, repr=False)
class TermSelection:
    """The fields of ``Effect`` that describe the propensity model."""

    forced: list[str]
    inclusion: pd.Series
    indexed: list[str]
    index_share: float
    coef: pd.Series
    posterior: pd.DataFrame | None
    wamd: pd.Series | None
    _labels: Labels
    _terms: pd.DataFrame
    _given_terms: list[str]

    @property
    def selected(self) -> list[str]:
        """The terms that at least half of the draws kept."""
        return self.inclusion.index[self.inclusion >= 0.5].tolist()

    def terms(self) -> pd.DataFrame:
        """Say whether each term was ``kept``, the ``reason``, and what its imbalance could do.

        ``strength`` is its standardised tie to the outcome. ``score`` is √n times that: a z score,
        if the term is uncorrelated with the others. Its ``penalty`` follows from the strength.
        ``inclusion`` is the share of draws that kept it, and it is ``kept`` if that is a half.

        ``smd_before`` and ``smd_after`` are its standardised differences. ``bias_before`` and
        ``bias_after`` are how far those would move a comparison of weighted means, in standard
        errors of the estimate. ``in_sample`` says if the whole sample's propensity model has it,
        and ``in_outcome_model`` if AIPW's outcome model corrects what weighting leaves.
        """
        table = self._terms.assign(inclusion=self.inclusion)
        kept, predicts = table.index.isin(self.selected), table["score"] >= PREDICTIVE_SCORE
        reasons: dict[str, Any] = {
            "constant or redundant": table["inclusion"].isna(),
            "adjusted for in the index": table.index.isin(self.indexed) & ~kept,
            "screened out": table["strength"].isna() & ~kept,
            "forced": table.index.isin(self.forced),
            "no selection": (table["penalty"].fillna(0) == 0).all() & kept,
            "predicts the outcome": kept & predicts,
            "imbalance outweighs its penalty": kept,
            "penalty outweighs its imbalance": predicts,
        }
        reason = np.select([*reasons.values()], np.array([*reasons]), "barely predicts the outcome")
        verdicts = pd.DataFrame({"kept": kept, "reason": reason}, table.index)
        models = table[["in_sample", "in_outcome_model"]] >= 0.5
        table = pd.concat([verdicts, table[MEASURES + IMBALANCE], models], axis=1)
        return table.set_axis(self._labels.terms(table.index))
