"""From a request to the arrays that a method starts from: encoded, expanded and screened."""

from dataclasses import replace

from jaxlasso.api.flexible import expand
from jaxlasso.api.request import Request
from jaxlasso.api.running import computing
from jaxlasso.core.batching import pad, padded_rows
from jaxlasso.core.resampling import survey_bootstrap
from jaxlasso.core.weighting import EVERYONE, Target
from jaxlasso.data.basis import MAX_FITTED, fittable
from jaxlasso.data.design import Design
from jaxlasso.methods.screen import leaves_confounding, with_screen
from jaxlasso.methods.study import Study
from jaxlasso.options import require_memory
from jaxlasso.results.baseline import effective_size

# With fewer rows than this per column, least squares says little about the strengths.
ROWS_PER_COLUMN = 5
BYTES_PER_KEPT = 3  # copies of the flag that says if a draw kept a term
DENSE_WARNING = (
    "Many covariates seem to predict the outcome a little each. With so few rows the selection "
    "drops some, so the estimate may be biased. Summarise them, as by principal components or a "
    "known score, and `force` the summaries."
)


def prepare(request: Request, *, selects: bool) -> tuple[Design, Study]:
    """Build the design and its study, for a method that ``selects`` terms or one that does not."""

    def with_study(design: Design) -> tuple[Design, Study]:
        study = to_study(design, request.estimator == "aipw", request.population().target)
        return _screen_if_wide(design, study) if selects else (design, study)

    with computing():
        design = request.design(selects=selects)
        terms = len(design.blocks)
        job = f"{request.draws:,} draws of {terms:,} terms"
        require_memory(BYTES_PER_KEPT * request.draws * terms, job, "Lower `draws`.")
        if request.flexible:
            design = expand(design, with_study(design)[1].candidates)
        return with_study(design)


def to_study(design: Design, augmented: bool, target: Target = EVERYONE) -> Study:
    """Keep the design's arrays."""
    sample, basis, rows = design.sample, design.basis, padded_rows(len(design.sample.rows))
    clusters = sample.clusters and (sample.clusters.sizes, pad(sample.clusters.of_row, rows))
    return Study.build(
        basis.matrix,
        sample.treatment.values,
        sample.outcome.values,
        sizes=[1, *basis.terms.values()],
        free=[True, *(term in design.forced for term in basis.terms)],
        binary=sample.outcome.event is not None,
        augmented=augmented,
        target=target,
        subgroups=list(sample.subgroups.values()),
        weights=sample.weights,
        scheme=None if clusters is None else survey_bootstrap(*clusters),
    )


def _screen_if_wide(design: Design, study: Study) -> tuple[Design, Study]:
    weights, columns = design.sample.observed_weights, len(study.start) - 1
    if columns <= min(effective_size(weights) / ROWS_PER_COLUMN, MAX_FITTED):
        return design, study
    most = fittable(int((weights > 0).sum()))
    screened = with_screen(study, 1 + min(most, columns))
    passed = len(screened.candidates) - 1
    widest = max(size * (term not in design.forced) for term, size in design.basis.terms.items())
    full, dense = passed + widest > most, leaves_confounding(screened, weights > 0)
    if (full or dense) and columns <= most:
        note = "Too many terms predict the outcome to screen them, so all were candidates."
    else:
        note = f"Each draw screened the terms. In the sample, {passed} of {columns} columns pass."
        study, dense = screened, dense or full
    warnings = design.warnings + [DENSE_WARNING] * dense
    return replace(design, notes=[*design.notes, note], warnings=warnings), study
