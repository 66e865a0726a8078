"""What a causal study asks of any kind of outcome, before it fits a model."""

from collections.abc import Callable
from typing import NamedTuple

from jaxlasso.arrays import Flags, Floats
from jaxlasso.outcomes import Outcome


class Kind(NamedTuple):
    """A kind of outcome. ``methods.causal.outcomes`` has its estimator."""

    # (outcome, arms as 0 and 1, weights) -> the responses by whose least squares the terms are
    # judged. The first has slopes in the unit of the estimates.
    responses: Callable[[Outcome, Floats, Floats], list[Floats]]
    # (outcome, an arm's rows, words for them) -> warnings; or it raises ValueError
    check_arm: Callable[[Outcome, Flags, str], list[str]]
    # outcome -> what the tables add up in each arm
    tallies: Callable[[Outcome], dict[str, Floats]]
