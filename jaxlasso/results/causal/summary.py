"""An effect in words."""

import pandas as pd

from jaxlasso.results.causal.findings import CENSORED, Findings
from jaxlasso.results.summary import Summary, chain_facts, lay_out, precise_to


def summarise(effect: Findings) -> Summary:
    """Lay out the estimate, the terms with their balance, and the notes."""
    tables = [written(effect.means(), mean_name(effect))]
    if not effect.subgroup_sizes.empty:
        against_first = effect.contrasts().iloc[: len(effect.subgroup_sizes) - 1]
        tables += [written(pd.concat([effect.subgroups(), against_first]), measure(effect))]
    headline = "\n\n".join([_headline(effect), *(table.to_string() for table in tables)])
    return lay_out(headline, facts(effect), _terms(effect), effect.notes)


def contrast(effect: Findings) -> str:
    """Name the arms compared, and the outcome."""
    control, treated = effect.arms
    outcome = effect.outcome if effect.event is None else f"{effect.outcome} = {effect.event}"
    return f"{effect.treatment} = {treated} (against {control}) on {outcome}"


def measure(effect: Findings) -> str:
    """Name the effect's scale."""
    binary = effect.event is not None
    return {
        "difference": "Risk difference" if binary else "Mean difference",
        "ratio": "Risk ratio" if binary else "Ratio of means",
        "odds_ratio": "Odds ratio",
        "geometric_ratio": "Geometric-mean ratio",
    }[effect.scale]


def mean_name(effect: Findings) -> str:
    """Name what ``means`` holds."""
    if effect.scale == "geometric_ratio":
        return "Geometric mean"
    return "Mean" if effect.event is None else "Risk"


def written(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Write estimates and intervals to the digits that their width supports."""
    digits = precise_to((table["high"] - table["low"]).min() * 2.5)  # two digits of the SE
    text = table[["estimate", "low", "high"]].map(f"{{:.{digits}f}}".format)
    index = [f"{table.index.name} = {level}" for level in table.index]
    columns = {name: text["estimate"], "95% interval": text["low"] + " to " + text["high"]}
    return pd.DataFrame(columns).set_axis(index)


def result(effect: Findings) -> tuple[str, str, str]:
    """Write the estimate, its interval and its standard error."""
    ratio = effect.scale != "difference"
    digits = precise_to(effect.std_error * (10 * effect.estimate if ratio else 1))
    estimate, low, high = (f"{value:.{digits}f}" for value in (effect.estimate, *effect.interval()))
    error = f"{effect.std_error:.{precise_to(effect.std_error)}f}"
    name = "SE of its log" if ratio else "SE"
    return estimate, f"95% interval {low} to {high}", f"{name} {error}"


def facts(effect: Findings) -> dict[str, str]:
    """State what a reviewer asks first."""
    control, treated = effect.overlap().to_dict("records")

    def by_arm(column: str) -> str:
        return f"{treated[column]:.0f} treated, {control[column]:.0f} control"

    censored, e_value = effect.counts.get(CENSORED), effect.e_value()
    rows = f"{effect.n}: {by_arm('rows')}"
    stated = {
        "Rows": f"{rows}; {censored} lack the outcome" if censored else rows,
        "Trimmed": "" if effect.trim == (0, 1) else by_arm("trimmed"),
        "Survey": effect.survey,
        "Weights": f"largest {effect.weights.max():.1f}; effective size {by_arm('effective_size')}",
        "E-value": f"{e_value.estimate:.2f}, and {e_value.interval:.2f} for the interval",
        "Draws": _draws(effect),
        "Chains": _chains(effect),
        "Kept": f"{len(effect.selected)} of {len(effect.inclusion)} terms",
        "Index": _index(effect),
    }
    return {name: fact for name, fact in stated.items() if fact}


def term_table(effect: Findings) -> pd.DataFrame:
    """Write whether each term was kept, beside its largest standardised differences.

    Of the terms screened out, only those that a tenth of the draws kept are listed.
    """
    balance, terms = effect.balance(), effect.terms()
    terms = terms[
        terms["strength"].notna() | terms["inclusion"].isna() | (terms["inclusion"] >= 0.1)
    ]
    worst = balance[["before", "after"]].abs().groupby(balance["term"].to_numpy()).max()

    def write(column: pd.Series, style: str) -> pd.Series:
        return column.map(style.format, na_action="ignore")

    columns = {
        "kept": terms["kept"].map({True: "yes", False: "no"}),
        "why": terms["reason"],
        "strength": write(terms["strength"], "{:.3f}"),
        "outcome score": write(terms["score"], "{:.1f}"),
        "penalty": write(terms["penalty"], "{:.2g}"),
        "in draws": write(terms["inclusion"], "{:.0%}"),
        "|SMD| before": write(worst["before"], "{:.3f}"),
        "|SMD| after": write(worst["after"], "{:.3f}"),
    }
    return pd.DataFrame(columns, terms.index, dtype=object).fillna("")


def _draws(effect: Findings) -> str:
    of_estimate, of_ends = (error / effect.std_error for error in effect.monte_carlo_error)
    error = f"Monte Carlo error {of_estimate:.2f} SE, and {of_ends:.2f} SE for the interval"
    return f"{len(effect.draws) + effect.failed}, of which {effect.failed} failed; {error}"


def _chains(effect: Findings) -> str:
    if effect.posterior is None:
        return ""
    return f"of the propensity model: {chain_facts(effect.posterior)}"


def _index(effect: Findings) -> str:
    if not effect.indexed:
        return ""
    draws = "all" if effect.index_share > 0.995 else f"{max(effect.index_share, 0.01):.0%} of the"
    return f"{len(effect.indexed)} weak terms were also adjusted for together, in {draws} draws"


def _headline(effect: Findings) -> str:
    lines = [
        f"{effect.method}, {effect.estimator.upper()}",
        f"Average effect of {contrast(effect)}",
    ]
    if (effect.estimand, effect.trim, effect.scale) != ("ate", (0, 1), "difference"):
        lines.append(f"{measure(effect)} among {effect.population}")
    return "\n".join([*lines, "", "  " + "   ".join(result(effect))])


def _terms(effect: Findings) -> str:
    table = term_table(effect)
    table = table[table.index.isin(effect.inclusion.index)]
    table.loc[effect.forced, "kept"] = "forced"
    brief = table.drop(columns=["why", "strength", "penalty"])
    return brief.to_string() if len(brief) else "No usable covariate."
