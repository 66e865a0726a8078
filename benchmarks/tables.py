"""Writing a benchmark's table as Markdown, and into the performance page."""

from numbers import Real
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

import jaxlasso as jl
from jaxlasso.machine import core_count

DOCS = Path(__file__).parents[1] / "docs"


def markdown(table: pd.DataFrame) -> str:
    """Write a table, with its index unless that only counts the rows."""
    table = table.reset_index(drop=isinstance(table.index, pd.RangeIndex))
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy(object)]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)


def cell(value: Any) -> str:
    """Write a number to two or three significant digits, and NaN as a blank."""
    if not isinstance(value, Real):
        return str(value)
    if np.isnan(value):
        return ""
    if isinstance(value, int) or abs(value) >= 10:
        return f"{value:,.0f}"
    return f"{value:#.2g}".rstrip(".")


def publish(name: str, table: pd.DataFrame) -> None:
    """Replace what the performance page has between this benchmark's two markers."""
    page, marker = DOCS / "performance.md", f"<!-- {name} -->"
    before, rest = page.read_text("utf-8").split(marker)
    source = (
        f"`python -m benchmarks {name}`: jaxlasso {jl.__version__}, JAX {jax.__version__}, "
        f"{core_count()} CPU cores."
    )
    after = rest.split("<!-- end -->", maxsplit=1)[1]
    page.write_text(
        f"{before}{marker}\n\n{markdown(table)}\n\n{source}\n\n<!-- end -->{after}", "utf-8"
    )
