"""An outcome that is the time until an event, or until the row is censored."""

import math
import re
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from jaxlasso.data.levels import code_event, describe_levels, find_level, label, sorted_levels
from jaxlasso.data.outcome import TIME, OutcomeColumns
from jaxlasso.glms import COX
from jaxlasso.inputs import Level, Variable
from jaxlasso.options import require_choice, require_number
from jaxlasso.outcomes import FollowUp, Outcome, Period

_NO_EVENT = re.compile(
    r"0|no|false|none|no.?event|event.?free|alive|survived|(right.?)?censor(ed|ing)?"
    r"|lost(.to.follow.?up)?",
    re.IGNORECASE,
)
_EVENT = re.compile(r"1|yes|true|event|dead|died|death", re.IGNORECASE)
# In a column with such a name, 1 often marks the rows that had no event.
_REVERSED_NAME = re.compile(r"(?<![a-z])(cens(or(ed|ing|ship)?)?|cnsr|alive|survived)(?![a-z])")
MAX_CAUSES = 20


@dataclass(frozen=True)
class Survival:
    """The time until an event, which may be censored, or ruled out by a competing event.

    Parameters
    ----------
    time
        A column name or a vector: each row's time from the start of its follow-up to its end.
    event
        Likewise, how it ended. 0, or a word such as "no", "alive" or "censored", means no event.
    horizon
        The time at which risks are compared; later events are ignored. The causal functions
        need one.
    cause
        The level of ``event`` that is of interest. Any other event competes with it.
    censoring
        ``"adjusted"`` lets censoring depend on the treatment and the covariates.
        ``"independent"`` lets it depend on the treatment alone.
    """

    time: Variable
    event: Variable
    _: KW_ONLY
    horizon: float | None = None
    cause: Level | None = None
    censoring: Literal["adjusted", "independent"] = "adjusted"

    def __post_init__(self) -> None:
        """Refuse what no table could make right."""
        require_choice("censoring", self.censoring, "adjusted", "independent")
        if self.horizon is not None:
            require_number("horizon", self.horizon)

    def _roles(self) -> dict[str, Variable]:
        return {"outcome": self.event, TIME: self.time}

    def _code(self, given: OutcomeColumns) -> Outcome:
        assert given.time is not None
        column, time, name = given.outcome, given.times(), str(given.time.name)
        cause, others = _read_endings(given, self.cause)
        had_cause, had_other = (np.array(column.isin(own), float) for own in ([cause], others))
        if given.n_lacking and (had_cause + had_other).all():
            raise ValueError(
                f"Every row used has an event, and {given.n_lacking} others lack `{column.name}` "
                f"or `{name}`. If those had no event, give them 0, and the time when last seen."
            )
        horizon = math.inf if self.horizon is None else float(self.horizon)
        events, competing = had_cause * (time <= horizon), had_other * (time <= horizon)
        if not events.any():
            first = time[had_cause > 0].min()
            raise ValueError(f"No event comes by the `horizon`. The first has `{name}` {first:g}.")
        is_censored = (events + competing == 0) & (time < horizon)
        causes = tuple(map(label, others)) if competing.any() else ()
        period = Period(name, horizon, causes, self.censoring if is_censored.any() else None)
        follow_up = FollowUp(
            period, np.minimum(time, horizon), competing if causes else None, (had_cause, time)
        )
        return Outcome(str(column.name), events, 0.0, 1.0, COX, label(cause), follow_up)


class _Endings(NamedTuple):
    """The level that is the event, and those that compete with it. Any other is censoring."""

    cause: Any
    competing: list[Any]


def _read_endings(given: OutcomeColumns, cause: Level | None) -> _Endings:
    column, levels = given.outcome, sorted_levels(given.outcome)
    found = f"`{column.name}` takes {describe_levels(levels)}"
    events = [level for level in levels if not _NO_EVENT.fullmatch(label(level))]
    if len(events) > MAX_CAUSES:
        raise ValueError(f"{found}, too many for causes. `jl.Survival` takes the time first.")
    if not events:
        raise ValueError(f"{found} in the rows used, so there is no event.")
    if cause is not None and given.event is not None:
        raise ValueError("`cause` names the event already. Leave `event=` out.")
    if cause is not None:
        chosen = find_level(column, levels, "cause", cause)
        if chosen not in events:
            raise ValueError(f"`cause={cause!r}` is read as no event. Recode `{column.name}`.")
        if 1 < len(events) == len(levels) and "outcome" not in given.verbatim:
            raise ValueError(
                f"{found}, and none evidently means censored. Recode that one as 0 or 'censored'. "
                f"If no row is censored, write `I({column.name})` in place of the column's name."
            )
        return _Endings(chosen, [level for level in events if level != chosen])
    if len(events) > 1 and len(levels) > 2:
        example = label(events[0]) if column.dtype == float else repr(events[0])
        raise ValueError(
            f"{found}. Name the event of interest, as in `jl.Survival(..., cause={example})`: "
            "the other events then compete with it. Code censoring as 0 or 'censored'."
        )
    if given.event is not None:
        return _Endings(find_level(column, levels, "event", given.event), [])
    is_bare = re.fullmatch(r"1|yes|true", label(events[0]), re.IGNORECASE)
    if is_bare and _REVERSED_NAME.search(str(column.name).casefold()):
        raise ValueError(
            f"{found}, and by its name {label(events[0])} may mean no event. Name the level that "
            "is the event, with the call's `event=`."
        )
    if len(events) == 1 and (len(levels) > 1 or _EVENT.fullmatch(label(events[0]))):
        return _Endings(events[0], [])
    return _Endings(find_level(column, levels, "event", code_event(column, None).labels[1]), [])
