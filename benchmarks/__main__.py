"""Time jaxlasso beside its peers, or measure its intervals' coverage."""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.studies import (
    calibration_report,
    coverage,
    nonlinear,
    priors,
    shapes,
    starts,
    sweeps,
)
from benchmarks.timings import floor, gpu, matrix, mixed, options, paths, samplers, scale, speed
from benchmarks.timings.jobs import JOBS

TIMINGS = {name: partial(speed.report, name) for name in JOBS}
TIMINGS |= {"options": options.report, "mixed": mixed.report}
TIMINGS |= {"matrix": matrix.report, "floor": floor.report}
TIMINGS |= {"paths": paths.report, "bootstrap": paths.report_bootstrap, "samplers": samplers.report}

STUDIES = ["scale", "soak", "calibration", "sweeps", "nonlinear", "coverage", "shapes", "bands"]
STUDIES += ["priors", "starts", "gpu"]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "names",
    nargs="*",
    default=list(TIMINGS),
    help=f"any of: {', '.join(TIMINGS)} (by default, all of those), {', '.join(STUDIES)}",
)
parser.add_argument(
    "--designs", nargs="+", choices=coverage.DESIGNS, default=coverage.DESIGNS, help="for coverage"
)
parser.add_argument("--data-sets", type=int, default=500, help="per design, for coverage")
parser.add_argument("--draws", type=int, default=125, help="for calibration and coverage")
parser.add_argument("--quick", action="store_true", help="calibrate on 50 data sets of six cells")
parser.add_argument("--folder", type=Path, default="calibration", help="where calibration is kept")

if __name__ == "__main__":  # the calibration's workers import this module too
    arguments = parser.parse_args()
    reports = TIMINGS | {
        "calibration": partial(
            calibration_report.report, arguments.folder, arguments.draws, quick=arguments.quick
        ),
        "scale": scale.report,
        "soak": scale.report_soak,
        "sweeps": sweeps.report,
        "nonlinear": nonlinear.report,
        "coverage": partial(
            coverage.report, arguments.designs, arguments.data_sets, arguments.draws
        ),
        "priors": priors.report,
        "starts": starts.report,
        "gpu": gpu.report,
        "shapes": shapes.report,
        "bands": shapes.report_bands,
    }
    if unknown := set(arguments.names) - reports.keys():
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    for name in arguments.names:
        reports[name]()
