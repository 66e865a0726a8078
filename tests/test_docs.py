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
    assert {"effect", "states", "post"} & scope.keys()


def test_the_nhefs_example(capsys):
    with pytest.warns(UserWarning, match="Dropped 63 of 1629"):
        effect = runpy.run_path(str(ROOT / "examples" / "nhefs.py"))["effect"]
    assert effect.estimate == pytest.approx(3.44, abs=0.2)  # Hernán and Robins, with no selection
    headline = capsys.readouterr().out.splitlines()[:4]
    assert "\n".join(headline) in (ROOT / "README.md").read_text("utf-8")


def test_the_thesis_examples(capsys):
    results = list(
        runpy.run_path(str(ROOT / "examples" / "thesis_examples.py"))["results"].values()
    )
    assert [fit.selected for fit in results[:3]] == [["x1"]] * 3
    for post, truth in zip(results[3:6], [[1, 0], [1, 0], [0.5, 0]], strict=True):
        assert (abs(post.coef - truth) < 4 * post.table()["sd"][post.coef.index]).all()
    assert abs(results[6].estimate - 1) < 4 * results[6].std_error
    assert capsys.readouterr().out.count("Example") == 7


def test_the_comparison_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.warns(UserWarning, match="Dropped 63 of 1629") as caught:
        found = runpy.run_path(str(ROOT / "examples" / "thesis_comparison.py"))["comparisons"]
    assert sum("Dropped" in str(warning.message) for warning in caught) == 1
    stand_in, nhefs = (comparison.table for comparison in found.values())
    assert list(nhefs["kind"]) == ["unadjusted"] + ["average"] * 3 + ["conditional"] * 4
    assert ((stand_in["low"] < -0.01) & (stand_in["high"] > -0.01)).tolist() == [False] + [True] * 7
    # Hernán and Robins: 2.54 crudely, and 3.46 with SE 0.44 by outcome regression.
    assert nhefs["estimate"].iloc[0] == pytest.approx(2.5406, abs=1e-4)
    assert (abs(nhefs["estimate"].iloc[1:] - 3.46) < 0.22).all()
    assert (abs(nhefs["std_error"] - 0.44) < 0.06).all()
    assert nhefs["terms"].iloc[[0, 1, -1]].tolist() == [0, 13, 13]
    assert (tmp_path / "comparison.png").exists()
