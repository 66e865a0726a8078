"""The parts of a report, apart from any file format. Every string in them is plain text."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
lazy from matplotlib.figure import Figure


class Heading(NamedTuple):
    """A section's title."""

    text: str


class Paragraph(NamedTuple):
    """Running text, or a ``quiet`` note on what is above it."""

    text: str
    quiet: bool = False


class Finding(NamedTuple):
    """The main result, under what it is."""

    caption: str
    text: str


class Warnings(NamedTuple):
    """What the reader must not miss. An empty list shows nothing."""

    items: Sequence[str]


class Items(NamedTuple):
    """A plain list."""

    items: Sequence[str]


class Facts(NamedTuple):
    """Names and their values."""

    pairs: Mapping[str, Any]


class Table(NamedTuple):
    """Cells of text under their headings, with the rows' names down the left."""

    cells: pd.DataFrame
    spans: Sequence[tuple[str, int]] = ()  # headings above those of so many columns
    indented: Sequence[int] = ()  # the places of rows that belong to one above
    marked: Sequence[tuple[int, int]] = ()  # the (row, column) places of cells that stand out


class Picture(NamedTuple):
    """A plot, which draws itself in an empty figure."""

    draw: Callable[[Any], Any]
    caption: str

    def render(self, **options: Any) -> tuple[io.BytesIO, float, float]:
        """Draw without pyplot, so that no window opens; give the file, and its size in inches."""
        figure, file = Figure(), io.BytesIO()
        self.draw(figure)
        figure.savefig(file, **options)
        file.seek(0)
        return file, figure.get_figwidth(), figure.get_figheight()


type Part = Heading | Paragraph | Finding | Warnings | Items | Facts | Table | Picture


class Document(NamedTuple):
    """A whole report."""

    title: str
    subtitle: str
    parts: list[Part]
