"""The documentation's code runs, and the README shows what its example prints."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [page for page in ROOT.glob("docs/*.md") if "```python" in page.read_text("utf-8")]


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(PAGES)], ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore:Dropped 63")
def test_page_runs(page):
    scope = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), scope)
    assert {"effect", "states"} & scope.keys()


def test_the_nhefs_example(capsys):
    with pytest.warns(UserWarning, match="Dropped 63 of 1629"):
        effect = runpy.run_path(str(ROOT / "examples" / "nhefs.py"))["effect"]
    assert effect.estimate == pytest.approx(3.44, abs=0.2)  # Hernán and Robins, with no selection
    headline = capsys.readouterr().out.splitlines()[:4]
    assert "\n".join(headline) in (ROOT / "README.md").read_text("utf-8")
