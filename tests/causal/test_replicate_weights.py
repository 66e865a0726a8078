"""Published replicate weights, and strata of one cluster."""

import numpy as np
import pytest
from scipy import stats

import jaxlasso as jl
from benchmarks.studies import coverage
from jaxlasso.data.causal.design import Roles, build_design

TABLE, COVARIATES, _ = coverage.with_replicates(0, "jkn")
NAMES = [f"r{k}" for k in range(40)]
WHOLE = TABLE[NAMES].mul(TABLE.weight, axis=0)
PLAIN = {"treatment": "a", "estimator": "iptw", "flexible": False}

pytestmark = pytest.mark.filterwarnings("ignore:Poor overlap", "ignore:Nonlinear", "ignore:Dropped")


def fit(table=TABLE, outcome="y", **options):
    return jl.ipw(
        table, outcome, **PLAIN | {"covariates": COVARIATES, "weights": "weight"} | options
    )


def matches(effect, answers, centre):
    means = effect.means().to_dict("records")
    found = [
        *((arm["estimate"], arm["std_error"]) for arm in means),
        (effect.estimate, effect.std_error),
    ]
    wanted = [(answers[name]["est"], answers[name][centre]) for name in ("mean0", "mean1", "diff")]
    np.testing.assert_allclose(found, wanted, rtol=1e-6)
    margin = stats.t.ppf(0.975, answers["design_df"]) * effect.std_error
    assert effect.interval()[1] == pytest.approx(effect.estimate + margin)


def test_the_schools_match_r(outside):
    answers, table = outside.exposure_answers()["api_replicates"], outside.read("api_jk1")
    model = {
        "treatment": "poor",
        "covariates": "stype + ell + mobility + full + I(enroll)",
        "weights": "pw",
    }
    for centre, mse, refit in [
        ("se_refit_about_estimate", True, True),
        ("se_refit_about_replicate_mean", False, True),
        ("se_propensity_fixed_about_estimate", True, False),
    ]:
        replicates = jl.ReplicateWeights([f"rep{k}" for k in range(1, 16)], "jk1", mse=mse)
        matches(fit(table, "api00", **model, replicates=replicates, refit=refit), answers, centre)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "method"), [("jkn", "jkn"), ("boot", "bootstrap"), ("fay", "fay")]
)
def test_nhanes_matches_r(outside, name, method):
    table, covariates = outside.nhanes()
    table = table.merge(outside.read("nhanes_replicate_factors"), on=["SDMVSTRA", "SDMVPSU"])
    whole = table.filter(regex=rf"^{name}\d").mul(table.WTMEC2YR / 2, axis=0)
    replicates = jl.ReplicateWeights(whole, method)
    effect = fit(table, covariates=covariates, weights="WTMEC2YR", replicates=replicates)
    answers = outside.exposure_answers()["nhanes_replicates"][name]
    matches(effect, answers, "se_refit_about_estimate")
    np.testing.assert_allclose(effect.draws, answers["replicate_diffs"], atol=1e-9)
    rows = effect.baseline(text=False).loc["Sample size"].dropna(axis=1).iloc[0]
    assert rows.tolist() == 2 * effect.treated.value_counts().sort_index().tolist()


def test_every_form_of_the_weights_gives_the_jackknife():
    by_hand = np.array([np.diff(crude_means(WHOLE[name])) for name in NAMES])
    std_error = np.sqrt(0.5 * np.sum((by_hand - np.diff(crude_means(TABLE.weight))) ** 2))
    effects = [
        fit(replicates=jl.ReplicateWeights(NAMES, "jkn", combined=False)),
        fit(replicates=jl.ReplicateWeights(7 * WHOLE.to_numpy(), "jkn", rscales=0.5)),
        fit(TABLE.assign(**WHOLE), replicates=jl.ReplicateWeights(iter(NAMES), "jk1", scale=0.5)),
    ]
    for effect in effects:
        assert effect.std_error == pytest.approx(effects[0].std_error)
        crude = effect.table(text=False).loc[("difference", "Crude")]
        assert crude["std_error"] == pytest.approx(std_error)
    assert "40 stratified jackknife replicates; 20 degrees of freedom" in effects[0].summary()


def test_a_subpopulation_may_lack_a_cluster():
    table = TABLE.assign(weight=TABLE.weight * ((TABLE.stratum > 0) | (TABLE.cluster > 0)))
    roles = Roles("y", "a", weights="weight", replicates=jl.ReplicateWeights(WHOLE, "jkn"))
    replicates = build_design(table, roles, COVARIATES).sample.replicates
    np.testing.assert_allclose(replicates.coefficients, 0.5)


def crude_means(weights):
    return [np.average(TABLE.y, weights=weights * (TABLE.a == arm)) for arm in (0, 1)]


@pytest.mark.slow
@pytest.mark.parametrize("method", [jl.oal, jl.bayesian_oal])
def test_replicates_that_do_not_differ_give_no_variance(method):
    """A jackknife would magnify any noise of the method's own."""
    same = jl.ReplicateWeights(np.ones((len(TABLE), 40)), "jk1", scale=1, combined=False)
    options = {"treatment": "a", "covariates": COVARIATES, "weights": "weight"}
    with np.errstate(all="ignore"):
        effect = method(TABLE, "y", **options, replicates=same)
    np.testing.assert_allclose(effect.draws, effect.estimate, atol=1e-9)


@pytest.mark.parametrize(
    ("columns", "settings", "options", "message"),
    [
        (NAMES, {}, {}, "look like multipliers of `weights`. Pass `combined=False`"),
        (WHOLE, {"combined": False}, {}, "look like whole weights"),
        (WHOLE, {"method": "brr"}, {}, 'not look like weights of `method="brr"`'),
        (WHOLE * np.linspace(0.9, 1.1, 40), {}, {}, "do not show their `rscales`"),
        (WHOLE, {"rscales": [1, 2]}, {}, "each of the 40 replicates"),
        (WHOLE, {"rho": 0.5}, {}, "`rho` is for"),
        (WHOLE.assign(r3=-1.0), {}, {}, "`r3` must be a number, and not negative"),
        (WHOLE.assign(r3=np.nan), {}, {}, "`r3` must be a number"),
        (WHOLE.assign(r3=0), {}, {}, "`r3` is zero in every row"),
        (WHOLE[::-1], {}, {}, "`replicates` has another index"),
        (WHOLE[1:], {}, {}, "`replicates` has 899 rows"),
        (["r1", "r1"], {}, {}, "each once"),
        (["r1", "r100"], {}, {}, "no column `r100`"),
        (WHOLE, {}, {"weights": None}, "needs the survey's own `weights`"),
        (WHOLE, {}, {"cluster": "cluster"}, "Leave out `strata`, `cluster` and `draws`"),
        (WHOLE, {}, {"draws": 100}, "Leave out"),
    ],
)
def test_refusals(columns, settings, options, message):
    with pytest.raises(ValueError, match=message):
        fit(replicates=jl.ReplicateWeights(columns, **{"method": "jkn"} | settings), **options)


@pytest.mark.slow
@pytest.mark.parametrize("lonely", ["certainty", "adjust", "average"])
def test_a_stratum_of_one_cluster(lonely):
    table = TABLE.assign(cluster=TABLE.cluster.where(TABLE.stratum % 3 > 0, 0), z=TABLE.index % 2)
    effect = fit(table, covariates=["z"], **coverage.SURVEY, lonely=lonely, draws=4000)
    # The textbook variance of a linearised difference. So idle a covariate hardly changes it.
    shares = table.weight / table.groupby("a").weight.transform("sum")
    influence = (2 * table.a - 1) * shares * (table.y - np.take(crude_means(table.weight), table.a))
    totals = influence.groupby([table.stratum, table.cluster]).sum().groupby(level=0)
    paired = 2 * totals.var().sum()
    variance = {
        "certainty": paired,
        "adjust": paired + (totals.sum()[totals.size() == 1] ** 2).sum(),
        "average": paired * 20 / 13,
    }[lonely]
    crude = effect.table(text=False).loc[("difference", "Crude")]
    assert crude["std_error"] == pytest.approx(variance**0.5)
    assert effect.std_error == pytest.approx(variance**0.5, rel=4.5 / np.sqrt(2 * 4000))
    assert "33 clusters in 20 strata; 13 degrees of freedom" in effect.summary()
