"""From a request to the arrays that a method starts from: encoded, expanded and screened."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jaxlasso.api.causal.flexible import expand
from jaxlasso.api.causal.request import Request
from jaxlasso.api.scope import computing
from jaxlasso.arrays import Flags, effective_size
from jaxlasso.core import Target, survey_bootstrap
from jaxlasso.core.batching import pad, padded_rows
from jaxlasso.core.resampling import Published, Survey
from jaxlasso.core.weighting import EVERYONE
from jaxlasso.data.causal.basis import MAX_FITTED, fittable
from jaxlasso.data.causal.design import Design, StudyRows
from jaxlasso.data.survival import Survival
from jaxlasso.methods.causal.index import Candidates, Index, find_index
from jaxlasso.methods.causal.observations import Observations
from jaxlasso.methods.causal.outcomes import ESTIMATORS
from jaxlasso.methods.causal.screen import with_screen
from jaxlasso.methods.causal.study import Study
from jaxlasso.options import require_memory
from jaxlasso.outcomes import CURVE_STEPS
from jaxlasso.tuning import ROWS_PER_COLUMN

BYTES_PER_KEPT = 3  # copies of the flag that says if a draw kept a term
BYTES_PER_CURVE = 10 * 8 * CURVE_STEPS  # with the copies that its band needs
CLEAR_INDEX_SCORE = 3.5


class Prepared(NamedTuple):
    """A design, its arrays, and the index of its weak terms if those arrays have one."""

    design: Design
    study: Study
    weak_terms: Index | None


def prepare(request: Request, *, selects: bool) -> Prepared:
    """Build the design and its study, for a method that ``selects`` terms or one that does not."""
    with computing():
        design = request.design(selects=selects)
        terms = len(design.blocks)
        job = f"{request.most_draws:,} draws of {terms:,} terms"
        per_draw = BYTES_PER_KEPT * terms
        if isinstance(request.outcome, Survival):
            per_draw += BYTES_PER_CURVE * 2 * len(design.sample.groups)
        require_memory(request.most_draws * per_draw, job, "Lower `draws`.")
        if request.flexible:
            columns = _significant_columns(design) if selects and _is_wide(design) else slice(None)
            design = expand(design, request.population().arms, columns)
        index = find_index(_candidates(design), design.sample.weights) if selects else None
        if index is not None and not request.flexible:
            design = replace(design, warnings=design.warnings + _unadjusted_warnings(index))
            index = None
        augmented, target = request.estimator == "aipw", request.population().target
        wide = selects and _is_wide(design)
        study = to_study(design, augmented, target, index, request.flexible, wide)
        if wide:
            design, study = _screen(design, study)
        return Prepared(design, study, index)


def to_study(
    design: Design,
    augmented: bool,
    target: Target = EVERYONE,
    index: Index | None = None,
    censoring_by_arm: bool = True,
    wide: bool = False,
) -> Study:
    """Keep the design's arrays."""
    sample, basis, survey = design.sample, design.basis, _scheme(design.sample)
    rows = Observations.build(sample.treatment.values, sample.responses, sample.weights, survey)
    return Study.build(
        rows,
        ESTIMATORS[sample.outcome.glm.family](sample.outcome, len(rows.treated)),
        basis.matrix,
        basis.sizes,
        _free(design),
        augmented=augmented,
        target=target,
        groups=sample.groups,
        index=index,
        censoring_by_arm=censoring_by_arm,
        wide=wide,
    )


def _scheme(sample: StudyRows) -> Survey | None:
    rows = padded_rows(len(sample.rows))
    if sample.replicates is not None:
        return Published.after_the_sample(sample.replicates.factors, rows)
    if sample.clusters is not None:
        return survey_bootstrap(sample.clusters.sizes, pad(sample.clusters.of_row, rows))
    return None


def _free(design: Design) -> list[bool]:
    return [True, *(term in design.forced for term in design.basis.terms)]


def _candidates(design: Design) -> Candidates:
    sample, sizes = design.sample, design.basis.sizes
    return Candidates(
        matrix=design.basis.matrix,
        owners=np.repeat(np.arange(len(sizes)), sizes),
        free=np.array(_free(design)),
        treated=sample.treatment.values,
        outcome=sample.responses[0],
        rows=len(sample.rows),
    )


def _is_wide(design: Design) -> bool:
    most = min(effective_size(design.sample.observed_weights) / ROWS_PER_COLUMN, MAX_FITTED)
    return design.basis.matrix.shape[1] - 1 > most


def _significant_columns(design: Design) -> Flags:
    """Flag the outcome's clear predictors, for a table that no regression could hold whole."""
    candidates = _candidates(design)
    observed = candidates.among(design.sample.observed_weights > 0)
    return observed.predictors_of_outcome()[candidates.owners]


def _screen(design: Design, study: Study) -> tuple[Design, Study]:
    columns = design.basis.matrix.shape[1] - 1
    most = min(fittable(int(np.count_nonzero(design.sample.observed_weights))), columns)
    # The intercept and the index come on top.
    study = with_screen(study, most + int(study.n_columns) - columns)
    passed = np.count_nonzero(study.candidates <= columns) - 1
    note = f"Each draw screened the terms. In the sample, {passed} of {columns} columns pass."
    return replace(design, notes=[*design.notes, note]), study


def _unadjusted_warnings(index: Index) -> list[str]:
    if abs(index.score) < CLEAR_INDEX_SCORE:
        return []
    return [
        f"Together, {index.members.sum()} terms that are weak alone clearly confound, and the "
        "selection may drop them. Leave `flexible=True` to adjust for their index."
    ]
