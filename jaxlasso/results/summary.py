"""The layout that all summaries share."""

import math
import textwrap
from typing import Any

import pandas as pd

WIDTH = 88
MAX_ROWS = 80


class Summary(str):
    """Text that shows without quotes at a prompt and in a notebook."""

    __slots__ = ()
    __repr__ = str.__str__


def lay_out(headline: str, facts: dict[str, str], table: str, notes: list[str]) -> Summary:
    """Join the parts that every summary has."""
    return Summary("\n\n".join([headline, list_facts(facts), table, *bullets("Notes", notes)]))


def list_facts(facts: dict[str, str]) -> str:
    """Give each fact a line."""
    return "\n".join(f"{name:<9}{fact}" for name, fact in facts.items())


def bullets(heading: str, items: list[str]) -> list[str]:
    """Make a section that lists the items, or none if there are none."""
    lines = [textwrap.fill(f"- {item}", WIDTH, subsequent_indent="  ") for item in items]
    return ["\n".join([heading, *lines])] if items else []


def shorten(name: str, most: int) -> str:
    """Cut a long name in the middle, since its end often tells it from others."""
    end = 4 * most // 9
    return name if len(name) <= most else f"{name[: most - end - 1]}…{name[-end:]}"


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


def precise_to(sd: float) -> int:
    """Count the decimals that show three significant digits of an SD or a standard error."""
    return min(max(2 - math.floor(math.log10(sd)), 0), 15) if 0 < sd < math.inf else 0
