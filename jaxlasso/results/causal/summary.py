"""An effect on one screen: its warnings, the effect, and the terms that matter most."""

from typing import Any

import numpy as np
import pandas as pd

from jaxlasso.results import document
from jaxlasso.results.causal import side_by_side, wording
from jaxlasso.results.causal.balance import NOTABLE_DIFFERENCE
from jaxlasso.results.causal.baseline import ARMS, written_smd
from jaxlasso.results.causal.findings import CENSORED, Findings
from jaxlasso.results.summary import Summary, bullets, chain_facts, list_facts, precise_to, shorten

MOST_TERMS, MOST_NOTES, LONGEST_NAME = 8, 4, 28


def summarise(effect: Findings) -> Summary:
    """Lay the summary out as text."""
    title = f"{method(effect)}\n{wording.estimand(effect)} of {wording.contrast(effect)}"
    unit = 100 if wording.in_points(effect) else 1
    result_line = "  " + "   ".join([wording.measure_and_unit(effect), *result(effect, unit)])
    terms = _leading_terms(effect)
    brief = terms.drop(columns="In outcome model").rename(lambda name: shorten(name, LONGEST_NAME))
    sections = [
        *bullets("Warnings", effect.warnings),
        title,
        result_line,
        _means(effect).to_string(),
        *([_subgroups_as_text(effect)] if effect._subgroups else []),
        list_facts(facts(effect) | computation(effect)),
        brief.to_string() if len(brief) else "No usable covariate.",
        *bullets("Notes", _notes(effect)),
    ]
    return Summary("\n\n".join(sections))


def summary_parts(effect: Findings) -> list[document.Part]:
    """Give the same summary for a notebook."""
    parts: list[document.Part] = [
        document.Warnings(effect.warnings),
        document.Paragraph(f"{method(effect)}: the effect of {wording.contrast(effect)}"),
        finding(effect),
        document.Table(_means(effect)),
    ]
    if effect._subgroups:
        parts.append(document.Table(side_by_side.by_subgroup(effect).text()))
    terms = document.Table(_leading_terms(effect))
    stated = document.Facts(facts(effect) | computation(effect))
    return [*parts, stated, terms, document.Items(_notes(effect))]


def method(effect: Findings) -> str:
    """Name the method and the estimator."""
    return f"{effect.method}, {effect.estimator.upper()}"


def finding(effect: Findings) -> document.Finding:
    """State the effect as a paper would."""
    caption = f"{wording.measure_and_unit(effect)} ({wording.estimand(effect)}, with 95% CI)"
    rows = side_by_side.EffectRows(side_by_side.overall(effect, 0.95), effect, effect.arms, 0.95)
    return document.Finding(caption, rows.text().iloc[0].iloc[-1])


def result(effect: Findings, factor: float = 1) -> tuple[str, str, str]:
    """Write the estimate, its interval and its standard error, each times a ``factor``."""
    ratio, std_error = wording.is_ratio(effect.scale), factor * effect.std_error
    digits = precise_to(std_error * (10 * effect.estimate if ratio else 1))
    values = effect.estimate, *effect.interval()
    estimate, low, high = (f"{factor * value:.{digits}f}" for value in values)
    name = "SE of its log" if ratio else "SE"
    return estimate, f"95% CI {low} to {high}", f"{name} {std_error:.{precise_to(std_error)}f}"


def facts(effect: Findings) -> dict[str, str]:
    """State what a reviewer asks first."""
    control, treated = effect.overlap().to_dict("records")

    def by_arm(column: str) -> str:
        return f"{treated[column]:.0f} treated, {control[column]:.0f} control"

    censored, e_value = effect.counts.get(CENSORED), effect.e_value()
    rows, (low, high) = f"{effect.n}: {by_arm('rows')}", effect.trim
    trimmed = f"{by_arm('trimmed')}, to keep a propensity from {low:g} to {high:g}"
    stated = {
        "Rows": f"{rows}; {censored} lack the outcome" if censored else rows,
        "Trimmed": "" if effect.trim == (0, 1) else trimmed,
        "Lost": _censoring(effect),
        "Survey": effect.survey,
        "Weights": f"largest {effect.weights.max():.1f}; effective size {by_arm('effective_size')}",
        "E-value": f"{e_value.estimate:.2f}, and {e_value.interval:.2f} for the interval",
        "Kept": f"{len(effect.selected)} of {len(effect.inclusion)} terms",
        "Index": _index(effect),
        "Balance": _balance(effect),
    }
    return {name: fact for name, fact in stated.items() if fact}


def computation(effect: Findings) -> dict[str, str]:
    """State how far the draws and any chains can be trusted."""
    if effect.posterior is None:
        return {"Draws": _draws(effect)}
    chains = f"of the propensity model: {chain_facts(effect.posterior)}"
    return {"Draws": _draws(effect), "Chains": chains}


def term_table(effect: Findings) -> pd.DataFrame:
    """Write each usable term's selection and imbalance, from the most biasing down."""
    terms = effect.terms().dropna(subset="inclusion")
    importance = terms[["bias_before", "bias_after"]].abs().max(axis=1)
    terms = terms.iloc[np.argsort(-importance.to_numpy(), kind="stable")]
    kept = np.where(terms["kept"], "yes", "no")
    columns: dict[str, Any] = {
        "Kept": np.where(terms["reason"] == "forced", "forced", kept),
        "In draws": terms["inclusion"].map("{:.0%}".format),
        "SMD before": terms["smd_before"].map(written_smd),
        "SMD after": terms["smd_after"].map(written_smd),
        "Bias before": terms["bias_before"].map("{:z.2f} SE".format),
        "Bias after": terms["bias_after"].map("{:z.2f} SE".format),
        "In outcome model": np.where(terms["in_outcome_model"], "yes", "no"),
    }
    return pd.DataFrame({name: list(own) for name, own in columns.items()}, terms.index)


def balance_remark(effect: Findings) -> str:
    """Say how many terms stay unbalanced, and how far they could move the estimate."""
    left = _unbalanced(effect)
    if left.empty:
        return "After weighting, no term has a standardised difference beyond 0.1."

    def worst(terms: pd.DataFrame) -> str:
        bias = terms["bias_after"].abs()
        return f"{bias.max():.2f} standard errors ({bias.idxmax()})"

    corrected, others = left[left["in_outcome_model"]], left[~left["in_outcome_model"]]
    sentences = [
        f"After weighting, the standardised difference is beyond 0.1 in {len(left)} of the "
        f"{len(effect.inclusion)} terms."
    ]
    if len(corrected):
        sentences.append(
            f"The outcome model adjusts for {len(corrected)} of them; without it, one could move "
            f"the estimate by at most {worst(corrected)}."
        )
    if len(others):
        among = f"Of the other {len(others)}, the" if len(corrected) else "The"
        sentences.append(f"{among} most that one could move the estimate is {worst(others)}.")
    return " ".join(sentences)


def _censoring(effect: Findings) -> str:
    if effect._period is None or effect._period.censoring is None:
        return ""
    if effect._period.censoring == "independent":
        return "censoring is taken as independent within each arm"
    return "censoring may depend on the treatment and the covariates"


def _unbalanced(effect: Findings) -> pd.DataFrame:
    terms = effect.terms().dropna(subset="inclusion")
    return terms[terms["smd_after"].abs() > NOTABLE_DIFFERENCE]


def _balance(effect: Findings) -> str:
    if (left := _unbalanced(effect)).empty:
        return "no SMD over 0.1"
    uncorrected = left["bias_after"][~left["in_outcome_model"]].abs()
    count = f"SMD over 0.1 in {len(left)} {'term' if len(left) == 1 else 'terms'}"
    if uncorrected.empty:
        return f"{count}, which the outcome model adjusts for"
    return f"{count}; the largest bias that no model corrects is {uncorrected.max():.2f} SE"


def _means(effect: Findings) -> pd.DataFrame:
    cells = effect._cells
    counts = [wording.counts_by_arm(cells, arm)[0] for arm in ARMS]
    columns = {wording.counted("treated_events" in cells).capitalize(): counts}
    if effect._period is not None:
        columns["Person-time"] = wording.person_time(cells.iloc[0][[f"{arm}_time" for arm in ARMS]])
    means = wording.with_intervals(wording.mean_factor(effect) * effect.means())
    columns[f"Adjusted {wording.mean_name(effect).lower()} (95% CI)"] = means
    return pd.DataFrame(columns, wording.arm_names(effect))


def _subgroups_as_text(effect: Findings) -> str:
    rows = side_by_side.by_subgroup(effect)
    table = rows.text().iloc[:-1, 2:]
    indents = np.where(rows.table["indented"].iloc[:-1].notna(), "  ", "")
    table.index = pd.Index(indents + table.index.to_numpy(str))
    return table.rename(columns=lambda heading: heading.replace("\n", " ")).to_string()


def _leading_terms(effect: Findings) -> pd.DataFrame:
    return term_table(effect).iloc[:MOST_TERMS]


def _notes(effect: Findings) -> list[str]:
    notes = effect._remarks
    if len(notes) > MOST_NOTES + 1:
        notes = [*notes[:MOST_NOTES], f"`notes` has {len(notes) - MOST_NOTES} more."]
    if len(effect.inclusion) > MOST_TERMS:
        notes = [f"`terms()` has all {len(effect.inclusion)} terms.", *notes]
    return notes


def _draws(effect: Findings) -> str:
    made = f"{len(effect.draws) + effect.failed}, of which {effect.failed} failed"
    if effect._procedure.replicates:
        return made
    of_estimate, of_ends = (error / effect.std_error for error in effect.monte_carlo_error)
    return f"{made}; Monte Carlo error {of_estimate:.2f} SE, and {of_ends:.2f} SE for the interval"


def _index(effect: Findings) -> str:
    if not effect.indexed:
        return ""
    draws = "all" if effect.index_share > 0.995 else f"{max(effect.index_share, 0.01):.0%} of the"
    return f"{len(effect.indexed)} weak terms were also adjusted for together, in {draws} draws"
