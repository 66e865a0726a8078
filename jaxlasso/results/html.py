"""A report as HTML that needs no other file."""

import base64
from functools import cache
from importlib.resources import files

lazy from jinja2 import Environment, StrictUndefined, Template

from jaxlasso.results.document import Document, Part, Picture


def page(document: Document) -> str:
    """Write a whole page."""
    return _template().render(document=document, parts=document.parts)


def fragment(parts: list[Part]) -> str:
    """Write some parts for a notebook, with a style that touches nothing around them."""
    return _template().render(document=None, parts=parts)


@cache
def _template() -> Template:
    """Load the template, which escapes everything that it is given."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    source = files(__package__).joinpath("report.html").read_text("utf-8")
    return environment.from_string(source, {"address": _address, "kind": _kind})


def _kind(part: Part) -> str:
    return type(part).__name__


def _address(picture: Picture) -> str:
    file, _, _ = picture.render(format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.read()).decode()
