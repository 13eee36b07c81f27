"""A raw value in words or numbers that a person would use."""

import re
from functools import lru_cache
from typing import NamedTuple

from asusual.core.habits import Op, Value
from asusual.core.text import words
from asusual.memory.urls.names import DIRECTION, Name, listed, op_in
from asusual.memory.urls.shapes import COORDINATES
from asusual.memory.urls.uses import Use

_AMOUNT = r"\d{1,15}(?:\.\d+)?[kK]?"
_OPEN = r"\*|na|min|max|any|"
_RANGE = re.compile(rf"[\[(]?({_AMOUNT}|{_OPEN}) ?(?:\.\.\.?|-|:|~| TO |_|to) ?({_AMOUNT}|{_OPEN})[\])]?")
_BOUND = re.compile(rf"(?:(>=?|<=?|[a-z]{{2,5}})[ .:_-]?)?({_AMOUNT})(\+?)")
_SIGNS: dict[str, Op] = {">": "gte", ">=": "gte", "<": "lte", "<=": "lte", "!=": "not"}
_INDEX = re.compile(r"\[\d*\]$")


class Reading(NamedTuple):
    op: Op
    value: Value


@lru_cache(maxsize=8192)
def unindexed(param: str) -> str:
    return _INDEX.sub("", param) if param.endswith("]") else param


def is_neutral(raw: str) -> bool:
    """Whether the value asks for nothing: `all`, `any`, `off`."""
    return raw in listed("neutral") or (raw[:1] != "-" and "".join(words(raw)) in listed("neutral"))


def amount(text: str) -> float:
    return float(text[:-1]) * 1000 if text[-1] in "kK" else float(text)


def readable(use: Use, key: str, name: Name, raw: str, test: str = "") -> Reading:
    if use == "sort":
        return Reading("eq", _order(key, name, raw, test))
    if use == "location":
        return Reading("eq", place_name(raw))
    if use != "filter":
        return Reading("eq", _spaced(raw))
    op = _SIGNS.get(test) or (op_in(frozenset(words(test))) if test.strip("=") else name.op)
    numbered = "id" in name.words or (key in listed("filter.words") and key not in listed("filter.switches"))
    if raw.lower() in listed("yes") and op in ("eq", "not") and not (raw == "1" and numbered):
        return Reading(op, key)
    if raw.startswith("!") and len(raw) > 1:
        return Reading("not", _spaced(raw[1:]))
    return _numbers(name, raw, op) or Reading("not" if op == "not" else "eq", _spaced(raw))


def _numbers(name: Name, raw: str, op: Op) -> Reading | None:
    if match := _BOUND.fullmatch(raw):
        sign, number, plus = match.groups()
        said = _SIGNS.get(sign) or op_in(frozenset([sign])) if sign else "gte" if plus else op
        if said == "eq" and not sign and "rating" in name.words:
            said = "gte"
        return Reading(said, amount(number)) if said in ("gte", "lte") else None
    if match := _RANGE.fullmatch(raw):
        low, high = (amount(end) if end[:1].isdigit() else None for end in match.groups())
        if low and high:
            return Reading("between", [low, high]) if low < high else None
        if high or low:
            return Reading("lte", high) if high else Reading("gte", low or 0)
    return None


def _order(key: str, name: Name, raw: str, test: str) -> str:
    said = next(iter(listed("sort.directions") & (name.words | {test.lower()})), "")
    if key == DIRECTION:
        if raw.lower() in listed("yes"):
            return said or "reversed"
        return _spaced(raw).lower()
    if raw.startswith("-") and len(raw) > 1:
        raw, said = raw[1:], "desc"
    return f"{' '.join(words(raw)) or raw} {said}".strip()


def place_name(raw: str) -> str:
    """What one would type for a place: its name, without coordinates or the rest of a long address."""
    match = COORDINATES.match(raw)
    named = raw[match.end() :].lstrip("_ ,;:(").rstrip(")") if match else raw
    if not any(char.isalpha() for char in named):
        return raw
    lines = _spaced(named.replace("+", " ")).split(",")
    return lines[0].strip() if len(lines) > 2 and not lines[0].strip().isdigit() else ",".join(lines)


def _spaced(raw: str) -> str:
    return " ".join(raw.replace("_", " ").split()) or raw
