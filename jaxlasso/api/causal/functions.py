"""The average effect of a binary treatment, adjusted for candidate confounders."""

from collections.abc import Sequence
from functools import partial

from jaxlasso.api.causal.analysis import analyse
from jaxlasso.api.causal.preparation import prepare
from jaxlasso.api.causal.request import (
    DrawCount,
    Estimand,
    Estimator,
    Missing,
    Request,
    Scale,
    Trim,
)
from jaxlasso.data.causal.replicate_weights import ReplicateWeights
from jaxlasso.data.outcome_records import AnyOutcome
from jaxlasso.data.survey import Lonely
from jaxlasso.inputs import Data, Level, Modifiers, Names, Variable, Wording
from jaxlasso.methods.causal.bayesian_oal import fit as fit_bayesian_oal
from jaxlasso.methods.causal.ipw import fit as fit_ipw
from jaxlasso.methods.causal.oal import fit as fit_oal
from jaxlasso.options import MAX_DRAWS, require_chains_fit, require_choice, require_count
from jaxlasso.results.causal.effect import Effect


def bayesian_oal(
    data: Data,
    outcome: AnyOutcome,
    *,
    treatment: Variable,
    covariates: Names = None,
    force: Names = None,
    treated: Level | None = None,
    event: Level | None = None,
    estimand: Estimand = "ate",
    scale: Scale = "difference",
    by: Modifiers = None,
    weights: Variable | None = None,
    strata: Variable | None = None,
    cluster: Variable | None = None,
    lonely: Lonely = "error",
    replicates: ReplicateWeights | None = None,
    missing: Missing | Sequence[Missing] = "drop",
    trim: Trim = None,
    labels: Wording = None,
    flexible: bool = True,
    estimator: Estimator = "aipw",
    refit: bool = True,
    draws: DrawCount = "auto",
    chains: int = 4,
    warmup: int = 500,
    sweeps: int = 2000,
    seed: int = 0,
    progress: bool = True,
) -> Effect:
    """Estimate a treatment's average effect by the Bayesian outcome-adaptive lasso.

    Each standardised term of the logistic propensity model has a Laplace prior of rate λ, with
    ``λ² ~ Gamma(r, rate n √r)`` and ``r = (s⁻⁸ / n)²``. The strength s, capped at 1, is the term's
    coefficient in the outcome regression over the residual SD. So terms that predict the outcome
    are free, and the others are shrunk away. The effect is drawn by the Bayesian bootstrap: the
    estimate is the draws' mean, and the interval their quantiles, widened as Student's t would.
    With more than one column per five rows, each draw first screens the terms.

    Parameters
    ----------
    data
        A pandas, polars or Arrow table, or a 2-D array, whose columns are ``x0``, ``x1``, ...
    outcome, treatment
        Each a column name or a vector. The outcome is continuous or binary; wrap it in :class:`Log`
        for a ratio of geometric means. :class:`Survival` gives a time to event, and :class:`Rate`
        a count over time at risk.
    covariates
        Column names, or a formula's right-hand side, which is run as Python code. It may be left
        out when the outcome is a vector, and then means every other column.
    force
        Terms that are never penalised.
    treated, event
        The treatment's treated level, and a binary outcome's level that counts. Each is needed
        unless the two values are 0 and a positive number, or words such as no and yes.
    estimand
        Whom the effect is averaged over: everybody, the treated, the controls, or everybody in
        proportion to ``e (1 - e)``, where e is the propensity.
    scale
        How the arms' means, risks or rates are compared. ``"odds_ratio"`` needs a risk.
        ``"rmst"``, the difference in restricted mean time, and ``"hazard_ratio"`` need
        :class:`Survival`. A :class:`Log` outcome is always compared by ``"geometric_ratio"``.
    by
        A column or vector whose levels each get an effect, or a list of them, each taken on its
        own. They are forced into the models.
    weights, strata, cluster
        A survey's design: each a column or a vector. Clusters are nested in strata.
    lonely
        What to do about a stratum with one cluster. ``"certainty"`` gives it no variance,
        ``"adjust"`` measures it from the grand mean, and ``"average"`` gives it the others' mean.
    replicates
        Published :class:`ReplicateWeights`, in place of ``strata`` and ``cluster``.
    missing
        ``"drop"`` uses complete rows. ``"indicator"`` makes a covariate's missingness a level or a
        term. ``"censor"`` weights the rows with an outcome to stand for those without. A list
        may give both.
    trim
        Leave out rows whose propensity is below this or above 1 minus this, or outside a pair.
    labels
        The words that tables, plots and reports show: for a column or a term, for a level wherever
        it occurs, or for a ``(column, level)`` pair.
    flexible
        Add the curves, pairwise interactions and integer-coded categories that the data show, and
        an index of the weak terms if together they confound. ``False`` takes the terms as written.
    estimator
        ``"aipw"`` adds an outcome model to the weights, and is doubly robust. ``"iptw"`` compares
        weighted means.
    refit
        Redo the selection in every draw. ``False`` holds the weights fixed, as the thesis does,
        which can make the interval too wide or too narrow.
    draws
        ``"auto"`` uses control variates, and stops once every estimate and interval is as precise
        as 2,000 plain draws would make it. A number makes exactly so many plain draws.
    chains, warmup, sweeps
        The Gibbs chains on the whole sample, and the sweeps that each discards and keeps.
    seed
        The same seed gives the same result.
    progress
        Show a bar when resampling takes more than a few seconds.

    References
    ----------
    Gaye's thesis on the Bayesian estimation of the outcome-adaptive lasso, chapter 4.

    Examples
    --------
    >>> import jaxlasso as jl
    >>> study = jl.datasets.scenario(1)
    >>> effect = jl.bayesian_oal(study.data, "y", treatment="a", covariates=study.covariates)
    >>> effect.selected[:4]
    ['x1', 'x2', 'x3', 'x4']
    """
    request = Request(**locals())
    require_choice("refit", refit, True, False)
    require_count("chains", chains, 1, 1024)
    require_count("warmup", warmup, 0, MAX_DRAWS)
    require_count("sweeps", sweeps, 10, MAX_DRAWS)
    prepared = prepare(request, selects=True)
    columns = len(prepared.study.candidates)
    require_chains_fit(chains, warmup + sweeps, columns, "Lower `chains`, `warmup` or `sweeps`.")
    method = partial(fit_bayesian_oal, refit=refit, chains=chains, warmup=warmup, sweeps=sweeps)
    return analyse("bayesian_oal", method, request, prepared)


def oal(
    data: Data,
    outcome: AnyOutcome,
    *,
    treatment: Variable,
    covariates: Names = None,
    force: Names = None,
    treated: Level | None = None,
    event: Level | None = None,
    estimand: Estimand = "ate",
    scale: Scale = "difference",
    by: Modifiers = None,
    weights: Variable | None = None,
    strata: Variable | None = None,
    cluster: Variable | None = None,
    lonely: Lonely = "error",
    replicates: ReplicateWeights | None = None,
    missing: Missing | Sequence[Missing] = "drop",
    trim: Trim = None,
    labels: Wording = None,
    flexible: bool = True,
    estimator: Estimator = "aipw",
    draws: DrawCount = "auto",
    seed: int = 0,
    progress: bool = True,
) -> Effect:
    """Estimate a treatment's average effect by the outcome-adaptive lasso.

    The propensity model minimises the summed logistic loss plus ``n^d Σ_t s_t^-γ ‖coef_t‖``, with
    ``γ = 2 (3 - d)``. Of nine values of d, the one kept has the smallest weighted absolute mean
    difference, ``Σ_t s_t |difference_t|``. Every step is repeated on bootstrap resamples.
    The estimate is their mean, and its standard error their SD, less a little in small samples.

    The strengths s and the parameters are those of :func:`bayesian_oal`.

    References
    ----------
    Shortreed and Ertefaie (2017), Outcome-adaptive lasso: variable selection for causal inference.

    Examples
    --------
    >>> import jaxlasso as jl
    >>> study = jl.datasets.scenario(1)
    >>> effect = jl.oal(study.data, "y", treatment="a", covariates=study.covariates)
    >>> effect.selected[:4]
    ['x1', 'x2', 'x3', 'x4']
    """
    request = Request(**locals())
    return analyse("oal", fit_oal, request, prepare(request, selects=True))


def ipw(
    data: Data,
    outcome: AnyOutcome,
    *,
    treatment: Variable,
    covariates: Names = None,
    force: Names = None,
    treated: Level | None = None,
    event: Level | None = None,
    estimand: Estimand = "ate",
    scale: Scale = "difference",
    by: Modifiers = None,
    weights: Variable | None = None,
    strata: Variable | None = None,
    cluster: Variable | None = None,
    lonely: Lonely = "error",
    replicates: ReplicateWeights | None = None,
    missing: Missing | Sequence[Missing] = "drop",
    trim: Trim = None,
    labels: Wording = None,
    flexible: bool = True,
    estimator: Estimator = "aipw",
    refit: bool = True,
    draws: DrawCount = "auto",
    seed: int = 0,
    progress: bool = True,
) -> Effect:
    """Estimate a treatment's average effect by weighting on every covariate, with no selection.

    The estimate uses the maximum-likelihood logistic propensity model of the whole sample. The
    standard error and interval come from the Bayesian bootstrap, which refits the models in every
    draw unless ``refit`` is false.

    The parameters are those of :func:`bayesian_oal`. Here ``force`` only says which of several
    collinear terms to keep.

    Examples
    --------
    >>> import jaxlasso as jl
    >>> study = jl.datasets.scenario(1)
    >>> effect = jl.ipw(study.data, "y", treatment="a", covariates=study.covariates)
    >>> len(effect.selected)
    20
    """
    request = Request(**locals())
    require_choice("refit", refit, True, False)
    method = partial(fit_ipw, refit=refit)
    return analyse("ipw", method, request, prepare(request, selects=False))
