"""Time jaxlasso beside its peers, or measure its intervals' coverage."""

import argparse
from functools import partial

from benchmarks import coverage, mixed, options, paths, samplers, shapes, speed
from benchmarks.jobs import JOBS

TIMINGS = {name: partial(speed.report, name) for name in JOBS}
TIMINGS |= {"options": options.report, "mixed": mixed.report}
TIMINGS |= {"paths": paths.report, "bootstrap": paths.report_bootstrap, "samplers": samplers.report}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "names",
    nargs="*",
    default=list(TIMINGS),
    help=f"any of: {', '.join(TIMINGS)} (by default, all of those), coverage, shapes, bands",
)
parser.add_argument(
    "--designs", nargs="+", choices=coverage.DESIGNS, default=coverage.DESIGNS, help="for coverage"
)
parser.add_argument("--data-sets", type=int, default=500, help="per design, for coverage")
arguments = parser.parse_args()
reports = TIMINGS | {"coverage": partial(coverage.report, arguments.designs, arguments.data_sets)}
reports |= {"shapes": shapes.report, "bands": shapes.report_bands}
if unknown := set(arguments.names) - reports.keys():
    parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")

for name in arguments.names:
    reports[name]()
