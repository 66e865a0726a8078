"""Reading a formula's text: the columns that it uses, and the mistakes that it would hide."""

import re
from collections.abc import Collection, Hashable
from typing import Any, NamedTuple

lazy import formulaic

# A quoted or bare name that is not a function, an attribute, a keyword or inside a string.
_VARIABLE = re.compile(
    r"""`([^`]+)` | \bQ\(['"](.+?)['"]\) | '[^']*' | "[^"]*"
    | (?<![\w.])([^\W\d]\w*)\b(?!\s*(?:\(|=[^=]))""",
    re.VERBOSE,
)
_HANDLES_GAPS = re.compile(
    r"\b(fillna|[bf]fill|interpolate|combine_first|nan_to_num|(is|not)(na|nan|null|finite))\("
)
_NUMBER = re.compile(r"(?<![\w.])-?\d+\.?\d*")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# What users of R write, and the answer to each.
_FROM_R = {
    r"\boffset\(": "has an `offset()`, which no model here takes. Subtract it from a continuous "
    "outcome, or make it a term and `force` it.",
    r"(^|\+)\s*\([^()]*\|[^()]*\)": "has a random "
    "effect, written with `|`. Use `jl.mixed_lasso` with `group=` and `random=`, or in a causal "
    "function `cluster=`.",
}


class Formula(NamedTuple):
    """A parsed right-hand side, and what it does with the table's columns."""

    terms: Any  # formulaic's
    names: list[str]  # the columns used
    codes: tuple[str, ...]  # those that it wraps in C()
    verbatim: tuple[str, ...]  # those that it wraps in I(), alone
    filled: tuple[str, ...]  # those whose gaps its every term deals with
    numbers: tuple[float, ...]  # those written in it


def read_formula(text: str, columns: Collection[Hashable]) -> Formula:
    """Parse a formula on a table with these ``columns``."""
    terms = _parse(text)
    uses: dict[str, list[str]] = {}
    for factor in (factor for term in terms for factor in term.factors):
        for name in variables(factor):
            if name in columns or name == factor.expr:
                uses.setdefault(name, []).append(factor.expr)
    if not uses:
        raise ValueError(f"The formula `{text}` uses no column of the table.")

    def wrapped(pattern: str) -> tuple[str, ...]:
        return tuple(
            name
            for name, expressions in uses.items()
            if any(re.match(pattern.format(re.escape(name)), found) for found in expressions)
        )

    return Formula(
        terms,
        names=list(uses),
        codes=wrapped(r"C\(`?{}`?[,)]"),
        verbatim=wrapped(r"I\(`?{}`?\)$"),
        filled=tuple(name for name in uses if all(map(_HANDLES_GAPS.search, uses[name]))),
        numbers=tuple(map(float, _NUMBER.findall(text))),
    )


def variables(factor: Any) -> list[str]:
    """List the names in one factor of a term."""
    # formulaic's own `required_variables` misses those inside bs(), poly() and scale().
    if factor.eval_method.value == "lookup":
        return [factor.expr]
    return ["".join(groups) for groups in _VARIABLE.findall(factor.expr) if any(groups)]


def _parse(text: str) -> Any:
    unquoted = re.sub("`[^`]*`", "x", text).strip().removeprefix("~")
    if "~" in re.sub(r"\(.*\)", "", unquoted):
        raise ValueError("`covariates` is a formula's right-hand side only. Drop the `... ~`.")
    for pattern, answer in _FROM_R.items():
        if re.search(pattern, unquoted):
            raise ValueError(f"The formula in `covariates` {answer}")
    _refuse_lost_powers(unquoted)
    try:
        formula = formulaic.Formula(text)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        reason = _COLOUR.sub("", str(error))
        raise ValueError(f"`covariates` is not a column name or a formula: {reason}") from None
    if not isinstance(formula, formulaic.SimpleFormula):
        raise ValueError("`covariates` must be one sum of terms, without `|`.")
    if all(term.degree > 0 for term in formula):
        raise ValueError(
            "Every model here has an intercept. Take the `0 +` or `- 1` out of `covariates`."
        )
    return formula


def _refuse_lost_powers(text: str) -> None:
    """Catch ``age**2``, which a formula reads as ``age``, and R's ``I(age^2)``."""
    for power in re.finditer(r"\w\s*(\*\*|\^)", text):
        before = text[: power.start()]
        inside = before.count("(") + before.count("{") > before.count(")") + before.count("}")
        if power[1] == "^" or not inside:
            raise ValueError("Write a power in `covariates` as `I(age**2)`, with `I()` and `**`.")
