"""The records that may stand in an outcome's place.

Each has ``_roles``, which names its variables, and ``_code``, which checks and codes them.
"""

from jaxlasso.data.outcome import Log, Plain
from jaxlasso.data.rates import Rate
from jaxlasso.data.survival import Survival
from jaxlasso.inputs import Variable

Record = Log | Rate | Survival
type AnyOutcome = Variable | Record


def as_record(outcome: AnyOutcome) -> Record | Plain:
    """Wrap a column's name or a vector too."""
    return outcome if isinstance(outcome, Record) else Plain(outcome)
