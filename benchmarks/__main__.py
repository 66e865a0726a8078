"""Time jaxlasso beside its R baselines, or measure its intervals' coverage."""

import argparse

from benchmarks import coverage, speed
from benchmarks.jobs import JOBS

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "names",
    nargs="*",
    default=list(JOBS),
    help=f"any of: {', '.join(JOBS)} (the default is all of those), and coverage",
)
parser.add_argument("--data-sets", type=int, default=500, help="per design, for coverage")
arguments = parser.parse_args()
if unknown := set(arguments.names) - {*JOBS, "coverage"}:
    parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")

for name in arguments.names:
    if name == "coverage":
        coverage.report(arguments.data_sets)
    else:
        speed.report(name)
