"""An effect as one HTML page that needs no other file."""

import base64
import io
import platform
from importlib.metadata import version
from importlib.resources import files

import pandas as pd
lazy from jinja2 import Environment, StrictUndefined
lazy from matplotlib.figure import Figure

from jaxlasso.results.causal import plots, summary
from jaxlasso.results.causal.findings import Findings

LIBRARIES = ["jaxlasso", "jax", "numpy", "scipy", "pandas", "formulaic"]
OVERLAP = {
    "rows": ("Rows", "{:,}"),
    "trimmed": ("Trimmed", "{:,}"),
    "effective_size": ("Effective size", "{:,.0f}"),
    "largest_weight": ("Largest weight", "{:.1f}"),
    "largest_share": ("Its share of the arm", "{:.1%}"),
    "least_propensity": ("Least propensity", "{:.3f}"),
    "greatest_propensity": ("Greatest propensity", "{:.3f}"),
}


def render(effect: Findings) -> str:
    """Fill the template, which escapes everything that it is given."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string(
        files(__package__).joinpath("report.html").read_text("utf-8")
    )
    measure, overlap = summary.measure(effect), effect.overlap()
    tables = [] if effect.subgroup_sizes.empty else [effect.subgroups(), effect.contrasts()]
    return template.render(
        effect=effect,
        contrast=summary.contrast(effect),
        measure=measure,
        result=summary.result(effect),
        facts=summary.facts(effect),
        means=summary.written(effect.means(), summary.mean_name(effect)),
        by_tables=[
            summary.written(t, n) for t, n in zip(tables, [measure, "Contrast"], strict=False)
        ],
        overlap=pd.DataFrame(
            {name: overlap[key].map(style.format) for key, (name, style) in OVERLAP.items()}
        ),
        baseline=effect.baseline(),
        terms=summary.term_table(effect),
        picture=lambda kind: _picture(effect, kind),
        versions={"Python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
    )


def _picture(effect: Findings, kind: str) -> str:
    """Draw without pyplot, so that no window opens, and return the picture as a data address."""
    figure, file = Figure(), io.BytesIO()
    plots.draw(effect, kind, figure)
    figure.savefig(file, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
