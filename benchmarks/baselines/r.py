"""Running the R scripts in this folder."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Baseline(NamedTuple):
    """An R script, its data, and the replicates that it runs and that its time is scaled to."""

    script: str
    load: Callable[[], Any]
    replicates: int
    scaled_to: int


@cache
def run(baseline: Baseline) -> dict[str, Any]:
    """Run the script on one core, and return what it reports; its clock starts after loading."""
    return run_script(baseline.script, [baseline.load().data], baseline.replicates)


def run_script(script: str, tables: list[pd.DataFrame], *arguments: object) -> dict[str, Any]:
    """Give an R script the tables, as CSV files, and then the other arguments."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{index}.csv") for index in range(len(tables))]
        for table, file in zip(tables, files, strict=True):
            table.to_csv(file, index=False)
        output = subprocess.check_output(
            ["Rscript", script, *files, *map(str, arguments)],
            cwd=Path(__file__).parent,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            timeout=1800,
        )
    return {name: np.squeeze(values) for name, values in json.loads(output).items()}


def glmnet(
    x: Any,
    y: Any,
    penalties: Any,
    family: str,
    *,
    time: Any = 1,
    weights: Any = 1,
    folds: Any = 0,
    **options: Any,
) -> dict[str, Any]:
    """Run glmnet, or with ``folds`` cv.glmnet. Any intercept leads each penalty's ``coef``."""
    table = pd.DataFrame(x).assign(y=y, time=time, weights=weights, folds=folds)
    settings = {"threshold": 1e-7, "standardize": True, "calls": 1} | options
    found = run_script("lasso.R", [table, pd.DataFrame(penalties)], family, *settings.values())
    return found | {"coef": found["coef"].reshape(-1, (family != "cox") + x.shape[1])}
