"""Reading the ``labels`` argument."""

from collections import Counter
from collections.abc import Mapping

from jaxlasso.data.causal.design import Design
from jaxlasso.data.levels import label
from jaxlasso.inputs import Wording
from jaxlasso.results.causal.labels import Labels

FORMS = (
    '`labels` maps names to words, as in `{"sbp": "Blood pressure", ("sex", 1): "Women"}`. A key '
    "is a column, a term, a level, or a (column, level) pair."
)


def require_wording(given: Wording) -> None:
    """Insist on a mapping to text."""
    if given is not None and not isinstance(given, Mapping):
        raise ValueError(FORMS)
    for key, words in (given or {}).items():
        is_text = isinstance(words, str) and words.strip()
        if not is_text or (isinstance(key, tuple) and len(key) != 2):
            raise ValueError(f"The label of {key!r} is {words!r}. {FORMS}")


def read_labels(given: Wording, design: Design) -> Labels:
    """Write the keys as results write names and levels. Those that match nothing do no harm."""
    names, levels = {}, {}
    for key, words in (given or {}).items():
        if isinstance(key, tuple):
            levels[str(key[0]), _level(key[1])] = words
        else:
            names[key if isinstance(key, str) else _level(key)] = words
    # A formula's terms are named with spaces of its own choosing.
    unspaced = {name.replace(" ", ""): words for name, words in names.items()}
    for block in design.blocks:
        if block.name not in design.variables and block.name.replace(" ", "") in unspaced:
            names[block.name] = unspaced[block.name.replace(" ", "")]
    labels = Labels(names, levels, frozenset(map(str, design.variables)))
    sample = design.sample
    arms = [labels.level(sample.treatment_name, arm) for arm in sample.treatment.labels]
    for what, shown in {"covariates": map(labels.column, labels.variables), "arms": arms}.items():
        if repeated := [words for words, count in Counter(shown).items() if count > 1]:
            raise ValueError(f"`labels` calls two {what} {repeated[0]!r}. Give each its own.")
    return labels


def _level(value: object) -> str:
    """Write a level as a cleaned column has it, where True is 1."""
    return label(float(value) if isinstance(value, bool) else value)
