"""Checks of accuracy that take minutes each. Run them with ``pytest benchmarks/checks.py``."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxlasso as jl
from benchmarks.studies import calibration, calibration_report, designs, priors

pytestmark = pytest.mark.filterwarnings("ignore:Poor overlap")

ROOT = Path(__file__).parents[1]


def fit(method, table, covariates, **options):
    return method(table, "y", treatment="a", covariates=covariates, **{"draws": 100} | options)


@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_flexible_on_ihdp(outside):
    studies = [outside.ihdp(replicate) for replicate in range(1, 11)]
    errors = [fit(jl.oal, *study[:2]).estimate - study.effect for study in studies]
    assert np.sqrt(np.mean(np.square(errors))) < 0.2


@pytest.mark.parametrize("method", [jl.oal, jl.bayesian_oal])
def test_many_rare_codes_that_confound_a_rare_outcome(method):
    table, covariates, _ = designs.claims(10_000, 100, 0, seed=0)
    effect = fit(method, table, covariates, draws=32, scale="ratio")
    crude = np.diff(np.log(table.groupby("a").y.mean()))[0]
    assert effect.index_share > 0.99
    assert abs(np.log(effect.estimate)) < 2.5 * effect.std_error < crude


def test_the_calibration_study_resumes(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "true")  # for its workers
    monkeypatch.setattr(calibration, "core_count", lambda: 1)  # two would compile the same code
    cells = [calibration.Cell("scenario 2", 200, 8, data_sets=101)]
    first = calibration.run(cells, tmp_path, draws=100)
    kept, _, lost = sorted(tmp_path.glob("*.csv"))
    written = kept.stat().st_mtime_ns
    lost.unlink()
    pd.testing.assert_frame_equal(calibration.run(cells, tmp_path, draws=100), first)
    assert kept.stat().st_mtime_ns == written
    summary = calibration_report.summarise(first).droplevel("cell")
    assert (abs(summary["bias"]) < 3.5 * summary["bias_se"]).drop(["thesis", "iptw"]).all()
    assert summary["rmse"]["oracle"] < summary["rmse"]["iptw"]


@pytest.mark.filterwarnings("ignore:.*have not mixed")
@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.optimised
def test_a_wide_tables_intervals_cover_the_noise_and_new_rows(adaptive):
    fits = pd.DataFrame(
        priors.linear(signal, 50, 100, adaptive, seed)
        for signal in priors.SIGNALS
        for seed in range(6)
    )
    assert fits["noise"].sum() >= stats.binom.ppf(0.001, len(fits), 0.95)
    assert fits["new"].mean() > 0.92


@pytest.mark.optimised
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
    assert nhefs["terms"].iloc[[0, 1, -1]].tolist() == [0, 15, 15]  # 13, and 2 that are found
    assert (tmp_path / "comparison.png").exists()
