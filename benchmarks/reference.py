"""Outside data, read from the folder named by ``JAXLASSO_REFERENCE_DATA``."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

FOLDER = os.environ.get("JAXLASSO_REFERENCE_DATA", "")


class Study(NamedTuple):
    """A real table whose outcome is ``y`` and whose treatment is ``a``."""

    data: pd.DataFrame
    covariates: list[str]


def answers() -> dict[str, Any]:
    """Load what R's WeightIt and cobalt find on these tables."""
    return json.loads(Path(FOLDER, "reference-causal.json").read_text())["from_r"]


def rhc() -> Study:
    """Load the SUPPORT study of right heart catheterisation and death within 30 days."""
    table = pd.read_csv(Path(FOLDER, "rhc.csv")).fillna({"cat2": "no second diagnosis"})
    covariates = answers()["rhc"]["model"].split("~")[1].replace("+", " ").split()
    return Study(table.rename(columns={"dth30": "y", "swang1": "a"}), covariates)


def lalonde() -> Study:
    """Load LaLonde's study of job training and earnings."""
    table = pd.read_csv(Path(FOLDER, "lalonde.csv")).rename(columns={"re78": "y", "treat": "a"})
    return Study(table, list(table.columns.drop(["y", "a"])))


def nhanes() -> Study:
    """Load NHANES 2009 to 2012: physical activity and log systolic blood pressure."""
    table = pd.read_csv(Path(FOLDER, "nhanes_adults_2009_2012.csv"))
    covariates = ["Age", "Gender", "Race1", "Education", "MaritalStatus", "Poverty", "Smoke100"]
    return Study(table.assign(y=np.log(table["BPSysAve"]), a=table["PhysActive"]), covariates)
