"""Matches a request against the wording that a skill was kept or shown under."""

import itertools
import re

from asusual.core.skills import Skill, SkillSlot
from asusual.core.templates import SLOT
from asusual.core.text import words
from asusual.nodes.reading.sentence import OPERATOR, holds, pattern

# A value that is this many words longer than the one on record may be a further clause.
MOST_EXTRA_WORDS = 2
_TOKEN = re.compile(r"⟨[^⟨⟩]*⟩|[^\W_]+|[$€£%<>+?]")
_BETWEEN = r"[^\w$€£%<>+?]*"
_QUOTES = "\"'“”‘’"
_OPTIONAL = r"(?:(?:the|an?|please)\b" + _BETWEEN + ")*"


def is_same_request(one: str, other: str) -> bool:
    return _bare(one) == _bare(other)


def values_by_wording(skill: Skill, request: str) -> dict[str, str] | None:
    """The slots' values, if the request is the skill's wording in all else. Courtesies and articles aside."""
    tokens = [each for each in _TOKEN.findall(_bare(skill.wording or "")) if each.lower() not in ("the", "a", "an")]
    slots = [found[1] for each in tokens if (found := SLOT.fullmatch(each))]
    is_run_on = any(SLOT.fullmatch(one) and SLOT.fullmatch(two) for one, two in itertools.pairwise(tokens))
    if len(slots) == len(tokens) or is_run_on:  # nothing would tell where one value ends
        return None
    pieces = [
        r"(\S.*?)"
        if SLOT.fullmatch(each)
        else rf"(?<![^\W_]){re.escape(each)}(?![^\W_])"
        if each.isalnum()
        else re.escape(each)
        for each in tokens
    ]
    spelled = "".join(f"{_BETWEEN}{_OPTIONAL}{piece}" for piece in pieces)
    if not (found := re.fullmatch(spelled + _BETWEEN, _bare(request), re.IGNORECASE)):
        return None
    values: dict[str, str] = {}
    for number, name in enumerate(slots, 1):
        value, slot = found[number], skill.slot(name)
        is_quoted = (
            found.start(number) > 0
            and found.string[found.start(number) - 1] in _QUOTES
            and found.string[found.end(number) : found.end(number) + 1] in tuple(_QUOTES)
        )
        if slot is None or values.setdefault(name, value) != value or not _is_like(value, slot, is_quoted):
            return None
    return values


def _bare(text: str) -> str:
    text = " ".join(text.split())
    return pattern(r"^(?:(?:@courtesies|@leading)[ ,]+)+|(?:[ ,]+@courtesies)*[ .!]*$").sub("", text)


def _is_like(value: str, slot: SkillSlot, is_quoted: bool) -> bool:
    """A typed value goes to the site as it stands, so it must be a value and nothing more."""
    old = next(iter(slot.values), "")
    if is_quoted or words(value) == words(old):
        return not (is_quoted and re.search(r'["“”]', value))
    if holds(value, rf"{OPERATOR}|@conjunctions|@determiners|@pronouns|@usual|@superlatives|[,;:.!?](?:\s|$)"):
        return False
    same_shape = all(bool(re.search(mark, value)) == bool(re.search(mark, old)) for mark in (r"\d", r"[^\W\d_]", "@"))
    is_short = len(value.split()) <= len(old.split()) + MOST_EXTRA_WORDS
    return is_short and not holds(value, "@prepositions") and (slot.kind == "name" or same_shape)
