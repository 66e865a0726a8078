"""What an effect's report holds, and writing it to a file."""

import platform
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from jaxlasso.results import html
from jaxlasso.results.causal import plots, side_by_side, summary, wording
from jaxlasso.results.causal.balance import NOTABLE_DIFFERENCE, STAGES
from jaxlasso.results.causal.findings import Findings
from jaxlasso.results.causal.labels import AFFIRMATIVE
from jaxlasso.results.causal.methods_text import describe_methods
from jaxlasso.results.causal.results_table import as_text, unselected_notes
from jaxlasso.results.document import (
    Document,
    Facts,
    Heading,
    Items,
    Paragraph,
    Part,
    Picture,
    Table,
    Warnings,
)
lazy from jaxlasso.results.word import write as write_word

LIBRARIES = ["jaxlasso", "jax", "numpy", "scipy", "pandas", "formulaic"]
MOST_TERMS = 25  # of those that could bias most, and again of those that stay unbalanced
OVERLAP = {
    "rows": ("Rows", "{:,}"),
    "trimmed": ("Trimmed", "{:,}"),
    "effective_size": ("Effective size", "{:,.0f}"),
    "largest_weight": ("Largest weight", "{:.1f}"),
    "largest_share": ("Its share of the arm", "{:.1%}"),
    "least_propensity": ("Least propensity", "{:.3f}"),
    "greatest_propensity": ("Greatest propensity", "{:.3f}"),
}
CAUSAL = (
    "The effect is causal only if the covariates precede the treatment and include every "
    "confounder, which the data cannot show. The E-value is the least risk ratio that an "
    "unmeasured confounder would need with both the treatment and the outcome to explain it away."
)
BASELINE = (
    "Cells are mean (SD) or n (%). Each n counts real rows. Means and percentages are weighted, by "
    "any sampling weights at both stages. SMD is the standardised mean difference, treated minus "
    "control, in bold beyond 0.1. For three or more levels it is Yang and Dalton's distance, which "
    "has no sign."
)
TERMS = (
    "A term is kept if at least half of the draws kept it. Bias is how far its imbalance would "
    "move a comparison of weighted means, in standard errors of the estimate: the imbalance times "
    "the term's slope on the outcome. Where the outcome model has the term, it corrects that bias."
)


def write(effect: Findings, path: Path) -> None:
    """Write a Word file if the path asks for one, and otherwise HTML."""
    if path.suffix.lower() == ".docx":
        try:
            save = write_word
        except ModuleNotFoundError as error:
            raise ImportError(
                "A Word report needs python-docx: `pip install python-docx`."
            ) from error
        save(_contents(effect), path)
    elif path.suffix.lower() in (".doc", ".pdf", ".odt", ".rtf"):
        raise ValueError(f"A report is `.html` or `.docx`. Save one of those as `{path.suffix}`.")
    else:
        path.write_text(html.page(_contents(effect)), encoding="utf-8")


def _contents(effect: Findings) -> Document:
    sections = _results, _subgroups, _baseline, _balance, _overlap, _methods, _details
    parts = [part for section in sections for part in section(effect)]
    return Document(f"Effect of {wording.contrast(effect)}", summary.method(effect), parts)


def _picture(effect: Findings, kind: str, caption: str) -> Picture:
    return Picture(partial(plots.draw, effect, kind), caption)


def _results(effect: Findings) -> list[Part]:
    counted = "are of rows with an outcome"
    if effect._curves is not None:
        counted = f"and person-time run up to {wording.horizon(effect)}"
    note = f"Counts {counted}. The crude comparison adjusts for nothing"
    note += ", but allows for the survey's design." if effect.survey else "."
    if effect._unselected is not None:
        note += " The adjusted one is the main analysis, in which the covariates were selected."
    note = " ".join([note, *map(effect._labels.within, unselected_notes(effect))])
    return [
        summary.finding(effect),
        Warnings([*map(effect._labels.within, effect.warnings)]),
        Heading("Results"),
        Table(as_text(effect, 0.95)),
        Paragraph(note, quiet=True),
        *_curves(effect),
        _picture(effect, "forest", "The effect before and after adjustment."),
        Facts(summary.facts(effect)),
        Paragraph(CAUSAL, quiet=True),
    ]


def _curves(effect: Findings) -> list[Part]:
    caption = (
        "The risk over time, had everybody been in each arm, with pointwise bands. The numbers at "
        "risk count real rows."
    )
    return [] if effect._curves is None else [_picture(effect, "curves", caption)]


def _subgroups(effect: Findings) -> list[Part]:
    if not effect._subgroups:
        return []
    rows = side_by_side.by_subgroup(effect)
    caption = (
        "The adjusted effect in each subgroup. Each P tests that it is the same at all levels."
    )
    return [
        Heading("Subgroups"),
        _picture(effect, "subgroups", caption),
        Table(rows.text(), indented=np.flatnonzero(rows.table["indented"].notna()).tolist()),
    ]


def _baseline(effect: Findings) -> list[Part]:
    """Give a factor a row of its own, with its one SMD, above its levels."""
    table, names, rows, indented = effect.baseline(), list[str](), list[list[str]](), list[int]()
    is_smd = np.arange(table.shape[1]) % 3 == 2
    for variable, own in table.groupby(level=0, sort=False):
        levels, cells = [*own.index.get_level_values(1)], own.to_numpy(object)
        if len(own) > 2:
            names.append(str(variable))
            rows.append(np.where(is_smd, cells[0], "").tolist())
            indented += range(len(rows), len(rows) + len(own))
            names += levels
            rows += np.where(is_smd, "", cells).tolist()
        else:
            said = ["" if level.casefold() in AFFIRMATIVE else level for level in levels]
            names += [f"{variable}: {level}" if level else str(variable) for level in said]
            rows += cells.tolist()
    marked = [
        (place, int(column))
        for place, row in enumerate(rows)
        for column in np.flatnonzero(is_smd)
        if abs(float(row[column] or 0)) > NOTABLE_DIFFERENCE
    ]
    spans = [(f"{stage.capitalize()} weighting", 3) for stage in STAGES]
    text = pd.DataFrame(rows, names, table.columns.get_level_values(1))
    return [
        Heading("Baseline characteristics"),
        Table(text, spans, indented, marked),
        Paragraph(BASELINE, quiet=True),
    ]


def _balance(effect: Findings) -> list[Part]:
    table, note = summary.term_table(effect), TERMS
    unbalanced = pd.to_numeric(table["SMD after"]).abs() > NOTABLE_DIFFERENCE
    listed = (np.arange(len(table)) < MOST_TERMS) | (
        unbalanced & (unbalanced.cumsum() <= MOST_TERMS)
    )
    if not listed.all():
        note = f"These are the {listed.sum()} of {len(table)} terms that matter most. {note}"
    parts: list[Part] = [
        Heading("Balance and selection"),
        Paragraph(summary.balance_remark(effect)),
        _picture(effect, "balance", "Each term's difference between the arms, with a line at 0.1."),
        Table(table[listed]),
        Paragraph(note, quiet=True),
    ]
    if (effect.terms()["penalty"] > 0).any():
        parts.append(_picture(effect, "selection", "How often each term was kept."))
    return parts


def _overlap(effect: Findings) -> list[Part]:
    overlap = effect.overlap()
    text = {name: overlap[key].map(style.format) for key, (name, style) in OVERLAP.items()}
    return [
        Heading("Overlap and weights"),
        Table(pd.DataFrame(text)),
        _picture(effect, "overlap", "The propensity: the treated above, and the controls below."),
        _picture(effect, "weights", "The weights of the rows in the estimate."),
    ]


def _methods(effect: Findings) -> list[Part]:
    paragraph, references = describe_methods(effect)
    return [Heading("Methods"), Paragraph(paragraph), *(Paragraph(r, True) for r in references)]


def _details(effect: Findings) -> list[Part]:
    versions = [f"Python {platform.python_version()}", *(f"{n} {version(n)}" for n in LIBRARIES)]
    parts: list[Part] = [
        Heading("Rows and notes"),
        Facts({str(step): f"{count:,}" for step, count in effect.counts.items()}),
        Items([*map(effect._labels.within, effect._remarks)]),
        Heading("Computation"),
        _picture(effect, "draws", "The effect in each replicate."),
    ]
    if effect.wamd is not None:
        caption = "The imbalance of the outcome's predictors under each candidate penalty."
        parts.append(_picture(effect, "wamd", caption))
    stated = summary.computation(effect) | {"Versions": ", ".join(versions)}
    return [*parts, Facts(stated), Heading("Settings"), Facts(effect.settings)]
