"""A paragraph for a paper's methods section, which states what one call did."""

from importlib.metadata import version

from jaxlasso.results.causal import wording
from jaxlasso.results.causal.findings import CENSORED, Findings

REFERENCES = {
    "oal": "Shortreed SM, Ertefaie A. Outcome-adaptive lasso: variable selection for causal "
    "inference. Biometrics. 2017;73:1111-1122.",
    "bayesian_oal": "Gaye SA. Estimation bayésienne du lasso adaptatif pour l'issue. Master's "
    "thesis, Université Laval.",
    "aipw": "Robins JM, Rotnitzky A, Zhao LP. Estimation of regression coefficients when some "
    "regressors are not always observed. J Am Stat Assoc. 1994;89:846-866.",
    "iptw": "Lunceford JK, Davidian M. Stratification and weighting via the propensity score in "
    "estimation of causal treatment effects: a comparative study. Stat Med. 2004;23:2937-2960.",
    "Kaplan-Meier": "Kaplan EL, Meier P. Nonparametric estimation from incomplete observations. "
    "J Am Stat Assoc. 1958;53:457-481.",
    "Aalen-Johansen": "Aalen OO, Johansen S. An empirical transition matrix for non-homogeneous "
    "Markov chains based on censored observations. Scand J Stat. 1978;5:141-150.",
    "censoring": "Robins JM, Finkelstein DM. Correcting for noncompliance and dependent censoring "
    "in an AIDS clinical trial with inverse probability of censoring weighted (IPCW) log-rank "
    "tests. Biometrics. 2000;56:779-788.",
    "overlap": "Li F, Morgan KL, Zaslavsky AM. Balancing covariates via propensity score "
    "weighting. J Am Stat Assoc. 2018;113:390-400.",
    "cap": "Ionides EL. Truncated importance sampling. J Comput Graph Stat. 2008;17:295-311.",
    "bootstrap": "Efron B. Estimation and accuracy after model selection. J Am Stat Assoc. "
    "2014;109:991-1007.",
    "dirichlet": "Rubin DB. The Bayesian bootstrap. Ann Stat. 1981;9:130-134.",
    "clusters": "Rao JNK, Wu CFJ. Resampling inference with complex survey data. J Am Stat Assoc. "
    "1988;83:231-241.",
    "replicates": "Rust KF, Rao JNK. Variance estimation for complex surveys using replication "
    "techniques. Stat Methods Med Res. 1996;5:283-310.",
    "imputation": "Rubin DB. Multiple Imputation for Nonresponse in Surveys. Wiley; 1987.",
    "e_value": "VanderWeele TJ, Ding P. Sensitivity analysis in observational research: "
    "introducing the E-value. Ann Intern Med. 2017;167:268-274.",
}
ESTIMANDS = {
    "ate": "the average treatment effect (ATE)",
    "att": "the average treatment effect in the treated (ATT)",
    "atc": "the average treatment effect in the controls (ATC)",
    "overlap": "the average treatment effect in the overlap population (ATO)",
}
LONELY = {
    "certainty": "was taken as sampled with certainty",
    "adjust": "was centred on the grand mean",
    "average": "was given the other strata's average variance",
}
OUTCOME_MODELS = {
    "gaussian": "a linear outcome model",
    "binomial": "a logistic outcome model",
    "poisson": "log-linear models of the event rate and of the time at risk",
    "cox": "a Cox model of each event's hazard",
}
MOST_LISTED = 25


class _Citations:
    """Numbers the references in the order in which they are cited."""

    def __init__(self) -> None:
        self.keys = list[str]()

    def __call__(self, key: str) -> str:
        self.keys.append(key)
        return f"[{len(self.keys)}]"


def describe_methods(effect: Findings) -> tuple[str, list[str]]:
    """Write the paragraph, and its numbered references."""
    cite = _Citations()
    topics = _question, _rows, _selection, _estimator, _follow_up, _interval, _checks
    sentences = [sentence for topic in topics for sentence in topic(effect, cite)]
    references = [f"{number}. {REFERENCES[key]}" for number, key in enumerate(cite.keys, 1)]
    return " ".join(sentences), references


def _question(effect: Findings, cite: _Citations) -> list[str]:
    measure = wording.measure(effect).lower()
    target = ESTIMANDS[effect.estimand]
    if effect.estimand == "overlap":
        target += f" {cite('overlap')}"
    article = "an" if measure[0] == "o" else "a"
    return [f"We estimated {target} of {wording.contrast(effect)}, as {article} {measure}."]


def _rows(effect: Findings, cite: _Citations) -> list[str]:
    procedure, counts = effect._procedure, effect.counts
    reasons = {"Of weight zero": "a weight of zero", "Dropped for missing values": "missing values"}
    excluded = [f"{counts[step]:,} with {why}" for step, why in reasons.items() if step in counts]
    after = f", after the exclusion of {' and '.join(excluded)}" if excluded else ""
    sentences = [f"The analysis included {effect.n:,} observations{after}."]
    if effect.scale == "geometric_ratio":
        sentences.append("The outcome was analysed by its logarithm.")
    if procedure.imputations:
        sentences.append(
            f"It was repeated on {procedure.imputations} imputed data sets, and pooled by Rubin's "
            f"rules {cite('imputation')}."
        )
    if procedure.marks_missing:
        sentences.append("Missing covariate values were handled with missingness indicators.")
    if censored := counts.get(CENSORED):
        sentences.append(
            f"The outcome was missing in {censored:,}, and the others were weighted by the inverse "
            "probability of its being observed."
        )
    if procedure.weighted:
        sentences.append("Sampling weights were applied in the models and in the estimates.")
    return sentences


def _selection(effect: Findings, cite: _Citations) -> list[str]:
    procedure, terms = effect._procedure, effect.inclusion.index.tolist()
    if not terms:
        return ["No covariate could be used, so nothing was adjusted for."]
    sentences = []
    if procedure.flexible:
        sentences.append(
            "The covariates were first searched for nonlinear terms, categories and pairwise "
            "interactions that predict the outcome."
        )
    if procedure.function == "ipw":
        model = f"a logistic regression on {_listed(effect, terms)}"
        return [*sentences, f"The propensity score came from {model}."]
    bayesian = procedure.function == "bayesian_oal"
    form = f"the Bayesian form {cite('bayesian_oal')} of " if bayesian else ""
    sentences.append(
        f"A logistic propensity score model was chosen from {_count_terms(len(terms))} by {form}"
        f"the outcome-adaptive lasso {cite('oal')}, which penalises a term less the better it "
        "predicts the outcome."
    )
    if procedure.screened:
        sentences.append("Since the terms were many, a forward selection screened them.")
    if effect.forced:
        sentences.append(f"The model always included {_listed(effect, effect.forced)}.")
    if chosen := [term for term in effect.selected if term not in effect.forced]:
        where = " in at least half of the resamples" if procedure.refit else ""
        sentences.append(f"The selection kept {_listed(effect, chosen)}{where}.")
    if effect.indexed:
        share = f", in {max(effect.index_share, 0.01):.0%} of the resamples"
        sentences.append(
            f"The model also had one index of the {_count_terms(len(effect.indexed))} that were "
            f"weak alone{share if effect.index_share < 0.995 else ''}."
        )
    return sentences


def _estimator(effect: Findings, cite: _Citations) -> list[str]:
    if effect.estimator == "aipw":
        estimator = f"augmented inverse probability weighting {cite('aipw')}"
        others = "" if effect._procedure.function == "ipw" else " and any other clear predictors"
        model = f"{OUTCOME_MODELS[effect._procedure.outcome_model]} on the same terms{others}"
        sentences = [f"The effect was estimated by {estimator}, with {model}."]
    else:
        estimator = f"normalised inverse probability of treatment weighting {cite('iptw')}"
        sentences = [f"The effect was estimated by {estimator}."]
    if effect._procedure.capped:
        sentences.append(f"Extreme weights were truncated {cite('cap')}.")
    if effect.trim != (0, 1):
        sentences.append(
            "Observations with a propensity score outside {:g} to {:g} ({:,} in all) were trimmed, "
            "so the effect applies to the others.".format(*effect.trim, effect.trimmed.sum())
        )
    return sentences


def _follow_up(effect: Findings, cite: _Citations) -> list[str]:
    period = effect._period
    if period is None:
        return []
    if effect._curves is None:
        return ["Each arm's rate was its mean number of events over its mean time at risk."]
    curve = "Aalen-Johansen" if period.competing else "Kaplan-Meier"
    how = "augmented" if effect.estimator == "aipw" else "weighted"
    sentences = [f"Risks came from the {how} {curve} curves {cite(curve)}."]
    if period.competing:
        levels = [effect._labels.level(effect.outcome, level) for level in period.competing]
        name = effect._labels.column(effect.outcome)
        sentences.append(f"An event with {name} = {' or '.join(levels)} was a competing risk.")
    if period.censoring == "adjusted":
        sentences.append(
            "Observations were also weighted by the inverse probability of remaining uncensored "
            f"{cite('censoring')}, from Cox models on the treatment and the terms."
        )
    elif period.censoring == "independent":
        sentences.append("Censoring was taken as independent within each arm.")
    if effect.scale == "rmst":
        sentences.append("A restricted mean was the area above an arm's curve of risk.")
    if effect.scale == "hazard_ratio":
        sentences.append(
            "The hazard ratio was marginal: that of a Cox model fitted to those curves."
        )
    return sentences


def _interval(effect: Findings, cite: _Citations) -> list[str]:
    procedure = effect._procedure
    made = len(effect.draws) + effect.failed
    kind = "Confidence"
    if procedure.replicates:
        source = (
            f"the survey's {made:,} {procedure.replicates} replicate weights {cite('replicates')}"
        )
    elif procedure.clustered:
        source = f"{made:,} bootstrap resamples of the clusters {cite('clusters')}"
    elif procedure.function == "oal":
        source = f"{made:,} bootstrap resamples {cite('bootstrap')}"
    else:
        source = f"{made:,} Bayesian bootstrap draws {cite('dirichlet')}"
        kind = "Credible" if procedure.function == "bayesian_oal" else kind
    steps = (
        "the models were refitted" if procedure.function == "ipw" else "the selection was redone"
    )
    handling = f"in each of which {steps}" if procedure.refit else "with the models held fixed"
    sentences = [f"{kind} intervals (95% CI) came from {source}, {handling}."]
    if procedure.function != "ipw" and not procedure.replicates:
        sentences.append("The estimate is their mean.")
    if procedure.imputations:
        sentences.append("That number is the total over the imputed data sets.")
    if procedure.replicates or procedure.clustered:
        design = effect.survey.removeprefix("sampling weights; ").replace(";", " and")
        sentences.append(f"The intervals used Student's t, for a design of {design}.")
    if procedure.controlled:
        sentences.append("Control variates reduced the Monte Carlo error.")
    if effect.failed:
        sentences.append(f"Failed resamples ({effect.failed:,}) were left out.")
    if procedure.lonely:
        sentences.append(f"A stratum with one cluster {LONELY[procedure.lonely]}.")
    return sentences


def _checks(effect: Findings, cite: _Citations) -> list[str]:
    sentences = []
    if modifiers := [*dict.fromkeys(modifier for modifier, _ in effect._subgroups)]:
        sentences.append(
            f"The effect was also estimated at each level of {_listed(effect, modifiers)}, with a "
            "Wald test of interaction on the same scale."
        )
    return [
        *sentences,
        "Balance was judged by standardised mean differences, and sensitivity to unmeasured "
        f"confounding by the E-value {cite('e_value')}.",
        f"The software was jaxlasso {version('jaxlasso')}.",
    ]


def _count_terms(count: int) -> str:
    return "1 term" if count == 1 else f"{count:,} terms"


def _listed(effect: Findings, terms: list[str]) -> str:
    """Name the terms, or count them if they are many."""
    if len(terms) > MOST_LISTED:
        return _count_terms(len(terms))
    *others, last = names = effect._labels.terms(terms)
    separator = "; " if any("," in name for name in names) else ", "
    return f"{separator.join(others)} and {last}" if others else last
