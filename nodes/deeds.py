"""What a label or an address says will happen."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from urllib.parse import parse_qsl, unquote, urlsplit

from asusual.core.meanings import keep_meaning
from asusual.core.text import words
from asusual.core.vocabulary import senses, terms

BINDING = ("pay", "delete", "send")
"""The deeds that wait for approval, gravest first."""
_BY_WEIGHT = (*BINDING, "remove", "keep", "look", "cancel", "onward", "agree")
LONGEST_PHRASE = 6  # in tokens; no entry of the vocabulary is longer

_UNSPACED = re.compile(r"([\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af])")
_CLAUSE = re.compile(r"[,&+]|\b(?:and|then|und|et)\b", re.IGNORECASE)


def deed_in(label: str) -> str | None:
    """The gravest thing that a control's label promises: one of `_BY_WEIGHT`."""
    found = {deed for clause in _CLAUSE.split(label) for deed in _deeds(clause)}
    if keep_meaning(label):
        found.add("keep")
    return next((deed for deed in _BY_WEIGHT if deed in found), None)


def is_command(label: str) -> bool:
    """Whether the label starts with its deed, as "Delete draft" does and "Ways to pay" does not."""
    tokens = _tokens(label)
    return len(tokens) <= LONGEST_PHRASE and _phrase_at(tokens, 0, "deeds.anywhere")[0] is not None


def deed_at(url: str) -> str | None:
    """What merely opening the address does. Search text and the slugs of articles are not commands."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    pieces = [unquote(segment) for segment in parts.path.split("/")]
    for key, value in parse_qsl(parts.query):
        pieces.append(value if words(key) and " ".join(words(key)) in terms("deeds.words.address_keys") else key)
    deeds = [deed for piece in pieces if (deed := _whole_deed(piece))]
    changing = (*terms("deeds.words.adding"), "remove")
    for piece in (*pieces, *map(" ".join, pairwise(pieces))):
        tokens = [token for token in words(piece) if not token.isdigit()]
        if len(tokens) <= 4 and keep_meaning(piece) and not set(tokens).isdisjoint(changing):
            return "keep"
    return deeds[0] if deeds else None


def _deeds(clause: str) -> Iterator[str]:
    tokens, at = _tokens(clause), 0
    while at < len(tokens):
        deed, length = _phrase_at(tokens, at, "deeds.anywhere")
        # In "Order: newest" the first word is a caption.
        if at == 0 and not deed and not re.match(r"\s*\w+\s*:", clause):
            deed, length = _phrase_at(tokens, at, "deeds.leading")
        if deed:
            yield deed
        at += length


def _whole_deed(piece: str) -> str | None:
    tokens = _tokens(piece)
    deed, length = _phrase_at(tokens, 0, "deeds.addresses")
    return deed if all(token in terms("deeds.words.objects") for token in tokens[length:]) else None


def _phrase_at(tokens: tuple[str, ...], at: int, table: str) -> tuple[str | None, int]:
    for length in range(min(LONGEST_PHRASE, len(tokens) - at), 0, -1):
        if deed := _phrases(table).get(tokens[at : at + length]):
            return deed, length
    return None, 1


@cache
def _phrases(table: str) -> dict[tuple[str, ...], str]:
    return {_tokens(phrase): deed for deed, phrases in senses(table).items() for phrase in phrases}


def _tokens(text: str) -> tuple[str, ...]:
    """Words, or single characters in scripts that are written without spaces."""
    return words(_UNSPACED.sub(r" \1 ", text))
