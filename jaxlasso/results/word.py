"""A report as a Word file, whose tables can be edited and pasted into a manuscript."""

import re
from pathlib import Path
from typing import Any

import docx
import numpy as np
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from jaxlasso.results import document as parts

# In inches. The text fits both A4 and Letter paper.
MARGIN, WIDTH, TALLEST_PICTURE = 0.9, 6.7, 8.2
LETTER_WIDTH, CELL_PADDING, LONGEST_NAME = 0.056, 0.17, 44
UNBROKEN_ROWS = 20  # a table of no more stays on one page
FONT, TABLE_POINTS = "Calibri", 8.5
ORANGE, GREY = RGBColor(0xB0, 0x4A, 0), RGBColor(0x55, 0x55, 0x55)
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write(report: parts.Document, path: Path) -> None:
    """Lay the report out, and save it."""
    file = docx.Document()
    _set_styles(file)
    file.core_properties.title = _clean(report.title)[:255]
    file.core_properties.author = file.core_properties.comments = ""
    file.add_heading(_clean(report.title), 1)
    file.add_paragraph(_clean(report.subtitle), "Note")
    for part in report.parts:
        _add(file, part)
    file.save(str(path))


def _add(file: Any, part: parts.Part) -> None:
    match part:
        case parts.Heading(text):
            file.add_heading(_clean(text), 2)
        case parts.Paragraph(text, quiet):
            file.add_paragraph(_clean(text), "Note" if quiet else None)
        case parts.Finding(caption, text):
            file.add_paragraph(f"{_clean(caption)}: ").add_run(_clean(text)).bold = True
        case parts.Warnings(items):
            for item in items:
                file.add_paragraph(style="List Bullet").add_run(
                    _clean(item)
                ).font.color.rgb = ORANGE
        case parts.Items(items):
            for item in items:
                file.add_paragraph(_clean(item), "List Bullet")
        case parts.Facts(pairs):
            for name, value in pairs.items():
                file.add_paragraph(f"{_clean(name)}\t{_clean(value)}", "Fact")
        case parts.Table():
            _add_table(file, part)
        case parts.Picture():
            picture, width, height = part.render(format="png", dpi=250)
            shrinkage = min(1, WIDTH / width, TALLEST_PICTURE / height)
            file.add_picture(picture, Inches(shrinkage * width))
            file.paragraphs[-1].paragraph_format.keep_with_next = True
            file.add_paragraph(_clean(part.caption), "Note")


def _add_table(file: Any, part: parts.Table) -> None:
    cells = part.cells
    lines = [[cells.index.name or "", *cells.columns], *cells.itertuples(name=None)]
    table = file.add_table(0, len(lines[0]))
    table.autofit = False
    for column, width in zip(table.columns, _widths(lines), strict=True):
        column.width = Inches(width)
    # By name, python-docx would search the styles again for each cell.
    left, right = (file.styles[name].style_id for name in ("Row Name", "Cell"))
    if part.spans:
        _add_spans(table, part, right)
    marked, indented = set(part.marked), set(part.indented)
    for place, line in enumerate(lines, -1):
        row = table.add_row()
        _set(row._tr.get_or_add_trPr(), "w:cantSplit")
        for column, (cell, text) in enumerate(zip(row.cells, line, strict=True), -1):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = left if column < 0 else right
            run = paragraph.add_run(_clean(text))
            if place < 0 or (place, column) in marked:
                run.bold = True
            if len(cells) <= UNBROKEN_ROWS or (place + 1 in indented and place not in indented):
                paragraph.paragraph_format.keep_with_next = True
            if column < 0 and place in indented:
                paragraph.paragraph_format.left_indent = Inches(0.15)
        if place < 0:
            _set(row._tr.get_or_add_trPr(), "w:tblHeader")  # it is repeated on each page
            for cell in row.cells:
                _rule(cell._tc.get_or_add_tcPr(), "w:tcBorders", "bottom")
    _rule(table._tbl.tblPr, "w:tblBorders", "top", "bottom")


def _add_spans(table: Any, part: parts.Table, style: str) -> None:
    row, first = table.add_row(), 1
    _set(row._tr.get_or_add_trPr(), "w:tblHeader")
    row.cells[0].paragraphs[0]._p.style = style
    for name, width in part.spans:
        paragraph = row.cells[first].merge(row.cells[first + width - 1]).paragraphs[0]
        paragraph._p.style, paragraph.alignment = style, WD_ALIGN_PARAGRAPH.CENTER
        paragraph.add_run(_clean(name)).bold = True
        first += width


def _widths(lines: list[Any]) -> list[float]:
    """Fit each column to its longest cell or heading's word. The rows' names take what is left."""
    headings, *rows = lines
    words = [max(map(len, str(heading).split()), default=0) + 1 for heading in headings]
    letters = np.max([words, *([len(str(cell)) for cell in row] for row in rows)], axis=0)
    widths = CELL_PADDING + LETTER_WIDTH * np.minimum(letters, LONGEST_NAME)
    widths[0] = np.clip(WIDTH - widths[1:].sum(), 1, widths[0] + 0.3)
    return (widths * WIDTH / widths.sum()).tolist()


def _rule(properties: Any, borders: str, *sides: str) -> None:
    """Draw thin lines. python-docx has no call for that."""
    element = OxmlElement(borders)
    properties.insert_element_before(element, "w:shd", "w:tblLayout", "w:tblLook", "w:vAlign")
    for side in sides:
        _set(element, f"w:{side}", val="single", sz="6")


def _set(parent: Any, tag: str, **attributes: str) -> None:
    parent.append(OxmlElement(tag, {qn(f"w:{name}"): value for name, value in attributes.items()}))


def _set_styles(file: Any) -> None:
    page = file.sections[0]
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Inches(MARGIN)
    normal = file.styles["Normal"]
    normal.font.name, normal.font.size = FONT, Pt(10.5)
    normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(6), 1

    def add(name: str, points: float, space_after: float) -> Any:
        style = file.styles.add_style(name, normal.type)
        style.base_style, style.font.size = normal, Pt(points)
        style.paragraph_format.space_after = Pt(space_after)
        return style

    note = add("Note", 9, 6)
    note.font.color.rgb, note.paragraph_format.space_before = GREY, Pt(3)
    add("Row Name", TABLE_POINTS, 1)
    add("Cell", TABLE_POINTS, 1).paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    fact = add("Fact", 9.5, 1).paragraph_format
    fact.left_indent, fact.first_line_indent = Inches(1.8), Inches(-1.8)


def _clean(text: Any) -> str:
    return NOT_IN_XML.sub(" ", str(text))
