"""Sphinx's settings. `sphinx-build -W docs site` builds the manual, and fails on a broken link."""

from typing import Any

from jaxlasso import __version__ as release  # noqa: F401

project = "jaxlasso"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_custom_sections = [("Attributes", "params_style")]
python_maximum_signature_line_length = 88


def setup(app: Any) -> None:
    """Leave out the members that named tuples and scikit-learn document for us."""

    def skip(app: Any, kind: str, name: str, member: Any, *_: Any) -> bool | None:
        generated = type(member).__name__ == "_tuplegetter" or name.endswith("_request")
        return True if generated else None

    app.connect("autodoc-skip-member", skip)
