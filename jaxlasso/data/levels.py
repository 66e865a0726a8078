"""Deciding which of two values means "treated", or "had the event"."""

import re
from typing import Any, NamedTuple

import pandas as pd

from jaxlasso.arrays import Floats
from jaxlasso.inputs import Level

# These name the control arm by themselves. The other words count only as an opposite pair.
_BASELINES = {"control", "placebo", "none", "never"}
_NEGATIVE = {"no", "n", "non", "false", "f", "negative", "absent", "low", "alive", "survived"}
_POSITIVE = {"yes", "y", "oui", "true", "t", "positive", "present", "high", "dead", "died"}


class Indicator(NamedTuple):
    """A variable coded 0 and 1, and the labels that these stand for."""

    values: Floats
    labels: tuple[str, str]


def code_treatment(column: pd.Series, treated: Level | None) -> Indicator:
    """Code the arms; ``treated`` names the treated level, or is None to find it."""
    levels = sorted_levels(column)
    if len(levels) != 2:
        raise ValueError(
            f"`{column.name}` takes {describe_levels(levels)} in the rows used; a treatment "
            "needs 2. Recode it or filter the rows."
        )
    return _code(column, levels, "treated", treated)


def code_event(column: pd.Series, event: Level | None) -> Indicator:
    """Code an outcome of two values; ``event`` names the one counted, or is None to find it."""
    levels = sorted_levels(column)
    if len(levels) != 2:
        rule = "An outcome must be a number that varies, or have 2 levels."
        if event is not None:
            rule = "`event=` needs 2. Recode it, or leave `event` out."
        raise ValueError(
            f"`{column.name}` takes {describe_levels(levels)} in the rows used. {rule}"
        )
    return _code(column, levels, "event", event)


def label(level: Any) -> str:
    """Write a level as the user would: 1, not 1.0."""
    return f"{level:.12g}" if isinstance(level, float) else str(level).strip()


def sorted_levels(column: pd.Series) -> list[Any]:
    """List a column's values, each once."""
    return list(column.drop_duplicates().sort_values())


def describe_levels(levels: list[Any]) -> str:
    """Count the levels, and show the first few."""
    shown = ", ".join(map(label, levels[:5])) + (", ..." if len(levels) > 5 else "")
    return f"{len(levels)} {'value' if len(levels) == 1 else 'values'} ({shown})"


def find_level(column: pd.Series, levels: list[Any], argument: str, named: Any) -> Any:
    """Find the level that the user's ``argument`` has ``named``."""
    for level in levels:
        if level == named or label(level) == label(named):
            return level
    raise ValueError(
        f"`{argument}={named!r}` is not in `{column.name}`: {describe_levels(levels)}."
    )


def _code(column: pd.Series, levels: list[Any], argument: str, named: Any) -> Indicator:
    """Count the level ``named`` by the user's ``argument``, or else the evident one."""
    if named is not None:
        return _indicator(column, levels, find_level(column, levels, argument, named))
    first, second = (label(level).casefold() for level in levels)
    if _opposes(first, second) != _opposes(second, first):
        return _indicator(column, levels, levels[_opposes(first, second)])
    # Of 1 and 2, either may mean yes.
    numbers = pd.to_numeric(pd.Series([first, second]), errors="coerce")
    if numbers.notna().all() and numbers.min() == 0:
        return _indicator(column, levels, levels[numbers.argmax()])
    choices = [label(level) if column.dtype == float else repr(level) for level in levels]
    raise ValueError(
        f"`{column.name}` takes {describe_levels(levels)}, and it is not evident which is "
        f"{'treated' if argument == 'treated' else 'the event'}. Name it: "
        f"`{argument}={choices[0]}` or `{argument}={choices[1]}`."
    )


def _opposes(negative: str, positive: str) -> bool:
    negation = re.fullmatch(rf"(no|non|not|un)[\s_-]*{re.escape(positive)}", negative)
    pair = negative in _NEGATIVE and positive in _POSITIVE
    return negation is not None or negative in _BASELINES or pair


def _indicator(column: pd.Series, levels: list[Any], one: Any) -> Indicator:
    zero = levels[1 - levels.index(one)]
    return Indicator((column == one).to_numpy(dtype=float), (label(zero), label(one)))
