"""The tables, plots and report that come with an effect."""

import base64
import pickle
import re
from functools import cache
from html.parser import HTMLParser
from itertools import pairwise

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib import pyplot

import jaxlasso as jl

ODD = "<script>alert(1)</script> $\\frac{$ & âge"
KINDS = ["balance", "overlap", "weights", "selection", "draws", "wamd", "forest", "subgroups"]


def table():
    data = jl.datasets.scenario(2, 500, 6).data
    site = pd.qcut(data.x6 + data.x4, 3, labels=[ODD, "north", "west"])
    return data.assign(site=site, smoker=(data.x5 > 0) * 1, one=1.0).rename(columns={"x2": ODD})


@cache
def fit(logged=False, **options):
    covariates = ["x1", ODD, "x3", "x5", "site", "smoker", "one"]
    data = table().rename(columns={"a": f"_{ODD}", "y": f"y {ODD}"})
    outcome = f"y {ODD}"
    if logged:
        data[outcome], outcome = np.exp(data[outcome]), jl.Log(outcome)
    return jl.oal(data, outcome, treatment=f"_{ODD}", covariates=covariates, by="site", **options)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_the_baseline_table_by_hand():
    effect, data = fit(), table()
    text, numbers = effect.baseline(), effect.baseline(text=False)
    arm, weights = data[data.a == 1], effect.weights[data.a == 1]
    mean = np.average(arm.x1, weights=weights)
    spread = np.sqrt(np.cov(arm.x1, aweights=weights))
    assert text.loc[("x1", "")].iloc[1] == f"{arm.x1.mean():.2f} ({arm.x1.std():.2f})"
    assert text.loc[("x1", "")].iloc[4] == f"{mean:.2f} ({spread:.2f})"
    assert text.loc[("smoker", "1")].iloc[1] == f"{arm.smoker.sum()} ({arm.smoker.mean():.1%})"

    shares = pd.crosstab(data.a, data.site, normalize="index").to_numpy()[:, 1:]
    covariance = sum(np.diag(p) - np.outer(p, p) for p in shares) / 2
    gap = shares[1] - shares[0]
    distance = np.sqrt(gap @ np.linalg.solve(covariance, gap))
    assert numbers["before", "SMD", "value"]["site", ODD] == pytest.approx(distance)
    for stage in ("before", "after"):  # one definition serves both tables
        ours = numbers[stage, "SMD", "value"][[("x1", ""), ("smoker", "1")]]
        np.testing.assert_allclose(ours, effect.balance()[stage][["x1", "smoker"]])


def test_each_term_has_its_reason():
    effect, data = fit(), table().rename(columns={ODD: "x2"})
    terms = effect.terms()
    reasons = ["predicts the outcome", "forced", "constant or redundant"]
    assert terms["reason"][["x3", "site", "one"]].tolist() == reasons
    for term in terms.loc[["x5", "smoker"]].itertuples():  # neither affects the outcome
        weak = "barely predicts the outcome", "imbalance outweighs its penalty"
        strong = "penalty outweighs its imbalance", "predicts the outcome"
        assert term.reason == (strong if term.score >= 2 else weak)[term.Index in effect.selected]
    peer = smf.ols("y ~ a + x1 + x2 + x3 + x5 + site + smoker", data).fit()
    strength = abs(peer.params["x3"]) * data.x3.std(ddof=0) / np.sqrt(peer.scale)
    assert terms["strength"]["x3"] == pytest.approx(strength)
    assert terms["score"]["x3"] == pytest.approx(peer.tvalues["x3"], rel=0.03)
    exponent = effect.wamd.idxmin()
    assert terms["penalty"]["x3"] == pytest.approx(500**exponent * strength ** (2 * exponent - 6))


def test_plots_show_the_results():
    effect = fit()
    love = effect.plot("balance")
    assert sorted(love.lines[0].get_xdata()) == sorted(effect.terms()["smd_before"].abs().dropna())
    heights = [patch.get_data().values.sum() for patch in effect.plot("overlap").patches]
    np.testing.assert_allclose(heights, [-100, -100, 100, 100])
    bars = [bar.get_width() for bar in effect.plot("selection").patches]
    np.testing.assert_allclose(sorted(bars), sorted(100 * effect.inclusion))
    assert effect.plot("draws").patches[0].get_data().values.sum() == len(effect.draws)
    np.testing.assert_array_equal(effect.plot("wamd").lines[0].get_ydata(), effect.wamd)
    points = effect.plot("subgroups").lines[0].get_xdata()
    np.testing.assert_array_equal(points, [*effect.subgroups()["estimate"], effect.estimate])
    legend = effect.plot("weights").get_legend().get_texts()
    assert f"size {effect.overlap()['effective_size'].iloc[1]:.0f} of" in legend[1].get_text()


@pytest.mark.parametrize("kind", KINDS)
def test_plots_use_the_axes_given_and_keep_names_as_text(kind):
    figure, ax = pyplot.subplots()
    assert fit(logged=True, trim=0.1).plot(kind, ax=ax) is ax
    figure.canvas.draw()  # mathematics that did not parse would raise here
    assert pyplot.get_fignums() == [figure.number]


@pytest.mark.parametrize("kind", ["balance", "selection"])
@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_seventy_long_names_do_not_collide(kind):
    data, covariates, _ = jl.datasets.scenario(2, 400, 70)
    names = {name: f"{name}: {'how often in the last twelve months ' * 3}" for name in covariates}
    options = {"covariates": names.values(), "estimator": "iptw", "draws": 10}
    effect = jl.ipw(data.rename(columns=names), "y", treatment="a", **options)
    for ax in (effect.plot(kind), effect.plot(kind, ax=pyplot.subplots(layout="constrained")[1])):
        ax.figure.canvas.draw()
        boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
        assert len(boxes) == 50
        assert "The 50 largest of 7" in ax.get_xlabel()
        assert all(upper.y0 >= lower.y1 - 1 for upper, lower in pairwise(boxes))
        assert min(box.x0 for box in boxes) >= 0
    with pytest.raises(ValueError, match="Only `oal`"):
        effect.plot("wamd")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_whole_and_keeps_names_as_text(tmp_path):
    effect = pickle.loads(pickle.dumps(fit()))
    page = Page(effect.report(str(tmp_path / "study.html")).read_text("utf-8"))
    assert "script" not in page.tags
    assert pyplot.get_fignums() == []
    assert len(page.links) == len(KINDS)
    for link in page.links:
        picture = base64.b64decode(link.removeprefix("data:image/svg+xml;base64,")).decode()
        assert "<svg" in picture
        assert not re.search("<script", picture)
    cell = effect.baseline().loc[("x1", "")].iloc[1]
    for text in (ODD, cell, "“one” was dropped", "In the table500", jl.__version__):
        assert text in page.text
    assert page.text.index(effect.table().iloc[-1, 0]) < page.text.index(cell)
    notebook = Page(effect._repr_html_())
    assert "script" not in notebook.tags
    assert ODD in notebook.text


def test_the_word_report_has_the_same_tables_and_fits_its_page(tmp_path):
    effect = fit(labels=frozendict({"x1": "Bell\a and <w:b/>"}))
    file = docx.Document(effect.report(tmp_path / "study.DOCX"))
    tables = [[[cell.text for cell in row.cells] for row in table.rows] for table in file.tables]
    assert [row[1:] for row in tables[0][1:]] == effect.table().to_numpy().tolist()
    assert ["Bell  and <w:b/>", *effect.baseline().iloc[2]] in tables[2]
    assert ODD in file.paragraphs[0].text
    assert effect.methods_text().splitlines()[0].replace("\a", " ") in [
        p.text for p in file.paragraphs
    ]
    page = file.sections[0]
    assert len(file.inline_shapes) == len(KINDS)
    for picture in file.inline_shapes:
        assert picture.width <= page.page_width - 2 * page.left_margin
        assert picture.height <= page.page_height - 2 * page.top_margin
    with pytest.raises(ValueError, match=r"`\.html` or `\.docx`"):
        effect.report(tmp_path / "study.pdf")


def test_the_terms_biases_add_up_to_what_a_regression_removes():
    effect, data = fit(), table().rename(columns={ODD: "x2"})
    peer = smf.ols("y ~ a + x1 + x2 + x3 + x5 + site + smoker", data).fit()
    terms, crude = effect.terms(), data.groupby("a").y.mean().diff()[1]
    assert terms["bias_before"].sum() * effect.std_error == pytest.approx(crude - peer.params["a"])
    gap = np.diff([np.average(data.x3, weights=effect.weights * (data.a == a)) for a in (0, 1)])[0]
    assert terms["bias_after"]["x3"] * effect.std_error == pytest.approx(peer.params["x3"] * gap)
    assert (terms["kept"] == (terms["inclusion"] >= 0.5)).all()
    baseline = effect.baseline(text=False)["after", "SMD", "value"]
    for name in ("x1", "site", "smoker"):
        assert terms["smd_after"][name] == baseline[name].iloc[0]
