"""Checks of accuracy that take minutes each. Run them with ``pytest benchmarks/checks.py``."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

import jaxlasso as jl
from benchmarks.studies import calibration, calibration_report, designs, priors
from tests.causal.test_follow_up import COVARIATES, TABLE, assert_like_r, weighted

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


def test_a_whole_study_with_a_competing_event():
    table = TABLE.assign(sex=np.where(TABLE.x7 > 0, "F", "M"), w=1 + (TABLE.x3 > 0))
    table = table.assign(x4=table.x4.mask(table.index % 9 == 0), site=table.index // 10)
    outcome = jl.Survival("days", "status", horizon=365, cause="cancer")
    options = {"treatment": "a", "covariates": COVARIATES[:6], "by": "sex", "estimand": "att"}
    options |= {"weights": "w", "cluster": "site", "missing": "indicator", "trim": 0.02}
    effect, other = (jl.oal(table, outcome, **options, seed=seed) for seed in (0, 1))
    for own in (effect, pickle.loads(pickle.dumps(effect)), jl.pool([effect, other])):
        for subgroup in (None, "F"):
            curves = own.curves(0.9, subgroup=subgroup)
            at_horizon = curves.xs(365.0, level="time").drop(columns="at_risk")
            pd.testing.assert_frame_equal(at_horizon, own.means(0.9, subgroup=subgroup))
            assert (curves.groupby(level=0).estimate.diff().dropna() >= 0).all()
    assert effect.failed == 0
    assert effect.on("rmst").estimate * effect.estimate < 0
    with pytest.warns(UserWarning, match="lost an arm's events"):  # in a small subgroup
        hazards = effect.on("hazard_ratio")
    assert 0 < hazards.failed < 40
    assert hazards.e_value() == pytest.approx(effect.e_value(), rel=0.05)
    assert "competing risk" in effect.methods_text()
    assert "Cause-specific hazard ratio" in hazards.summary()
    cells = effect.subgroups().loc["F"]
    rows = table.query("a == 1 and sex == 'F'")
    assert cells.treated_time == rows.days.clip(upper=365).sum()
    assert cells.treated_competing == ((rows.status == "other") & (rows.days <= 365)).sum()
    ax = effect.plot("curves")
    assert str((table.a == 1).sum()) in [text.get_text() for text in ax.texts]
    pyplot.close("all")
    with pytest.raises(ValueError, match="not survival"):
        effect.plot("survival")


@pytest.mark.optimised
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_rotterdam_agrees_with_r(outside):
    (table, covariates), answers = outside.rotterdam(), outside.exposure_answers()
    table = table.query("nodes > 0").assign(years=lambda rows: rows.dtime / 365.25)

    def fit(time, event, horizon, terms=covariates, **cause):
        outcome = jl.Survival(time, event, horizon=horizon, censoring="independent", **cause)
        return weighted(table, outcome, covariates=terms, draws="auto")

    death, effect = answers["rotterdam_death_node_positive"]["ATE"], fit("dtime", "y", 3652)
    assert_like_r(effect, death["diff_risk_3652"])
    assert_like_r(effect.on("rmst"), death["diff_rmst_3652"])
    # Once an arm has nobody left, events add nothing to a Cox model.
    whole = fit("dtime", "y", table.groupby("a").dtime.max().min())
    assert_like_r(whole.on("hazard_ratio"), death["log_hr_breslow"])
    first, effect = (
        answers["rotterdam_recurrence_node_positive"]["ATE"],
        fit("days", "first", 3652, cause=1),
    )
    assert_like_r(effect, first["diff_cif1_3652"])
    assert_like_r(effect.on("rmst"), first["diff_time_lost_cause1_3652"], sign=-1)
    effect = weighted(table, jl.Rate("y", "years"), covariates=covariates, draws="auto")
    assert_like_r(effect, answers["rotterdam_death_rate"]["ATE"]["rate_difference"])
    assert "Poor overlap" in " ".join(fit("dtime", "y", 1826, [*covariates, "year"]).warnings)
