"""The words that are shown for a table's columns and levels."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# A level like these says nothing without its column's name.
_BARE_LEVEL = re.compile(
    r"[^a-z]*|.|yes|no|true|false|oui|non|none|never|low|high|positive|negative|present|absent",
    re.IGNORECASE,
)
AFFIRMATIVE = {"1", "yes", "y", "true", "oui"}


class Labels(NamedTuple):
    """The user's words. Whatever has none is shown as the table has it."""

    names: dict[str, str]  # for a column, a term, or a level wherever it occurs
    levels: dict[tuple[str, str], str]
    variables: frozenset[str]  # the covariates' columns

    def column(self, name: str) -> str:
        """Name a column."""
        return self.names.get(name, name)

    def level(self, column: str, level: str) -> str:
        """Name one of a column's levels."""
        anywhere = level if level in self.variables else self.names.get(level, level)
        return self.levels.get((column, level), anywhere)

    def group(self, column: str, level: str) -> str:
        """Name the rows at one level, with the column too unless the level speaks for itself."""
        shown = self.level(column, level)
        return f"{self.column(column)} = {shown}" if _BARE_LEVEL.fullmatch(shown) else shown

    def event(self, column: str, level: str | None) -> str:
        """Name an outcome, with the level counted unless a label makes that plain."""
        shown = None if level is None else self.level(column, level)
        if shown is None or (column in self.names and shown.casefold() in AFFIRMATIVE):
            return self.column(column)
        return f"{self.column(column)} = {shown}"

    def terms(self, names: Iterable[str]) -> list[str]:
        """Name terms and their columns, such as ``C(site)[7]:age``, part by part."""
        return [self._term(name) if self.names or self.levels else name for name in names]

    def within(self, message: str) -> str:
        """Name the terms that a message has in backticks, and quote them as prose does."""
        return re.sub("`([^`]+)`", lambda quoted: f"“{self.terms([quoted[1]])[0]}”", message)

    def _term(self, name: str) -> str:
        if name in self.names or name in self.variables:
            return self.column(name)
        parts = re.findall(r"(?:[^:([]|\([^)]*\)|\[[^]]*\])+", name)  # colons outside brackets
        return " × ".join(map(self._factor, parts)) if ":".join(parts) == name else name

    def _factor(self, name: str) -> str:
        """Name one factor of a term, which may have a level or a curve in square brackets."""
        found = re.fullmatch(r"(.+?)\[(.*)\]", name)
        source, level = (name, None) if found is None or name in self.variables else found.groups()
        column = re.sub(r"^C\(`?(.+?)`?\)$", r"\1", source)
        shown = self.names.get(source, self.column(column))
        return shown if level is None else f"{shown}: {self.level(column, level)}"
