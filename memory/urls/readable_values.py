"""Converts raw URL values into the words, bounds and ranges that a person would use."""

import re
from functools import lru_cache
from typing import NamedTuple

from asusual.core.habits import ConstraintOp, ConstraintValue
from asusual.core.text.matching import split_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import word_set
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY, ParamName, op_from_words
from asusual.memory.urls.param_uses import ParamUse
from asusual.memory.urls.value_shapes import COORDINATES_PATTERN

_AMOUNT = r"\d{1,15}(?:\.\d+)?[kK]?"
_OPEN_END = r"\*|na|min|max|any|"
# `10-50`, `10..*`, `[10 TO 50]`.
_RANGE = re.compile(rf"[\[(]?({_AMOUNT}|{_OPEN_END}) ?(?:\.\.\.?|-|:|~| TO |_|to) ?({_AMOUNT}|{_OPEN_END})[\])]?")
# `>=4`, `lt:50`, `4+`, or a bare number.
_BOUND = re.compile(rf"(?:(>=?|<=?|[a-z]{{2,5}})[ .:_-]?)?({_AMOUNT})(\+?)")
_SIGNS: dict[str, ConstraintOp] = {">": "gte", ">=": "gte", "<": "lte", "<=": "lte", "!=": "not"}
_INDEX = re.compile(r"\[\d*\]$")


class ReadableValue(NamedTuple):
    op: ConstraintOp
    value: ConstraintValue


@lru_cache(maxsize=8192)
def strip_param_index(param: str) -> str:
    """Returns `brand` for `brand[0]` or `brand[]`."""
    return _INDEX.sub("", param) if param.endswith("]") else param


def is_neutral_value(raw: str) -> bool:
    """Returns whether the value asks for nothing: `all`, `any`, `off`."""
    return raw in word_set("url.neutral") or (raw[:1] != "-" and "".join(split_words(raw)) in word_set("url.neutral"))


def _parse_amount(text: str) -> float:
    return float(text[:-1]) * 1000 if text[-1] in "kK" else float(text)


def to_readable_value(use: ParamUse, key: str, name: ParamName, raw: str, test: str = "") -> ReadableValue:
    """Returns the comparison and value that `raw` stands for. `test` is an operator given separately, such as `gte`.

    A switch that is on takes its key as its value: `in_stock=true` gives "in stock".
    """
    if use == "sort":
        return ReadableValue("eq", _format_sort_order(key, name, raw, test))
    if use == "location":
        return ReadableValue("eq", extract_place_name(raw))
    if use != "filter":
        return ReadableValue("eq", _underscores_to_spaces(raw))
    op = _SIGNS.get(test) or (op_from_words(frozenset(split_words(test))) if test.strip("=") else name.op)
    numbered = "id" in name.words or (
        key in word_set("url.filter.words") and key not in word_set("url.filter.switches")
    )
    if raw.lower() in word_set("url.yes") and op in ("eq", "not") and not (raw == "1" and numbered):
        return ReadableValue(op, key)
    if raw.startswith("!") and len(raw) > 1:
        return ReadableValue("not", _underscores_to_spaces(raw[1:]))
    return _parse_bound_or_range(name, raw, op) or ReadableValue(
        "not" if op == "not" else "eq", _underscores_to_spaces(raw)
    )


def _parse_bound_or_range(name: ParamName, raw: str, op: ConstraintOp) -> ReadableValue | None:
    if match := _BOUND.fullmatch(raw):
        sign, number, plus = match.groups()
        bound: ConstraintOp = "gte" if plus else op
        if sign:
            bound = _SIGNS.get(sign) or op_from_words(frozenset([sign]))
        if bound == "eq" and not sign and "rating" in name.words:
            bound = "gte"
        return ReadableValue(bound, _parse_amount(number)) if bound in ("gte", "lte") else None
    if match := _RANGE.fullmatch(raw):
        low, high = (_parse_amount(end) if end[:1].isdigit() else None for end in match.groups())
        if low and high:
            return ReadableValue("between", [low, high]) if low < high else None
        if high or low:
            return ReadableValue("lte", high) if high else ReadableValue("gte", low or 0)
    return None


def _format_sort_order(key: str, name: ParamName, raw: str, operator: str) -> str:
    direction = min(word_set("url.sort.directions") & (name.words | {operator.lower()}), default="")
    if key == SORT_DIRECTION_KEY:
        if raw.lower() in word_set("url.yes"):
            return direction or "reversed"
        return _underscores_to_spaces(raw).lower()
    if raw.startswith("-") and len(raw) > 1:
        raw, direction = raw[1:], "desc"
    return f"{' '.join(split_words(raw)) or raw} {direction}".strip()


def extract_place_name(raw: str) -> str:
    """Returns a place as a person would type it, without coordinates or the later lines of a long postal address."""
    match = COORDINATES_PATTERN.match(raw)
    named = raw[match.end() :].lstrip("_ ,;:(").rstrip(")") if match else raw
    if not any(char.isalpha() for char in named):
        return raw
    lines = _underscores_to_spaces(named.replace("+", " ")).split(",")
    return lines[0].strip() if len(lines) > 2 and not lines[0].strip().isdigit() else ",".join(lines)


def _underscores_to_spaces(raw: str) -> str:
    return collapse_whitespace(raw.replace("_", " ")) or raw
