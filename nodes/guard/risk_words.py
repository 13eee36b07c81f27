"""Reads the risk of an action from a control's label or from a URL, using the `risk.*` vocabulary tables.

A label has one of these risks:

- `pay`, `delete`, `send`: the action needs the user's approval.
- `keep`: it changes something that is easy to undo, such as a cart or a wish list.
- `look`: it only searches, sorts or shows something.
- `remove`, `cancel`, `onward` ("Continue"), `agree` ("Yes"): the risk depends on the control's surroundings.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from urllib.parse import parse_qsl, unquote, urlsplit

from asusual.core.text.matching import split_words
from asusual.core.vocabulary import word_list, word_table
from asusual.core.vocabulary.meanings import parse_keep_destination

RISKS_NEEDING_APPROVAL = ("pay", "delete", "send")
"""In order of severity, most severe first."""
_RISKS_BY_SEVERITY = (*RISKS_NEEDING_APPROVAL, "remove", "keep", "look", "cancel", "onward", "agree")
MAX_PHRASE_TOKENS = 6  # no entry of the vocabulary is longer
MAX_URL_COMMAND_WORDS = 4  # a longer part of a URL is a slug

_CJK_CHARACTER = re.compile(r"([\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af])")
_CLAUSE_SEPARATOR = re.compile(r"[,&+]|\b(?:and|then|und|et)\b", re.IGNORECASE)


def risk_of_label(label: str) -> str | None:
    """Returns the most severe risk in the label: "pay" for "Save and pay". None if no word is recognised."""
    risks = {risk for clause in _CLAUSE_SEPARATOR.split(label) for risk in _risks_in_clause(clause)}
    if parse_keep_destination(label):
        risks.add("keep")
    return next((risk for risk in _RISKS_BY_SEVERITY if risk in risks), None)


def is_imperative(label: str) -> bool:
    """Returns whether the label is short and starts with its action: "Delete draft", but not "Ways to pay"."""
    tokens = _tokenise(label)
    return len(tokens) <= MAX_PHRASE_TOKENS and _longest_phrase_at(tokens, 0, "risk.phrases")[0] is not None


def risk_of_url(url: str) -> str | None:
    """Returns the risk of merely opening the URL: "delete" for `/posts/7/delete` or `?action=delete`.

    Search text and the slugs of articles, such as `/how-to-delete-a-file`, are not read as commands.
    """
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    pieces = [unquote(segment) for segment in parts.path.split("/")]
    for key, value in parse_qsl(parts.query):
        key_words = split_words(key)
        is_command_key = bool(key_words) and " ".join(key_words) in word_list("risk.context.url_keys")
        pieces.append(value if is_command_key else key)
    # Neighbouring pieces are also read together, as in `/cart/add`.
    if any(map(_changes_kept_items, (*pieces, *map(" ".join, pairwise(pieces))))):
        return "keep"
    return next(filter(None, map(_risk_of_url_part, pieces)), None)


def _changes_kept_items(piece: str) -> bool:
    """Returns whether a part of a URL adds to or removes from a cart or the like, as "add-to-cart" does."""
    tokens = [token for token in split_words(piece) if not token.isdigit()]
    if len(tokens) > MAX_URL_COMMAND_WORDS or not parse_keep_destination(piece):
        return False
    return not set(tokens).isdisjoint((*word_list("risk.context.add_verbs"), "remove"))


def _risks_in_clause(clause: str) -> Iterator[str]:
    tokens, position = _tokenise(clause), 0
    while position < len(tokens):
        risk, length = _longest_phrase_at(tokens, position, "risk.phrases")
        # In "Order: newest" the first word is a caption.
        if position == 0 and not risk and not re.match(r"\s*\w+\s*:", clause):
            risk, length = _longest_phrase_at(tokens, position, "risk.first_words")
        if risk:
            yield risk
        position += length


def _risk_of_url_part(piece: str) -> str | None:
    """Returns the risk of a verb that is alone or followed only by a known object, as in "delete-account"."""
    tokens = _tokenise(piece)
    risk, length = _longest_phrase_at(tokens, 0, "risk.url_segments")
    return risk if all(token in word_list("risk.context.url_objects") for token in tokens[length:]) else None


def _longest_phrase_at(tokens: tuple[str, ...], position: int, table: str) -> tuple[str | None, int]:
    """Returns the risk and the length of the longest phrase that starts at `position`, or (None, 1)."""
    for length in range(min(MAX_PHRASE_TOKENS, len(tokens) - position), 0, -1):
        if risk := _risk_by_phrase(table).get(tokens[position : position + length]):
            return risk, length
    return None, 1


@cache
def _risk_by_phrase(table: str) -> dict[tuple[str, ...], str]:
    return {_tokenise(phrase): risk for risk, phrases in word_table(table).items() for phrase in phrases}


def _tokenise(text: str) -> tuple[str, ...]:
    """Splits the text into words, or into single characters for scripts that are written without spaces."""
    return split_words(_CJK_CHARACTER.sub(r" \1 ", text))
