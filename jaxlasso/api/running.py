"""What surrounds every computation: seeds, progress and warnings."""

import inspect
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

lazy from tqdm import tqdm

from jaxlasso.arrays import Flags
from jaxlasso.core.philox import philox_key
from jaxlasso.methods.draws import Draws
from jaxlasso.options import require_count


def require_seed(seed: Any) -> None:
    """Insist on a seed that NumPy accepts."""
    require_count("seed", seed, 0, 2**63 - 1)


def request_draws(size: int, seed: int, progress: bool) -> Draws:
    """Turn the user's settings into a key and a progress bar."""
    require_seed(seed)
    return Draws(philox_key(seed), int(size), _progress_bar if progress else None)


def warn(messages: Iterable[str]) -> None:
    """Give each warning, as coming from the user's own line."""
    package, frame, depth = str(Path(__file__).parents[1]), inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(package):
        frame, depth = frame.f_back, depth + 1
    for message in messages:
        warnings.warn(message, stacklevel=depth)


def failure_warnings(succeeded: Flags, lost: str) -> list[str]:
    """Count the replicates that failed; raise ValueError if half did."""
    failed, total = int((~succeeded).sum()), len(succeeded)
    message = (
        f"{failed} of {total} replicates failed: they lost {lost}, or did not converge. "
        "Merge rare levels, or use fewer covariates."
    )
    if failed >= max(total / 2, 1):
        raise ValueError(message)
    return [f"{message} The results use the other {total - failed}."] if failed else []


def _progress_bar(chunks: Iterable[Any], total: int) -> Iterable[Any]:
    layout = "Drawing {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    # None hides the bar unless it goes to a terminal, which a notebook's output is not.
    disable = False if "ipykernel" in sys.modules else None
    return tqdm(chunks, total=total, delay=3, leave=False, bar_format=layout, disable=disable)
