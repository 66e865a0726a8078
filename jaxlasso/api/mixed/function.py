"""The lasso for mixed models."""

from collections.abc import Mapping
from typing import Literal

from jaxlasso.api.mixed import linear, nonlinear
from jaxlasso.api.mixed.request import MixedRequest
from jaxlasso.api.running import warn
from jaxlasso.api.scope import computing
from jaxlasso.inputs import Data, Names, Variable
from jaxlasso.methods.dictionaries import Dictionary
from jaxlasso.methods.mixed.model import Model
from jaxlasso.methods.mixed.nonlinear import Algorithm
from jaxlasso.results.mixed.result import Mixed


def mixed_lasso(
    data: Data,
    outcome: Variable,
    *,
    group: Variable,
    time: Variable | None = None,
    period: float | None = None,
    random: Names = None,
    covariance: Literal["full", "diagonal"] = "full",
    fixed: Mapping[str, Names] | None = None,
    dictionary: Dictionary | None = None,
    model: Model | None = None,
    covariates: Names = None,
    force: Names = None,
    threshold: float | None = None,
    penalty: float | None = None,
    refit: bool | None = None,
    standardize: bool = True,
    algorithm: Algorithm = "auto",
    iterations: int = 300,
    draws: int = 0,
    seed: int = 0,
    progress: bool = True,
) -> Mixed:
    """Fit repeated measurements that share one unknown curve, or select their covariates.

    The model is ``y = a + b f(c) + noise``. The known functions a, b and c depend on each subject's
    normal parameters, and f is a sparse sum of a dictionary's atoms. Given ``time``, it is
    ``level + exp(amplitude) f((time - shift) exp(stretch))``; given ``model``, your own. With
    neither, it is a linear mixed model, whose ``covariates`` the lasso selects.

    Parameters
    ----------
    data, outcome
        A long table, and its numeric outcome: a column name or a vector.
    group, time
        Each row's subject and time: a column name or a vector.
    period
        The curve's period, in the unit of time, if it has one.
    random
        The parameters that differ between subjects. By default: level, amplitude and shift; all of
        a ``model``'s; or a linear model's level, to which covariates may be added for their slopes.
    covariance
        Whether the random parameters may be correlated.
    fixed
        For some parameters, the covariates that act on them, as in ``{"shift": ["sex"]}``.
    dictionary
        A sum of ``jl.dictionaries``. The default follows the data's range and density.
    model
        A :class:`Model`.
    covariates, force
        A linear model's terms, by default every other column, and those never penalised.
    threshold
        The paper's λ: of M candidates, one enters when its z score passes ``√(λ log M)``. It is 2
        with a refit, and 1/3 without.
    penalty
        In place of a threshold, the multiplier of the L1 norm on the negative log-likelihood.
    refit
        Refit what the lasso keeps by least squares. The default is to, unless ``penalty`` is given.
    standardize
        Apply ``penalty`` to columns of unit variance, or atoms of unit mean square.
    algorithm
        ``"auto"`` is exact ``"em"`` where the mean is affine in the random parameters, and
        otherwise ``"saem"``. ``"alternate"`` completes a mixed-model fit between lassos.
    iterations
        SAEM's. Exact EM may take ten times as many.
    draws, seed, progress
        The number of bootstrap resamples of the subjects, their seed and SAEM's, and a bar.

    References
    ----------
    Soret, Meza, Avalos and Bertin (2016), Estimateur de type Lasso pour modèle mixte
    non-paramétrique.

    Examples
    --------
    >>> import jaxlasso as jl
    >>> table = jl.datasets.rhythms().data
    >>> mix = jl.mixed_lasso(table, "y", time="time", group="id", period=1.0)
    >>> round(mix.noise_variance**0.5, 1)
    0.4
    """
    request = MixedRequest(**locals())
    with computing():
        result, warnings = (linear if request.linear else nonlinear).analyse(request)
    warn(warnings)
    return result
