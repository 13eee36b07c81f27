"""Matches a request against a skill's wording: the request that it was saved or demonstrated for, with slots."""

import itertools
import re

from asusual.core.skills import Skill, SkillSlot
from asusual.core.text.matching import split_words
from asusual.core.text.templates import SLOT_PATTERN
from asusual.nodes.extractor.repeat import strip_courtesies
from asusual.nodes.parsing.scanner import OPERATOR, contains_pattern

# A value that exceeds the recorded one by more words than this may include a further clause.
MAX_EXTRA_WORDS = 2
# A slot, a word, or a symbol that carries meaning.
_TOKEN = re.compile(r"⟨[^⟨⟩]*⟩|[^\W_]+|[$€£%<>+?]")
_SEPARATOR = r"[^\w$€£%<>+?]*"
_QUOTES = "\"'“”‘’"
_OPTIONAL_WORDS = r"(?:(?:the|an?|please)\b" + _SEPARATOR + ")*"


def match_by_wording(skill: Skill, request: str) -> dict[str, str] | None:
    """Returns the slots' values if the rest of the request is the skill's wording, ignoring courtesies and articles.

    For the wording "star the repo ⟨name⟩", the request "Please star repo httpx" gives `{"name": "httpx"}`.
    """
    tokens = _TOKEN.findall(strip_courtesies(skill.wording or ""))
    tokens = [token for token in tokens if token.lower() not in ("the", "a", "an")]
    slot_names = [match[1] for token in tokens if (match := SLOT_PATTERN.fullmatch(token))]
    has_adjacent_slots = any(
        SLOT_PATTERN.fullmatch(first) and SLOT_PATTERN.fullmatch(second) for first, second in itertools.pairwise(tokens)
    )
    if len(slot_names) == len(tokens) or has_adjacent_slots:
        return None  # nothing would show where a value ends

    pattern = "".join(f"{_SEPARATOR}{_OPTIONAL_WORDS}{_token_pattern(token)}" for token in tokens) + _SEPARATOR
    match = re.fullmatch(pattern, strip_courtesies(request), re.IGNORECASE)
    if match is None:
        return None
    values: dict[str, str] = {}
    for group, name in enumerate(slot_names, 1):
        value, slot = match[group], skill.slot(name)
        # A slot that occurs twice must have the same value both times.
        if slot is None or values.setdefault(name, value) != value:
            return None
        if not _is_plausible_value(value, slot, _is_quoted(match, group)):
            return None
    return values


def _token_pattern(token: str) -> str:
    if SLOT_PATTERN.fullmatch(token):
        return r"(\S.*?)"
    if token.isalnum():
        return rf"(?<![^\W_]){re.escape(token)}(?![^\W_])"  # as a whole word
    return re.escape(token)


def _is_quoted(match: re.Match[str], group: int) -> bool:
    start, end = match.span(group)
    text = match.string
    return start > 0 and end < len(text) and text[start - 1] in _QUOTES and text[end] in _QUOTES


def _is_plausible_value(value: str, slot: SkillSlot, is_quoted: bool) -> bool:
    """Returns whether the text is only a value, with no further instructions. It will be typed into the site as is."""
    recorded = next(iter(slot.values), "")
    if is_quoted or split_words(value) == split_words(recorded):
        return not (is_quoted and re.search(r'["“”]', value))
    if contains_pattern(
        value, rf"{OPERATOR}|@conjunctions|@determiners|@pronouns|@usual|@superlatives|[,;:.!?](?:\s|$)"
    ):
        return False
    same_shape = all(
        bool(re.search(mark, value)) == bool(re.search(mark, recorded)) for mark in (r"\d", r"[^\W\d_]", "@")
    )
    is_short = len(value.split()) <= len(recorded.split()) + MAX_EXTRA_WORDS
    return is_short and not contains_pattern(value, "@prepositions") and (slot.kind == "name" or same_shape)
