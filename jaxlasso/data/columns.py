"""Reading one column as numbers or as a factor, and refusing what is neither."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from jaxlasso.arrays import Flags

MAX_LEVELS = 200

_NUMERIC_KINDS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}
_TEXT_KINDS = {"string", "mixed", "mixed-integer", "categorical"}
_MISSING_MARKS = {".", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "<na>"}
_NUMBER = re.compile(r"[-+−]?[$€£]?\s?[.,]?\d([\d.,'\s]*\d)?(e[-+]?\d+)?\s?[%$€£]?", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"-?\d*\.?\d+", re.ASCII)
_STARTS_AS_NUMBER = re.compile(r"[<>=≤≥~\s]*\d")


def clean(column: pd.Series, *, factor: bool = False) -> pd.Series:
    """Return floats or a categorical, with NaN where a value is missing.

    ``factor`` says that the user asked for levels, as a categorical column does by itself.
    """
    kind = infer_dtype(column)
    if kind == "unknown-array":  # such as Arrow's dictionaries
        column = column.astype(object)
        kind = infer_dtype(column)
    if kind in _NUMERIC_KINDS:
        return _numbers(column)
    if kind not in _TEXT_KINDS:
        raise ValueError(
            f"`{column.name}` holds {kind} values. Turn them into numbers or text (a date into a "
            "count of days, say), or leave the column out."
        )
    declared = factor or kind == "categorical"
    if kind != "categorical":
        column = column.astype("string").str.strip().astype("category")
    blanks = [level for level in column.cat.categories if not str(level).strip()]
    column = column.cat.remove_categories(blanks).cat.remove_unused_categories()
    if not declared:
        _refuse_disguised_numbers(column)
    _refuse_misspellings(column)
    return column


def clean_frame(frame: pd.DataFrame, factors: Collection[str] = ()) -> pd.DataFrame:
    """Clean every column. Those of plain numbers go in bulk, since there may be thousands."""
    plain = np.array([isinstance(t, np.dtype) and t.kind in "fiub" for t in frame.dtypes], bool)
    numbers = frame if plain.all() else frame.loc[:, plain]
    values = numbers.to_numpy(float)
    for name in numbers.columns[np.isinf(values).any(axis=0)]:
        clean(frame[name])
    numbers = pd.DataFrame(values, frame.index, numbers.columns, copy=False)
    others = [clean(frame[name], factor=name in factors) for name in frame.columns[~plain]]
    return pd.concat([numbers, *others], axis=1)[frame.columns] if others else numbers


def factor_names(frame: pd.DataFrame) -> list[str]:
    """List a cleaned frame's factors."""
    return frame.columns[frame.dtypes.to_numpy() != np.dtype(float)].tolist()


def complete_rows(
    frames: list[pd.DataFrame], eligible: Flags, remedy: str
) -> tuple[Flags, list[str]]:
    """Mark the ``eligible`` rows with no missing value, and count the others in a warning."""
    if len(eligible) == 0:
        raise ValueError("The table has no rows.")
    gaps = [frame.isna().to_numpy(bool) for frame in frames]
    if not any(part.any() for part in gaps):
        return eligible, []
    missing = np.hstack(gaps) & eligible[:, None]
    used = eligible & ~missing.any(axis=1)
    names = [name for frame in frames for name in frame.columns]
    by_name = dict(zip(names, missing.sum(axis=0), strict=True))
    counts = listing([f"`{name}` {n}" for name, n in by_name.items() if n])
    share = f"{missing.any(axis=1).sum()} of {eligible.sum()} rows"
    # Blank rows, as spreadsheets leave them, say nothing of how complete the study is.
    if used.sum() < max((eligible & ~missing.all(axis=1)).sum() / 2, 1):
        raise ValueError(f"{share} have missing values ({counts}): too many to drop. {remedy}")
    return used, [f"Dropped {share} for missing values ({counts})."] if counts else []


def listing(items: list[str]) -> str:
    """Join the items with commas, and count those past the first 100."""
    rest = f" and {len(items) - 100} more" if len(items) > 100 else ""
    return ", ".join(items[:100]) + rest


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
    binned = (
        0 < len(words) < len(levels) <= 10
        and all(map(_STARTS_AS_NUMBER.match, words))
        and all(map(str.isdigit, numbers))
    )
    measured = sum(bool(_STARTS_AS_NUMBER.match(word)) for word in words) > 20  # "43 y", "120/80"
    if measured or (len(numbers) > len(words) and len(levels) > 2 and not binned):
        example = (words or [n for n in numbers if not _PLAIN_NUMBER.fullmatch(n)] or numbers)[0]
        raise ValueError(
            f"`{column.name}` holds numbers as text, such as {example!r}. Convert it to "
            "numbers, or make it a category if these are labels."
        )
    if marks:
        raise ValueError(
            f"`{column.name}` holds {marks[0]!r}, which may mean missing. Set those values to "
            "missing, or make the column a category to keep them as a level."
        )


def _refuse_misspellings(column: pd.Series) -> None:
    spellings = defaultdict(list)
    for level in column.cat.categories:
        folded = unicodedata.normalize("NFKC", str(level)).casefold().replace(" ", "")
        spellings["".join(filter(str.isprintable, folded)).rstrip(".")].append(level)
    for variants in spellings.values():
        if len(variants) > 1:
            raise ValueError(
                f"`{column.name}` spells one level in several ways: "
                f"{', '.join(map(repr, variants))}. Use one spelling."
            )
