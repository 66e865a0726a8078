"""What is timed. A new feature adds its entries to ``JOBS``."""

import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jaxlasso as jl
from benchmarks import reference
from benchmarks.baselines.r import Baseline

EXAMPLE = Path(__file__).parents[2] / "examples" / "nhefs.py"
stand_in = jl.datasets.predise_stand_in


class Job(NamedTuple):
    """A call to time. ``prepare`` loads the data and returns the call."""

    title: str
    prepare: Callable[[], Callable[[], jl.Effect]]
    baseline: Baseline | None = None
    needs_reference: bool = False


def _call(method: Callable[..., jl.Effect], load: Callable[[], Any], **options: Any) -> Any:
    def prepare() -> Callable[[], jl.Effect]:
        study = load()
        roles = {"treatment": "a", "covariates": study.covariates}
        return partial(method, study.data, "y", **roles, progress=False, **options)

    return prepare


def _oal_beside_glmnet(load: Callable[[], Any], shape: str, draws: int, timed: int) -> Job:
    return Job(
        f"`oal`, {draws:,} resamples, {shape}",
        _call(jl.oal, load, estimator="iptw", flexible=False, draws=draws),
        Baseline("oal.R", load, replicates=timed, scaled_to=draws),
    )


def _scenario(n: int, p: int, draws: int, timed: int) -> Job:
    load = partial(jl.datasets.scenario, 1, n, p)
    return _oal_beside_glmnet(load, f"{n:,} × {p}", draws, timed)


_PLAIN_R = Baseline("bayesian_oal.R", stand_in, replicates=20_000, scaled_to=20_000)
_AS_IN_THESIS = {"estimator": "iptw", "refit": False, "flexible": False}
_AS_IN_THESIS |= {"warmup": 1000, "sweeps": 4000}
_METHODS = (jl.bayesian_oal, jl.oal, jl.ipw)

JOBS = {
    "oal": _oal_beside_glmnet(stand_in, "stand-in", 10_000, timed=2000),
    "bayesian_oal": Job(
        "`bayesian_oal`, `refit=False`, 20,000 sweeps and draws, stand-in",
        _call(jl.bayesian_oal, stand_in, draws=20_000, **_AS_IN_THESIS),
        _PLAIN_R,
    ),
    "nhefs": Job("`examples/nhefs.py`", lambda: lambda: runpy.run_path(str(EXAMPLE))["effect"]),
    "oal-small": _scenario(200, 6, draws=2000, timed=500),
    "oal-long": _scenario(20_000, 30, draws=2000, timed=50),
    "oal-medium": _scenario(5735, 71, draws=2000, timed=100),
    "oal-rhc-iptw": _oal_beside_glmnet(reference.rhc_as_numbers, "RHC", 2000, timed=100)._replace(
        needs_reference=True
    ),
    "oal-broad": _scenario(500, 100, draws=500, timed=100),
    "oal-wide": _scenario(500, 200, draws=500, timed=100),  # we screen here, and R does not
    **{
        f"{method.__name__}-2000": Job(
            f"`{method.__name__}`, 300 × 2,000",
            _call(method, partial(jl.datasets.scenario, 1, 300, 2000)),
        )
        for method in _METHODS[:2]
    },
    **{
        f"{method.__name__}-default": Job(f"`{method.__name__}`, stand-in", _call(method, stand_in))
        for method in _METHODS
    },
    **{
        f"{method.__name__}-rhc": Job(
            f"`{method.__name__}`, RHC",
            _call(method, reference.rhc),
            needs_reference=True,
        )
        for method in _METHODS
    },
}

# These take minutes a call, so `scale` alone runs them.
LONG_JOBS = {
    name: Job(name, _call(jl.bayesian_oal, partial(jl.datasets.scenario, 1, rows, 50)))
    for name, rows in {"rows-100k": 10**5, "rows-1m": 10**6}.items()
}
