"""What a label or an address says will happen."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from urllib.parse import parse_qsl, unquote, urlsplit

from asusual.core.text.matching import split_words
from asusual.core.vocabulary import word_list, word_table
from asusual.core.vocabulary.meanings import parse_keep_destination

RISKS_NEEDING_APPROVAL = ("pay", "delete", "send")
"""The deeds that wait for approval, gravest first."""
_RISKS_BY_SEVERITY = (*RISKS_NEEDING_APPROVAL, "remove", "keep", "look", "cancel", "onward", "agree")
MAX_PHRASE_TOKENS = 6  # in tokens; no entry of the vocabulary is longer

_CJK_CHARACTER = re.compile(r"([\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af])")
_CLAUSE_SEPARATOR = re.compile(r"[,&+]|\b(?:and|then|und|et)\b", re.IGNORECASE)


def risk_of_label(label: str) -> str | None:
    """The gravest thing that a control's label promises: one of `_RISKS_BY_SEVERITY`."""
    found = {deed for clause in _CLAUSE_SEPARATOR.split(label) for deed in _risks_in_clause(clause)}
    if parse_keep_destination(label):
        found.add("keep")
    return next((deed for deed in _RISKS_BY_SEVERITY if deed in found), None)


def is_imperative(label: str) -> bool:
    """Whether the label starts with its deed, as "Delete draft" does and "Ways to pay" does not."""
    tokens = _tokenise(label)
    return len(tokens) <= MAX_PHRASE_TOKENS and _longest_phrase_at(tokens, 0, "risk.phrases")[0] is not None


def risk_of_url(url: str) -> str | None:
    """What merely opening the address does. Search text and the slugs of articles are not commands."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    pieces = [unquote(segment) for segment in parts.path.split("/")]
    for key, value in parse_qsl(parts.query):
        pieces.append(
            value if split_words(key) and " ".join(split_words(key)) in word_list("risk.context.url_keys") else key
        )
    deeds = [deed for piece in pieces if (deed := _risk_of_url_part(piece))]
    changing = (*word_list("risk.context.add_verbs"), "remove")
    for piece in (*pieces, *map(" ".join, pairwise(pieces))):
        tokens = [token for token in split_words(piece) if not token.isdigit()]
        if len(tokens) <= 4 and parse_keep_destination(piece) and not set(tokens).isdisjoint(changing):
            return "keep"
    return deeds[0] if deeds else None


def _risks_in_clause(clause: str) -> Iterator[str]:
    tokens, at = _tokenise(clause), 0
    while at < len(tokens):
        deed, length = _longest_phrase_at(tokens, at, "risk.phrases")
        # In "Order: newest" the first word is a caption.
        if at == 0 and not deed and not re.match(r"\s*\w+\s*:", clause):
            deed, length = _longest_phrase_at(tokens, at, "risk.first_words")
        if deed:
            yield deed
        at += length


def _risk_of_url_part(piece: str) -> str | None:
    tokens = _tokenise(piece)
    deed, length = _longest_phrase_at(tokens, 0, "risk.url_segments")
    return deed if all(token in word_list("risk.context.url_objects") for token in tokens[length:]) else None


def _longest_phrase_at(tokens: tuple[str, ...], at: int, table: str) -> tuple[str | None, int]:
    for length in range(min(MAX_PHRASE_TOKENS, len(tokens) - at), 0, -1):
        if deed := _risk_by_phrase(table).get(tokens[at : at + length]):
            return deed, length
    return None, 1


@cache
def _risk_by_phrase(table: str) -> dict[tuple[str, ...], str]:
    return {_tokenise(phrase): deed for deed, phrases in word_table(table).items() for phrase in phrases}


def _tokenise(text: str) -> tuple[str, ...]:
    """Words, or single characters in scripts that are written without spaces."""
    return split_words(_CJK_CHARACTER.sub(r" \1 ", text))
