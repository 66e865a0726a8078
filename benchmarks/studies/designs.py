"""Simulated studies that are hard in different ways. Each takes rows, columns and a correlation."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

import jaxlasso as jl
from benchmarks import reference
from benchmarks.baselines import textbook
from jaxlasso.datasets import Simulation

PREDICTORS = ["x1", "x2", "x3", "x4"]


def scenario(number: int, n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Simulate one of Shortreed and Ertefaie's scenarios."""
    return jl.datasets.scenario(number, n, p, correlation=correlation, seed=seed)


def weak_confounders(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Cut the confounders' slopes in scenario 1 to a tenth."""
    table, covariates, effect = scenario(1, n, p, correlation, seed)
    return Simulation(table.assign(y=table.y - 0.54 * (table.x1 + table.x2)), covariates, effect)


def nonlinear_outcome(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Add a square, a product and an effect that varies to scenario 2."""
    table, covariates, effect = scenario(2, n, p, correlation, seed)
    bend = table.x1**2 / 2 + table.a * table.x1 + table.x2 * table.x3 / 2
    return Simulation(table.assign(y=table.y + bend), covariates, effect)


def stand_in(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Simulate the stand-in for PREDISE, whose columns are what they are."""
    return jl.datasets.predise_stand_in(n, seed=seed)


def binary_outcome(risk: float, n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Give scenario 2 a binary outcome of this mean ``risk``, and a log odds ratio of 0.5."""
    table, covariates, _ = scenario(2, n, p, correlation, seed)
    base, effect = _risks(risk, correlation)
    events = _noise(seed).random(n) < expit(base + _signal(table) + table.a / 2)
    return Simulation(table.assign(y=events.astype(int)), covariates, effect)


def rare_treatment(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Treat a tenth of scenario 2."""
    table, covariates, effect = scenario(2, n, p, correlation, seed)
    treated = _noise(seed).random(n) < expit(_rare_base(correlation) + _leaning(table))
    return Simulation(table.assign(a=treated.astype(int)), covariates, effect)


def small_arm_modifier(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Let an instrument of the rare treatment raise the outcome among the treated alone."""
    table, covariates, effect = rare_treatment(n, p, correlation, seed)
    return Simulation(table.assign(y=table.y + table.a * table.x5 / 2), covariates, effect)


def many_weak_confounders(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Let half the covariates confound, each a little, and all in one direction."""
    table, covariates, effect = scenario(2, n, p, correlation, seed)
    rng, index = _noise(seed), table[covariates[: p // 2]].sum(axis=1) / np.sqrt(p // 2)
    treated = (rng.logistic(size=n) < index).astype(int)
    return Simulation(table.assign(a=treated, y=rng.normal(index)), covariates, effect)


def weak_beside_instruments(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Add two instruments and a strong confounder, the last three covariates, to the many weak."""
    table, covariates, effect = scenario(2, n, p, correlation, seed)
    rng, index = _noise(seed), table[covariates[: p // 2]].sum(axis=1) / np.sqrt(p // 2)
    strong, first, second = table[covariates[-3:]].to_numpy().T
    treated = (rng.logistic(size=n) < index + strong / 2 + first + second).astype(int)
    return Simulation(table.assign(a=treated, y=rng.normal(index + strong)), covariates, effect)


def fading_confounders(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Let every covariate confound, with slopes that fall as one over its rank."""
    table, covariates, effect = scenario(2, n, p, correlation, seed)
    rng, index = _noise(seed), table[covariates] @ (0.8 / np.arange(1, p + 1))
    treated = (rng.logistic(size=n) < index).astype(int)
    return Simulation(table.assign(a=treated, y=rng.normal(index)), covariates, effect)


def many_weak_binary(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Keep only whether the outcome of the many weak confounders passes 1, as a quarter do."""
    table, covariates, effect = many_weak_confounders(n, p, correlation, seed)
    return Simulation(table.assign(y=(table.y > 1).astype(int)), covariates, effect)


def threshold_confounding(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Let both tails of `x3` raise the treatment and the outcome of scenario 2."""
    table, covariates, effect = scenario(2, n, p, correlation, seed)
    extreme = 1.0 * (table.x3.abs() > 1)
    treated = (_noise(seed).logistic(size=n) < _leaning(table) + extreme - 0.3).astype(int)
    return Simulation(table.assign(a=treated, y=table.y + extreme), covariates, effect)


def claims(n: int, p: int, correlation: float, seed: int, *, instruments: int = 0) -> Simulation:
    """Simulate age and rare codes, a risk near 2%, and a risk ratio of 1.

    Of 200 codes, 60 double the odds of treatment and multiply the outcome's by 1.8. Twenty double
    the odds of treatment alone. Any ``instruments`` are common, and multiply those odds by 7.4.
    """
    rng = _noise(seed)
    prevalence = np.exp(rng.uniform(np.log(0.001), np.log(0.05), p))
    prevalence[:60] = np.exp(rng.uniform(np.log(0.005), np.log(0.05), 60))
    prevalence[p - instruments :] = 0.15
    codes = rng.random((n, p)) < prevalence
    illness, strong = codes[:, :60].sum(axis=1), (codes[:, p - instruments :] - 0.15).sum(axis=1)
    leaning = 0.7 * (illness + codes[:, 60:80].sum(axis=1)) + 2 * strong
    return _patients(rng, codes, leaning - 1.8, np.log(1.8) * illness - 4.9)


def clustered_codes(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Let each of ten hidden conditions make a tenth of the codes common. Three sets confound."""
    rng = _noise(seed)
    ill = (rng.random((n, 10)) < 0.08).repeat(p // 10, axis=1)
    codes = rng.random((n, p)) < rng.uniform(0.002, 0.02, p) * np.where(ill, 12, 1)
    burden = codes[:, : 3 * p // 10].sum(axis=1)
    return _patients(rng, codes, 0.35 * burden - 1.6, 0.25 * burden - 4.2)


def sites(count: int, n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Add a `site` to scenario 2, held as an integer, that shifts both treatment and outcome."""
    table, covariates, effect = scenario(2, n, p - 1, correlation, seed)
    rng = _noise(seed)
    site = rng.integers(count, size=n)
    shift = 0.6 * rng.normal(size=count)[site]
    treated = (rng.logistic(size=n) < _leaning(table) + shift).astype(int)
    table = table.assign(site=site + 1, a=treated, y=table.y + shift)
    return Simulation(table, [*covariates, "site"], effect)


def rhc_covariates(n: int, p: int, correlation: float, seed: int, *, binary: bool) -> Simulation:
    """Sample RHC's patients. Simulate treatment and outcome from its fitted models, with no effect.

    A continuous outcome is the log odds of death, plus noise.
    """
    patients, on_treatment, on_death = _rhc_models()
    rng = _noise(seed)
    rows = rng.choice(len(patients), n, replace=False)
    treated = (rng.logistic(size=n) < on_treatment[rows]).astype(int)
    noise = rng.logistic(size=n)
    outcome = (noise < on_death[rows]).astype(int) if binary else on_death[rows] + noise
    return Simulation(patients.iloc[rows].assign(a=treated, y=outcome), list(patients), 0.0)


def nonlinear_confounding(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Let a square and a product drive both the treatment and the outcome of scenario 2."""
    table, covariates, effect = scenario(2, n, p, correlation, seed)
    bend = (table.x1**2 - 1 + table.x2 * table.x3) / 2
    treated = (_noise(seed).logistic(size=n) < _leaning(table) + bend).astype(int)
    return Simulation(table.assign(a=treated, y=table.y + bend), covariates, effect)


def uneven_noise(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Give scenario 2 an effect of 2, and heavy-tailed noise that varies with `x1` and the arm."""
    table, covariates, _ = scenario(2, n, p, correlation, seed)
    noise = _noise(seed).standard_t(4, n) * np.exp(table.x1 / 3) * (1 + table.a) / 2
    return Simulation(table.assign(y=_signal(table) + 2 * table.a + noise), covariates, 2.0)


def indicators(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Rebuild scenario 2 on covariates that are 1 in a fifth of the rows, with skewed noise."""
    table, covariates, _ = scenario(2, n, p, correlation, seed)
    rng, flags = _noise(seed), ((table[covariates] > 0.84) - 0.2) / 0.4
    treated = (rng.logistic(size=n) < _leaning(flags)).astype(int)
    outcome = _signal(flags) + treated / 2 + rng.exponential(size=n)
    return Simulation(flags.assign(a=treated, y=outcome), covariates, 0.5)


def wrong_outcome_model(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Bend the outcome along scenario 1's confounders, so that the weights must do the work."""
    table, covariates, effect = scenario(1, n, p, correlation, seed)
    bent = table.y + np.exp((table.x1 + table.x2) / 2) / 2
    return Simulation(table.assign(y=bent), covariates, effect)


def wrong_propensity_model(n: int, p: int, correlation: float, seed: int) -> Simulation:
    """Treat scenario 2 by steps and a product, so that the outcome model must do the work."""
    table, covariates, effect = scenario(2, n, p, correlation, seed)
    leaning = np.sign(table.x1) + table.x2 * (table.x5 > 0) + table.x6
    treated = (_noise(seed).normal(size=n) * 1.7 < leaning).astype(int)
    return Simulation(table.assign(a=treated), covariates, effect)


def right_columns(design: str, table: pd.DataFrame, covariates: list[str]) -> pd.DataFrame:
    """Give an oracle the covariates that the outcome depends on."""
    if design == "stand-in":
        idle = ["income_30k_60k", "income_over_90k", "centre_inaf", "desirability"]
        unused = table.filter(regex="^(smoking|diet|computer)").columns
        return table[covariates].drop(columns=[*idle, *unused])
    if design == "nonlinear confounding":
        return table[PREDICTORS].assign(square=table.x1**2, product=table.x2 * table.x3)
    if design == "threshold confounding":
        return table[PREDICTORS].assign(extreme=1.0 * (table.x3.abs() > 1))
    if design.endswith("sites"):
        return table[PREDICTORS].join(pd.get_dummies(table.site, drop_first=True, dtype=float))
    if design.startswith("RHC"):
        return as_numbers(table[covariates])
    if design == "weak beside instruments":
        return table[[*covariates[: len(covariates) // 2], covariates[-3]]]
    count = {
        "small-arm modifier": 5,
        "many weak confounders": len(covariates) // 2,
        "many weak confounders, binary": len(covariates) // 2,
        "fading confounders": len(covariates),
        "claims": 61,
        "claims with instruments": 61,
        "clustered codes": 1 + 3 * len(covariates) // 10,
    }
    return table[covariates[: count.get(design, len(PREDICTORS))]]


def _patients(
    rng: np.random.Generator, codes: np.ndarray, leaning: np.ndarray, log_odds: np.ndarray
) -> Simulation:
    """Add age, which confounds too, and draw the treatment and an outcome that it leaves alone."""
    age, (first, second) = rng.normal(size=len(codes)), rng.logistic(size=(2, len(codes)))
    table = pd.DataFrame(codes, dtype=float).add_prefix("code")
    covariates = ["age", *table]
    roles = {
        "age": age,
        "a": 1 * (first < leaning + 0.3 * age),
        "y": 1 * (second < log_odds + 0.4 * age),
    }
    return Simulation(table.join(pd.DataFrame(roles)), covariates, 0.0)


def as_numbers(covariates: pd.DataFrame) -> pd.DataFrame:
    """Replace factors by indicators, and standardise the columns that vary."""
    numbers = pd.get_dummies(covariates, drop_first=True, dtype=float)
    return ((numbers - numbers.mean()) / numbers.std()).dropna(axis=1)


@cache
def _rhc_models() -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Fit each real patient's log odds of the catheter, and of death without it."""
    table, covariates = reference.rhc()
    x = np.c_[np.ones(len(table)), as_numbers(table[covariates])]
    treated, died = 1.0 * (table.a == "RHC").to_numpy(), 1.0 * (table.y == "Yes").to_numpy()
    on_death = textbook.logistic(np.c_[x, treated], died)[:-1]
    return table[covariates], x @ textbook.logistic(x, treated), x @ on_death


def _signal(table: pd.DataFrame) -> np.ndarray:
    return 0.6 * table[PREDICTORS].to_numpy().sum(axis=1)


def _leaning(table: pd.DataFrame) -> np.ndarray:
    return (0.4 * (table.x1 + table.x2) + table.x5 + table.x6).to_numpy()


def _noise(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, 1])


def _population(correlation: float) -> pd.DataFrame:
    return scenario(2, 1_000_000, 6, correlation, 2**40).data


@cache
def _risks(risk: float, correlation: float) -> tuple[float, float]:
    """Find the intercept that gives this risk, and the true risk difference."""
    people = _population(correlation)
    signal, treated = _signal(people), people.a.to_numpy()
    base = brentq(lambda base: expit(base + signal + treated / 2).mean() - risk, -9, 9)
    return base, (expit(base + signal + 0.5) - expit(base + signal)).mean()


@cache
def _rare_base(correlation: float) -> float:
    leaning = _leaning(_population(correlation))
    return brentq(lambda base: expit(base + leaning).mean() - 0.1, -9, 9)


DESIGNS: dict[str, Callable[[int, int, float, int], Simulation]] = {
    **{f"scenario {number}": partial(scenario, number) for number in (1, 2, 3, 4)},
    "weak confounders": weak_confounders,
    "nonlinear outcome": nonlinear_outcome,
    "stand-in": stand_in,
    "risk 5%": partial(binary_outcome, 0.05),
    "risk 30%": partial(binary_outcome, 0.3),
    "10% treated": rare_treatment,
    "small-arm modifier": small_arm_modifier,
    "many weak confounders": many_weak_confounders,
    "weak beside instruments": weak_beside_instruments,
    "many weak confounders, binary": many_weak_binary,
    "fading confounders": fading_confounders,
    "threshold confounding": threshold_confounding,
    "claims": claims,
    "claims with instruments": partial(claims, instruments=4),
    "clustered codes": clustered_codes,
    **{f"{count} sites": partial(sites, count) for count in (6, 12, 30)},
    "RHC covariates": partial(rhc_covariates, binary=False),
    "RHC covariates, binary": partial(rhc_covariates, binary=True),
    "nonlinear confounding": nonlinear_confounding,
    "uneven noise": uneven_noise,
    "indicators": indicators,
    "wrong outcome model": wrong_outcome_model,
    "wrong propensity model": wrong_propensity_model,
}
