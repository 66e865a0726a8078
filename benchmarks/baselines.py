"""Running the R scripts in ``benchmarks/r``."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Baseline(NamedTuple):
    """An R script, its data, and the replicates that it runs and that its time is scaled to."""

    script: str
    load: Callable[[], Any]
    replicates: int
    scaled_to: int


@cache
def run(baseline: Baseline) -> dict[str, Any]:
    """Run the script on one core, and return what it reports; its clock starts after loading."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        baseline.load().data.to_csv(table, index=False)
        output = subprocess.check_output(
            ["Rscript", baseline.script, table, str(baseline.replicates)],
            cwd=Path(__file__).parent / "r",
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            timeout=1800,
        )
    return {name: np.squeeze(values) for name, values in json.loads(output).items()}
