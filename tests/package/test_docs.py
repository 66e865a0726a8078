"""The documentation's code runs, and the README shows what its example prints."""

import inspect
import re
import runpy
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import get_type_hints

import pytest
from matplotlib import pyplot

import jaxlasso as jl
from jaxlasso.api.causal.request import Request
from jaxlasso.api.mixed.request import MixedRequest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMPUTE_MUCH = {"mixed"}  # the other pages spend their time compiling


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.optimised] if page.stem in COMPUTE_MUCH else [])
        for page in PAGES
        if blocks(page, "python")
    ],
    ids=lambda page: page.name,
)
@pytest.mark.filterwarnings("ignore:Dropped")
def test_page_runs(page, tmp_path, monkeypatch, request):
    code, scope = "\n".join(blocks(page, "python")), {}
    for name in re.findall(r'read_csv\("(.*?)"', code):
        lines = Path(request.getfixturevalue("outside").FOLDER, name).read_text().splitlines()
        (tmp_path / name).write_text("\n".join(lines[::4]))  # every fourth row compiles less
        warnings.simplefilter("ignore", UserWarning)  # but leaves some levels in one arm
    monkeypatch.chdir(tmp_path)
    exec(code, scope)
    pyplot.close("all")
    assert {"effect", "states", "post", "mix"} & scope.keys()
    if page.name == "tutorial.md":
        shown = blocks(page, "text")[0].splitlines()
        assert scope["effect"].summary().splitlines()[:4] == shown[:4]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("name", [name for name in jl.__all__ if callable(getattr(jl, name))])
def test_every_argument_and_method_is_documented(name):
    public, text = getattr(jl, name), "".join(page.read_text("utf-8") for page in PAGES)
    is_class = inspect.isclass(public)
    members = (
        dict(inspect.getmembers(public, callable))
        if is_class
        else inspect.signature(public).parameters
    )
    assert f"`{name}`" in (ROOT / "docs" / "api.md").read_text("utf-8")
    members = [member for member in members if not hasattr(Mapping, member)]
    assert [m for m in members if m[0] != "_" and not re.search(rf"`{m}\b", text)] == []


@pytest.mark.optimised
def test_the_nhefs_example(capsys):
    with pytest.warns(UserWarning, match="Dropped 63 of 1629"):
        effect = runpy.run_path(str(ROOT / "examples" / "nhefs.py"))["effect"]
    assert effect.estimate == pytest.approx(3.44, abs=0.2)  # Hernán and Robins, with no selection
    headline = capsys.readouterr().out.splitlines()[:7]
    assert "\n".join(headline) in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.slow
def test_the_thesis_examples(capsys):
    results = list(
        runpy.run_path(str(ROOT / "examples" / "thesis_examples.py"))["results"].values()
    )
    assert [fit.selected for fit in results[:3]] == [["x1"]] * 3
    for post, truth in zip(results[3:6], [[1, 0], [1, 0], [0.5, 0]], strict=True):
        assert (abs(post.coef - truth) < 4 * post.table()["sd"][post.coef.index]).all()
    assert abs(results[6].estimate - 1) < 4 * results[6].std_error
    assert capsys.readouterr().out.count("Example") == 7


@pytest.mark.parametrize("function", [jl.bayesian_oal, jl.oal, jl.ipw, jl.mixed_lasso])
def test_a_request_has_its_functions_types(function):
    """They are passed as ``**locals()``, which mypy cannot check."""
    fields = get_type_hints(MixedRequest if function is jl.mixed_lasso else Request)
    for name, parameter in inspect.signature(function).parameters.items():
        assert fields[name] in (parameter.annotation, parameter.annotation | None)
