"""Summaries as text: their common layout, and an effect's."""

import math
import textwrap
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from jaxlasso.results.effect import Effect

WIDTH = 88
MAX_ROWS = 80


class Summary(str):
    """Text that shows without quotes at a prompt and in a notebook."""

    __slots__ = ()
    __repr__ = str.__str__


def summarise(effect: "Effect") -> Summary:
    """Lay out the estimate, the terms with their balance, and the notes."""
    return lay_out(_headline(effect), _facts(effect), _terms(effect), effect.notes)


def lay_out(headline: str, facts: dict[str, str], table: str, notes: list[str]) -> Summary:
    """Join the parts that every summary has."""
    sections = [headline, "\n".join(f"{name:<9}{fact}" for name, fact in facts.items()), table]
    if notes:
        items = (textwrap.fill(f"- {note}", WIDTH, subsequent_indent="  ") for note in notes)
        sections.append("\n".join(["Notes", *items]))
    return Summary("\n\n".join(sections))


def tabulate(table: pd.DataFrame, formats: dict[str, str] | None = None) -> str:
    """Write numbers to four digits, unless their column has a format, and NaN as a blank."""
    formatters: Any = {name: style.format for name, style in (formats or {}).items()}
    return table.to_string(
        float_format="{:.4g}".format, formatters=formatters, na_rep="", max_rows=MAX_ROWS
    )


def chain_facts(posterior: pd.DataFrame) -> str:
    """State the worst of the chains' diagnostics."""
    return (
        f"largest R-hat {posterior['r_hat'].max():.3f}, smallest ESS {posterior['ess'].min():.0f}"
    )


def contrast(effect: "Effect") -> str:
    """Name the arms compared, and the outcome."""
    control, treated = effect.arms
    outcome = effect.outcome if effect.event is None else f"{effect.outcome} = {effect.event}"
    return f"{effect.treatment} = {treated} (against {control}) on {outcome}"


def precise_to(std_error: float) -> int:
    """Count the decimals that show three significant digits of a standard error."""
    return min(max(2 - math.floor(math.log10(std_error or 1)), 0), 15)


def _headline(effect: "Effect") -> str:
    digits = precise_to(effect.std_error)
    estimate, error, low, high = (
        f"{value:.{digits}f}" for value in (effect.estimate, effect.std_error, *effect.interval())
    )
    return (
        f"{effect.method}, {effect.estimator.upper()}\n"
        f"Average effect of {contrast(effect)}\n\n"
        f"  {estimate}   95% interval {low} to {high}   SE {error}"
    )


def _facts(effect: "Effect") -> dict[str, str]:
    treated, control = effect.weights[effect.treated], effect.weights[~effect.treated]
    effective = [arm.sum() ** 2 / (arm**2).sum() for arm in (treated, control)]
    facts = {
        "Rows": f"{effect.n}: {len(treated)} treated, {len(control)} control",
        "Weights": f"largest {effect.weights.max():.1f}; effective size "
        f"{effective[0]:.0f} treated, {effective[1]:.0f} control",
        "Draws": f"{len(effect.draws) + effect.failed}, of which {effect.failed} failed",
    }
    if effect.posterior is not None:
        facts["Chains"] = chain_facts(effect.posterior)
    facts["Kept"] = f"{len(effect.selected)} of {len(effect.inclusion)} terms"
    return facts


def _terms(effect: "Effect") -> str:
    balance, terms = effect.balance(), effect.inclusion.index
    worst = balance[["before", "after"]].abs().groupby(balance["term"].to_numpy()).max()
    status = dict.fromkeys(effect.selected, "yes") | dict.fromkeys(effect.forced, "forced")
    table = pd.DataFrame(
        {
            "kept": [status.get(term, "no") for term in terms],
            "in draws": effect.inclusion.map("{:.0%}".format),
            "|SMD| before": worst["before"].reindex(terms),
            "|SMD| after": worst["after"].reindex(terms),
        },
        index=terms.rename(None),
    )
    return table.to_string(float_format="{:.3f}".format) if len(terms) else "No usable covariate."
