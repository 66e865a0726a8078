"""Time jaxlasso beside its peers, or measure its accuracy."""

import argparse
import os
from functools import partial
from pathlib import Path

from benchmarks import tables
from benchmarks.studies import (
    calibration_report,
    coverage,
    follow_up,
    nonlinear,
    priors,
    shapes,
    starts,
    sweeps,
)
from benchmarks.timings import (
    floor,
    gpu,
    h100,
    matrix,
    mixed,
    options,
    paths,
    samplers,
    scale,
    speed,
    survival,
)
from benchmarks.timings.jobs import JOBS

# Each returns a table of the performance page.
TIMINGS = {
    "defaults": speed.report_defaults,
    "start": speed.report_start_to_exit,
    "causal": speed.report_beside_r,
    "floor": floor.report,
    "survival": survival.report,
    "options": options.report,
    "matrix": matrix.report,
    "paths": paths.report,
    "cox": survival.report_lasso,
    "bootstrap": paths.report_bootstrap,
    "samplers": samplers.report,
    "mixed": mixed.report,
    "growth": mixed.report_growth,
}
LONG = {
    "doubleml": speed.report_beside_double_ml,
    "scale": scale.report,
    "soak": scale.report_soak,
    "shapes": shapes.report,
    "bands": shapes.report_bands,
    "gpu": gpu.report,
    "h100": h100.report,
}
# Each prints its own findings.
STUDIES = ["calibration", "coverage", "follow_up", "nonlinear", "priors", "starts", "sweeps"]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "names",
    nargs="*",
    default=list(TIMINGS),
    help=f"any of: {', '.join(TIMINGS)} (by default, all of those); "
    f"{', '.join([*LONG, *STUDIES])}; or one job: {', '.join(JOBS)}",
)
parser.add_argument("--write", action="store_true", help="put the tables in docs/performance.md")
parser.add_argument(
    "--designs", nargs="+", choices=coverage.DESIGNS, default=coverage.DESIGNS, help="for coverage"
)
parser.add_argument(
    "--data-sets", type=int, default=500, help="per design; at most, in calibration"
)
parser.add_argument(
    "--draws",
    type=lambda text: text if text == "auto" else int(text),
    default=125,
    help='a number or "auto", for calibration, coverage and follow_up',
)
parser.add_argument("--quick", action="store_true", help="calibrate on 50 data sets of six cells")
parser.add_argument("--folder", type=Path, default="calibration", help="where calibration is kept")

if __name__ == "__main__":  # the calibration's workers import this module too
    arguments = parser.parse_args()
    os.environ["JAXLASSO_CACHE_DIR"] = ""  # so that a cold call compiles
    reports = TIMINGS | LONG | {name: partial(speed.report, [name]) for name in JOBS}
    reports |= {
        "calibration": partial(
            calibration_report.report,
            arguments.folder,
            arguments.draws,
            arguments.data_sets,
            quick=arguments.quick,
        ),
        "coverage": partial(
            coverage.report, arguments.designs, arguments.data_sets, arguments.draws
        ),
        "follow_up": partial(
            follow_up.report, arguments.folder, arguments.data_sets, arguments.draws
        ),
        "nonlinear": nonlinear.report,
        "priors": priors.report,
        "starts": starts.report,
        "sweeps": sweeps.report,
    }
    if unknown := set(arguments.names) - reports.keys():
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    for name in arguments.names:
        table = reports[name]()
        if name not in STUDIES:
            print(f"\n{name}\n\n{tables.markdown(table)}", flush=True)
        if arguments.write and name in TIMINGS | LONG:
            tables.publish(name, table)
