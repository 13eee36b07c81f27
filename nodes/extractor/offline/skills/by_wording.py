"""Matches a request against the wording that a skill was kept or shown under."""

import itertools
import re

from asusual.core.skills import Skill, SkillSlot
from asusual.core.text.matching import split_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.text.templates import SLOT_PATTERN
from asusual.nodes.parsing.scanner import OPERATOR, compile_pattern, contains_pattern

# A value that is this many words longer than the one on record may be a further clause.
MAX_EXTRA_WORDS = 2
_TOKEN = re.compile(r"⟨[^⟨⟩]*⟩|[^\W_]+|[$€£%<>+?]")
_SEPARATOR = r"[^\w$€£%<>+?]*"
_QUOTES = "\"'“”‘’"
_OPTIONAL_WORDS = r"(?:(?:the|an?|please)\b" + _SEPARATOR + ")*"


def is_same_request(one: str, other: str) -> bool:
    return _strip_courtesies(one) == _strip_courtesies(other)


def match_by_wording(skill: Skill, request: str) -> dict[str, str] | None:
    """The slots' values, if the request is the skill's wording in all else. Courtesies and articles aside."""
    tokens = [
        each
        for each in _TOKEN.findall(_strip_courtesies(skill.wording or ""))
        if each.lower() not in ("the", "a", "an")
    ]
    slots = [found[1] for each in tokens if (found := SLOT_PATTERN.fullmatch(each))]
    is_run_on = any(
        SLOT_PATTERN.fullmatch(one) and SLOT_PATTERN.fullmatch(two) for one, two in itertools.pairwise(tokens)
    )
    if len(slots) == len(tokens) or is_run_on:  # nothing would tell where one value ends
        return None
    pieces = [
        r"(\S.*?)"
        if SLOT_PATTERN.fullmatch(each)
        else rf"(?<![^\W_]){re.escape(each)}(?![^\W_])"
        if each.isalnum()
        else re.escape(each)
        for each in tokens
    ]
    spelled = "".join(f"{_SEPARATOR}{_OPTIONAL_WORDS}{piece}" for piece in pieces)
    if not (found := re.fullmatch(spelled + _SEPARATOR, _strip_courtesies(request), re.IGNORECASE)):
        return None
    values: dict[str, str] = {}
    for number, name in enumerate(slots, 1):
        value, slot = found[number], skill.slot(name)
        is_quoted = (
            found.start(number) > 0
            and found.string[found.start(number) - 1] in _QUOTES
            and found.string[found.end(number) : found.end(number) + 1] in tuple(_QUOTES)
        )
        if slot is None or values.setdefault(name, value) != value or not _is_plausible_value(value, slot, is_quoted):
            return None
    return values


def _strip_courtesies(text: str) -> str:
    text = collapse_whitespace(text)
    return compile_pattern(r"^(?:(?:@courtesies|@openers)[ ,]+)+|(?:[ ,]+@courtesies)*[ .!]*$").sub("", text)


def _is_plausible_value(value: str, slot: SkillSlot, is_quoted: bool) -> bool:
    """A typed value goes to the site as it stands, so it must be a value and nothing more."""
    old = next(iter(slot.values), "")
    if is_quoted or split_words(value) == split_words(old):
        return not (is_quoted and re.search(r'["“”]', value))
    if contains_pattern(
        value, rf"{OPERATOR}|@conjunctions|@determiners|@pronouns|@usual|@superlatives|[,;:.!?](?:\s|$)"
    ):
        return False
    same_shape = all(bool(re.search(mark, value)) == bool(re.search(mark, old)) for mark in (r"\d", r"[^\W\d_]", "@"))
    is_short = len(value.split()) <= len(old.split()) + MAX_EXTRA_WORDS
    return is_short and not contains_pattern(value, "@prepositions") and (slot.kind == "name" or same_shape)
