"""An account of what a causal call did: to its rows, with its survey, and in which steps."""

import numpy as np
import pandas as pd

from jaxlasso.api.causal.preparation import Prepared
from jaxlasso.api.causal.request import Request
from jaxlasso.arrays import Flags
from jaxlasso.data.causal.design import Design, StudyRows
from jaxlasso.data.causal.missing import MISSING
from jaxlasso.methods.causal.effect import FinalWeights
from jaxlasso.results.causal.findings import CENSORED
from jaxlasso.results.causal.procedure import Procedure


def of_rows(design: Design, trimmed: Flags) -> pd.Series:
    """Count the rows in the table, those left out and why, and those used."""
    treated = design.sample.treatment.values == 1
    counts = design.counts | {
        CENSORED: int(np.isnan(design.sample.outcome.values).sum()),
        "Trimmed, treated": int((trimmed & treated).sum()),
        "Trimmed, control": int((trimmed & ~treated).sum()),
    }
    return pd.Series({step: count for step, count in counts.items() if count}, name="rows")


def of_survey(sample: StudyRows) -> str:
    """Describe the survey's design, if there is one."""
    parts = ["sampling weights"] if np.ptp(sample.weights) else []
    if (clusters := sample.clusters) is not None:
        strata = f" in {len(clusters.sizes)} strata" if len(clusters.sizes) > 1 else ""
        parts += [f"{clusters.n_clusters} clusters{strata}"]
    if (replicates := sample.replicates) is not None:
        parts += [f"{len(replicates.factors)} {replicates.title} replicates"]
    if (design := clusters or replicates) is not None:
        parts += [f"{design.degrees(sample.groups[0])} degrees of freedom"]
    return "; ".join(parts)


def of_procedure(
    function: str, request: Request, prepared: Prepared, final: FinalWeights, controlled: bool
) -> Procedure:
    """List the steps that were taken."""
    sample = prepared.design.sample
    clusters, replicates = sample.clusters, sample.replicates
    columns = (name for block in prepared.design.blocks for name in block.shown.names)
    return Procedure(
        function=function,
        outcome_model=sample.outcome.glm.family,
        flexible=request.flexible,
        refit=request.refit is not False,
        screened=prepared.study.screen is not None,
        controlled=controlled,
        capped=_count_capped(final) > 0,
        weighted=bool(np.ptp(sample.weights)),
        clustered=clusters is not None,
        lonely=clusters.lonely if clusters is not None and clusters.n_lonely else None,
        replicates=None if replicates is None else replicates.title,
        marks_missing=any(f"[{MISSING}]" in name for name in columns),
    )


def notes(design: Design, final: FinalWeights) -> list[str]:
    """List what deserves no warning."""
    found = [*design.notes, *design.basis.notes]
    if (period := design.sample.outcome.period) is not None and period.competing:
        name = design.sample.outcome.name
        found.insert(
            0, f"The competing events are where `{name}` is {' or '.join(period.competing)}."
        )
    if capped := _count_capped(final):
        largest = f"{final.uncapped.max():.1f}"
        rows = "weight of 1 row" if capped == 1 else f"weights of {capped} rows"
        found += [f"Capped the {rows}; the largest would have been {largest}."]
    return found


def _count_capped(final: FinalWeights) -> int:
    return int((final.weights < final.uncapped * (1 - 1e-9)).sum())
