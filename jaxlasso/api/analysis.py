"""The trip that every causal function makes: design, method, result."""

from collections.abc import Callable

from jaxlasso.api.labelling import label
from jaxlasso.api.options import MAX_DRAWS, require_choice, require_count
from jaxlasso.api.running import computing, request_draws, warn
from jaxlasso.data.design import Design
from jaxlasso.methods.draws import Draws, Fit
from jaxlasso.methods.study import Study
from jaxlasso.results.effect import Effect

Method = Callable[[Study, Draws], Fit]


def analyse(
    title: str,
    method: Method,
    design: Design,
    estimator: str,
    draws: int,
    seed: int,
    progress: bool,
) -> Effect:
    """Run a method on a design in float64, label what it finds, and give its warnings."""
    require_choice("estimator", estimator, "aipw", "iptw")
    require_count("draws", draws, 2, MAX_DRAWS)
    with computing():
        study = Study.build(
            design.basis.matrix,
            design.treatment.values,
            design.outcome,
            sizes=[1, *design.basis.terms.values()],
            free=[True, *(term in design.forced for term in design.basis.terms)],
            binary=design.event is not None,
            augmented=estimator == "aipw",
        )
        fit = method(study, request_draws(draws, seed, progress))
    effect = label(title, estimator, design, fit)
    warn(note for note in effect.notes if note not in design.basis.notes)
    return effect
