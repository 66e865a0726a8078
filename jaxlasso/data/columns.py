"""Reading one column as numbers or as a factor, and refusing what is neither."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

MAX_LEVELS = 200

_NUMERIC_KINDS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}
_TEXT_KINDS = {"string", "mixed", "mixed-integer", "categorical"}
_MISSING_MARKS = {".", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "<na>"}
_NUMBER = re.compile(r"[-+−]?[$€£]?\s?[.,]?\d([\d.,'\s]*\d)?(e[-+]?\d+)?\s?[%$€£]?", re.IGNORECASE)


def clean(column: pd.Series, *, factor: bool = False) -> pd.Series:
    """Return floats or a categorical, with NaN where a value is missing.

    ``factor`` says that the user asked for levels, as a categorical column does by itself.
    """
    kind = infer_dtype(column, skipna=True)
    if kind in _NUMERIC_KINDS:
        return _numbers(column)
    if kind not in _TEXT_KINDS:
        raise ValueError(
            f"`{column.name}` holds {kind} values. Turn it into a number, such as a count of "
            "days, or leave it out."
        )
    if kind != "categorical":
        text = column.astype("string").str.strip()
        column = text.mask(text == "").astype("category")
        if not factor:
            _refuse_disguised_numbers(column)
    column = column.cat.remove_unused_categories()
    _refuse_misspellings(column)
    return column


def require_few_levels(column: pd.Series) -> None:
    """Refuse a factor that is really an identifier, a date or a measurement."""
    levels = column.nunique()
    if levels > min(MAX_LEVELS, max(len(column) // 2, 2)):
        raise ValueError(
            f"`{column.name}` has {levels} levels in {len(column)} rows, such as "
            f"{str(column.dropna().iloc[0])!r}, so it looks like an identifier or a date. Leave it "
            f"out, or group its levels: a factor may have {MAX_LEVELS}, and one per two rows."
        )


def _numbers(column: pd.Series) -> pd.Series:
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        raise ValueError(
            f"`{column.name}` is infinite in {np.isinf(values).sum()} rows. Correct those values, "
            "or set them to missing."
        )
    return pd.Series(values, name=column.name)


def _refuse_disguised_numbers(column: pd.Series) -> None:
    """Stop text that stands for numbers, or for missing values, from becoming levels."""
    levels = list(column.cat.categories)
    marks = [level for level in levels if level.casefold() in _MISSING_MARKS]
    numbers = [level for level in levels if _NUMBER.fullmatch(level)]
    words = [level for level in levels if not _NUMBER.fullmatch(level)]
    # Two codes mean the same either way, and "0", "1", "2+" are labels.
    binned = 0 < len(words) < len(levels) <= 10 and all(re.search(r"\d", word) for word in words)
    if len(numbers) > len(words) and len(levels) > 2 and not binned:
        example = (words or [number for number in numbers if "," in number] or numbers)[0]
        raise ValueError(
            f"`{column.name}` holds numbers as text, such as {example!r}. Convert it with "
            "`pd.to_numeric`, or make it a category if these are labels."
        )
    if marks:
        raise ValueError(
            f"`{column.name}` holds {marks[0]!r}, which may mean missing. Set those values to "
            "missing, or make the column a category to keep them as a level."
        )


def _refuse_misspellings(column: pd.Series) -> None:
    spellings = defaultdict(list)
    for level in column.cat.categories:
        spellings[" ".join(str(level).casefold().split())].append(level)
    for variants in spellings.values():
        if len(variants) > 1:
            raise ValueError(
                f"`{column.name}` spells one level in several ways: "
                f"{', '.join(map(repr, variants))}. Use one spelling."
            )
