"""Outside data, read from the folder named by ``JAXLASSO_REFERENCE_DATA``."""

import json
import os
from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd

import jaxlasso as jl
from jaxlasso.datasets import Simulation

FOLDER = os.environ.get("JAXLASSO_REFERENCE_DATA", "")


class Study(NamedTuple):
    """A real table whose outcome is ``y`` and whose treatment is ``a``."""

    data: pd.DataFrame
    covariates: list[str]


def read(name: str) -> pd.DataFrame:
    """Load one table."""
    return pd.read_csv(Path(FOLDER, f"{name}.csv"))


def answers() -> dict[str, Any]:
    """Load what R's WeightIt and cobalt find on these tables."""
    return json.loads(Path(FOLDER, "reference-causal.json").read_text())["from_r"]


def exposure_answers() -> dict[str, Any]:
    """Load what R finds for times to event and rates, and with replicate weights."""
    return json.loads(Path(FOLDER, "reference-exposures.json").read_text())["from_r"]


def mixed_answers() -> dict[str, Any]:
    """Load the fits of R's mixed-model packages, and exact ones."""
    return json.loads(Path(FOLDER, "reference-mixed.json").read_text())


def rhc() -> Study:
    """Load the SUPPORT study of right heart catheterisation and death within 30 days."""
    table = read("rhc").fillna({"cat2": "no second diagnosis"})
    covariates = answers()["rhc"]["model"].split("~")[1].replace("+", " ").split()
    return Study(table.rename(columns={"dth30": "y", "swang1": "a"}), covariates)


def rhc_survival() -> Study:
    """Add the ``days`` until death, or else until the last contact. There ``y`` is death."""
    table, covariates = rhc()
    days = table.dthdte.fillna(table.lstctdte) - table.sadmdte
    return Study(table.assign(days=days, y=table.death), covariates)


def rotterdam() -> Study:
    """Load the Rotterdam tumour bank. ``first`` is 1 for a recurrence, or else 2 for death."""
    table = read("rotterdam").rename(columns={"hormon": "a", "death": "y"})
    recurred = table.recur == 1
    firsts = {
        "first": np.where(recurred, 1, 2 * table.y),
        "days": table.rtime.where(recurred, table.dtime),
    }
    return Study(
        table.assign(**firsts), ["age", "meno", "size", "grade", "nodes", "pgr", "er", "chemo"]
    )


def rhc_as_numbers() -> Study:
    """Give RHC's factors as indicators, each a term of its own, as glmnet takes them."""
    table, covariates = rhc()
    numbers = pd.get_dummies(table[covariates], drop_first=True, dtype=float)
    roles = {"y": 1 * (table.y == "Yes"), "a": 1 * (table.a == "RHC")}
    return Study(numbers.assign(**roles), list(numbers.columns))


def lalonde() -> Study:
    """Load LaLonde's study of job training and earnings."""
    table = read("lalonde").rename(columns={"re78": "y", "treat": "a"})
    return Study(table, list(table.columns.drop(["y", "a"])))


def ihdp(replicate: int) -> Simulation:
    """Load one of Hill's ten simulated outcomes for the Infant Health and Development Program."""
    table = read("ihdp_10reps").query("rep == @replicate")
    named = table.rename(columns={"y_factual": "y", "treatment": "a"})
    return Simulation(named, [f"x{j}" for j in range(1, 26)], (table.mu1 - table.mu0).mean())


def acic(number: int) -> Simulation:
    """Load a simulated study of the ACIC 2016 challenge (Dorie et al. 2019) from causallib."""
    folder = distribution("causallib").locate_file("causallib/datasets/data/acic_challenge_2016")
    x, truth = (pd.read_csv(f"{folder}/{name}.csv") for name in ("x", f"zymu_{number}"))
    table = x.assign(a=truth.z, y=truth.y1.where(truth.z == 1, truth.y0))
    return Simulation(table, list(x), (truth.mu1 - truth.mu0).mean())


def nhanes() -> Study:
    """Load NHANES 2009 to 2012: physical activity and log systolic blood pressure."""
    table = read("nhanes_adults_2009_2012")
    covariates = ["Age", "Gender", "Race1", "Education", "MaritalStatus", "Poverty", "Smoke100"]
    return Study(table.assign(y=np.log(table["BPSysAve"]), a=table["PhysActive"]), covariates)


def theophylline() -> tuple[pd.DataFrame, dict[str, Any]]:
    """Load the concentrations after a dose, and the arguments of a one-compartment model."""
    model = jl.Model(a=_concentration, start={"lka": 0, "lV": -1, "lCL": -3})
    options = {"outcome": "conc", "group": "id", "model": model, "covariance": "diagonal"}
    return read("theophylline").query("time > 0"), options


def _concentration(phi: Mapping[str, Any], x: Mapping[str, Any]) -> Any:
    absorption, elimination = jnp.exp(phi["lka"]), jnp.exp(phi["lCL"] - phi["lV"])
    decay = jnp.exp(-elimination * x["time"]) - jnp.exp(-absorption * x["time"])
    return x["dose"] * jnp.exp(phi["lka"] - phi["lV"]) / (absorption - elimination) * decay
