"""Every loss that the solver takes, by name."""

from jaxlasso.core.cox import COX, Cox
from jaxlasso.core.families import FAMILIES, Family

Loss = Family | Cox

LOSSES: dict[str, Loss] = {**FAMILIES, "cox": COX}
