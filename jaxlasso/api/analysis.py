"""The trip that every causal function makes: design, method, result."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
import scipy.linalg  # noqa: F401 - loads the LAPACK that JAX calls, so that it can be limited
from threadpoolctl import threadpool_limits

from jaxlasso.api.labelling import label
from jaxlasso.api.options import MAX_DRAWS, require_choice, require_count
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
    require_count("seed", seed, 0, 2**63 - 1)
    # The engine keeps every core busy; LAPACK's own threads made wide designs four times slower.
    with jax.enable_x64(True), threadpool_limits(1, user_api="blas"):
        study = Study.build(
            design.basis.matrix,
            design.treatment.values,
            design.outcome,
            sizes=[1, *design.basis.terms.values()],
            free=[True, *(term in design.forced for term in design.basis.terms)],
            binary=design.event is not None,
            augmented=estimator == "aipw",
        )
        # Philox compiles and runs faster than JAX's default generator.
        words = np.random.SeedSequence(seed).generate_state(2)
        key = jax.random.wrap_key_data(jax.device_put(words), impl="philox4x32")
        fit = method(study, Draws(key, int(draws), _progress_bar if progress else None))
    effect = label(title, estimator, design, fit)
    for note in effect.notes:
        if note not in design.basis.notes:
            warnings.warn(note, stacklevel=3)
    return effect


def _progress_bar(chunks: Iterable[Any], total: int) -> Iterable[Any]:
    from tqdm import tqdm  # noqa: PLC0415 - only when asked for

    layout = "Resampling {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    return tqdm(chunks, total=total, delay=3, leave=False, bar_format=layout)
