"""Simulated studies whose true effect is known."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxlasso.arrays import Floats, Ints


class Simulation(NamedTuple):
    """A simulated table with columns ``y``, ``a`` and the ``covariates``, and the true effect."""

    data: pd.DataFrame
    covariates: list[str]
    effect: float


def example7(n: int = 10_000, *, seed: int = 0) -> Simulation:
    """Simulate example 7 of Gaye's thesis: one covariate of each kind, and an effect of 1."""
    rng = np.random.default_rng(seed)
    names = ["confounder", "predictor", "spurious", "instrument"]
    x = pd.DataFrame(rng.normal(size=(n, 4)), columns=names)
    treated = _bernoulli(rng, -0.2 + x.to_numpy() @ [0.2, 0, 0, 1])
    return _simulation(rng, x, treated, x.to_numpy() @ [1, 1, 0, 0], effect=1.0)


# Coefficients of x1 to x6 on the outcome, and on the logit of treatment.
_SCENARIOS: dict[int, tuple[list[float], list[float]]] = {
    1: ([0.6, 0.6, 0.6, 0.6, 0, 0], [1, 1, 0, 0, 1, 1]),
    2: ([0.6, 0.6, 0.6, 0.6, 0, 0], [0.4, 0.4, 0, 0, 1, 1]),
    3: ([0.2, 0.2, 0.6, 0.6, 0, 0], [0.4, 0.4, 0, 0, 1, 1]),
    4: ([0.6, 0.6, 0.6, 0.6, 0, 0], [1, 1, 0, 0, 1.8, 1.8]),
}


def scenario(
    number: int, n: int = 500, p: int = 20, *, correlation: float = 0.0, seed: int = 0
) -> Simulation:
    """Simulate scenario 1, 2, 3 or 4 of Shortreed and Ertefaie, where the effect is 0.

    The covariates are standard normal with equal ``correlation``. ``x1`` and ``x2`` confound,
    ``x3`` and ``x4`` predict the outcome, ``x5`` and ``x6`` are instruments, and the rest is noise.
    """
    if number not in _SCENARIOS:
        raise ValueError(f"There is no scenario {number!r}. Choose 1, 2, 3 or 4.")
    if p < 6 or not 0 <= correlation < 1:
        raise ValueError("A scenario needs `p` of at least 6, and `correlation` in [0, 1).")
    rng = np.random.default_rng(seed)
    shared, own = rng.normal(size=(n, 1)), rng.normal(size=(n, p))
    x = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    on_outcome, on_treatment = _SCENARIOS[number]
    table = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(p)])
    treated = _bernoulli(rng, x[:, :6] @ on_treatment)
    return _simulation(rng, table, treated, x[:, :6] @ on_outcome, effect=0.0)


# Each level's percentage among the unexposed and the exposed (the thesis's table 1.2), then its
# effect on log blood pressure, which we chose. The first level is the reference.
_PREDISE_FACTORS: dict[str, dict[str, tuple[float, float, float]]] = {
    "age": {"18_34": (39.6, 33.3, 0), "35_49": (27.8, 30.5, 0.025), "50_65": (32.6, 36.2, 0.07)},
    "sex": {"male": (64.1, 41.7, 0), "female": (35.9, 58.3, -0.075)},
    "education": {
        "secondary": (33.9, 19.7, 0),
        "cegep": (31.3, 30.4, -0.008),
        "university": (34.8, 49.9, -0.015),
    },
    "income": {
        "under_30k": (18.0, 15.3, 0),
        "30k_60k": (29.7, 28.0, 0),
        "60k_90k": (17.4, 20.9, -0.005),
        "over_90k": (34.9, 35.7, 0),
    },
    "ethnicity": {
        "caucasian": (95.2, 93.8, 0),
        "african_american": (2.2, 2.5, 0.03),
        "hispanic": (1.5, 1.8, -0.01),
        "other": (1.1, 1.9, -0.01),
    },
    "centre": {
        "chus": (10.2, 9.3, 0),
        "ecogene": (10.0, 8.9, 0.02),
        "inaf": (37.7, 38.0, 0),
        "ircm": (32.0, 36.1, -0.015),
        "uqtr": (10.1, 7.7, 0.01),
    },
    "bmi": {
        "normal": (32.0, 43.1, 0),
        "overweight": (34.9, 32.6, 0.035),
        "obese": (33.1, 24.3, 0.07),
    },
    "smoking": {"current": (24.4, 8.4, 0), "former": (29.5, 35.0, 0), "never": (46.0, 56.6, 0)},
    "diet": {"no": (93.5, 87.1, 0), "yes": (6.5, 12.9, 0)},
    "supplement": {"no": (81.3, 69.2, 0), "yes": (18.7, 30.8, -0.005)},
    "computer_skill": {"low": (10.6, 5.5, 0), "medium": (32.7, 40.0, 0), "high": (56.8, 54.5, 0)},
    "medication": {"yes": (57.8, 52.9, 0), "no": (42.2, 47.1, -0.012)},
}
# Means and SDs among the unexposed and the exposed, then the effect of one unit.
_PREDISE_SCORES = {
    "activity": ((2.70, 3.51), (2.75, 2.86), -0.002),
    "desirability": ((11.70, 11.82), (4.52, 4.48), 0.0),
}


def predise_stand_in(n: int = 1147, *, seed: int = 0) -> Simulation:
    """Simulate a stand-in for the private PREDISE survey: diet and log systolic blood pressure.

    Its 24 indicators and 2 scores follow the per-arm margins in Gaye's thesis. 64% are exposed;
    the true effect is -0.01, and the crude difference about -0.035.
    """
    rng = np.random.default_rng(seed)
    treated = (rng.random(n) < 731.1 / 1147).astype(int)
    columns, baseline = {}, np.full(n, np.log(118))
    for factor, levels in _PREDISE_FACTORS.items():
        table = np.array(list(levels.values()))
        cumulative = table[:, :2].cumsum(axis=0) / table[:, :2].sum(axis=0)
        drawn = (rng.random(n) > cumulative[:-1, treated]).sum(axis=0)
        baseline += table[drawn, 2]
        for code, level in enumerate(list(levels)[1:], start=1):
            columns[f"{factor}_{level}"] = (drawn == code).astype(float)
    for score, (means, sds, slope) in _PREDISE_SCORES.items():
        columns[score] = rng.normal(np.take(means, treated), np.take(sds, treated))
        baseline += slope * columns[score]
    return _simulation(rng, pd.DataFrame(columns), treated, baseline, effect=-0.01, noise=0.105)


def survey(strata: int = 20, clusters: int = 2, size: int = 25, *, seed: int = 0) -> Simulation:
    """Simulate a stratified cluster sample with informative weights, where the effect is 1.

    The table also has ``weight``, ``stratum`` and ``cluster``, whose numbers repeat across strata.
    The covariates' roles are those of scenario 2. The effect is ``1 + x3`` plus a cluster's own
    deviation, and people with a high ``x3`` or a high outcome are oversampled.
    """
    rng = np.random.default_rng(seed)
    units, crowd = strata * clusters, 8 * size
    unit = np.repeat(np.arange(units), crowd)
    level, response, lean = rng.normal(scale=0.3, size=(3, units))[:, unit]
    x = pd.DataFrame(rng.normal(size=(len(unit), 8)), columns=[f"x{j + 1}" for j in range(8)])
    x["x1"] += lean + np.linspace(-0.5, 0.5, strata)[unit // clusters]
    on_outcome, on_treatment = (x.to_numpy()[:, :6] @ coef for coef in _SCENARIOS[2])
    treated = _bernoulli(rng, on_treatment)
    baseline = on_outcome + level + treated * (x["x3"].to_numpy() + response)
    people, covariates, effect = _simulation(rng, x, treated, baseline, effect=1.0)
    chance = (1 + 2 * (people["x3"] > 0)) * (1 + (people["y"] > 1)) * size / crowd / 3
    people = people.assign(weight=1 / chance, stratum=unit // clusters, cluster=unit % clusters)
    sampled = people[rng.random(len(unit)) < chance]
    return Simulation(sampled.reset_index(drop=True), covariates, effect)


def cohort(n: int = 2000, p: int = 20, *, seed: int = 0) -> Simulation:
    """Simulate two years of follow-up. The effect is the difference in the risk by day 365.

    In place of ``y``, the table has ``died`` and ``days``, and a count of ``admissions`` in those
    ``years``. The covariates' roles are those of scenario 2. The treated, and people with a high
    ``x1`` or ``x3``, drop out sooner.
    """
    table, covariates, _ = scenario(2, n, p, seed=seed)
    rng, frailty = np.random.default_rng([seed, 1]), table[covariates[:4]].sum(axis=1) / 2
    death = rng.exponential(365 / _yearly_hazard(frailty, table["a"]))
    dropout = rng.exponential(365 / (0.3 * np.exp((table["x1"] + table["x3"] + table["a"]) / 2)))
    end = np.minimum(dropout, 730)
    days = np.ceil(np.minimum(death, end)).astype(int)
    admissions = rng.poisson(rng.gamma(2, _yearly_hazard(frailty, table["a"]) * days / 365))
    outcomes = {"days": days, "died": 1 * (death <= end), "years": days / 365}
    followed = pd.DataFrame(outcomes | {"admissions": admissions}).join(table.drop(columns="y"))
    points, masses = np.polynomial.hermite_e.hermegauss(60)  # the frailty is standard normal
    survival = [np.average(np.exp(-_yearly_hazard(points, arm)), 0, masses) for arm in (0, 1)]
    return Simulation(followed, covariates, float(survival[0] - survival[1]))


def _yearly_hazard(frailty: Any, treated: Any) -> Any:
    return 0.25 * np.exp(frailty - 0.4 * treated)


def _bernoulli(rng: np.random.Generator, logit: Floats) -> Ints:
    return (rng.logistic(size=len(logit)) < logit).astype(int)


def _simulation(
    rng: np.random.Generator,
    covariates: pd.DataFrame,
    treated: Ints,
    baseline: Floats,
    *,
    effect: float,
    noise: float = 1.0,
) -> Simulation:
    outcome = rng.normal(baseline + effect * treated, noise)
    data = pd.concat([pd.DataFrame({"y": outcome, "a": treated}), covariates], axis=1)
    return Simulation(data, list(covariates.columns), effect)
