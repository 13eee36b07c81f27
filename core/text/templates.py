"""Texts and URLs with slots in them, written ⟨name⟩, and the URL patterns that a skill expects to arrive at."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, unquote, urlsplit

from asusual.core.text.matching import find_phrase, split_words

SLOT_PATTERN = re.compile(r"⟨([^⟨⟩]*)⟩")
ANY_SEGMENT = "*"
"""In a URL pattern, a path segment that may be anything, such as an id."""


def slot_placeholder(name: str) -> str:
    return f"⟨{name}⟩"


def fill_template(template: str, values: Mapping[str, str]) -> str:
    """Replaces each slot with its value. A slot that has no value stays in the text."""
    return SLOT_PATTERN.sub(lambda slot: values.get(slot[1], slot[0]), template)


def insert_slots(text: str, values: Mapping[str, str]) -> str:
    """Replaces each value in the text with its slot: the reverse of `fill_template`.

    Longer values go first, so that "York" is not taken out of "New York".
    """
    pieces = [text]
    for name, value in sorted(values.items(), key=lambda pair: -len(pair[1])):
        pieces = [part for piece in pieces for part in _split_at_value(piece, name, value)]
    return "".join(pieces)


def _split_at_value(piece: str, name: str, value: str) -> list[str]:
    """Splits the piece at each occurrence of the value, and puts the slot there."""
    if SLOT_PATTERN.fullmatch(piece) or not (words := find_phrase(piece, value)):
        return [piece]
    # Prefer a match that includes the value's own punctuation, as in "#12" or "Acme Ltd.".
    match = re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", piece, re.IGNORECASE) or words
    return [piece[: match.start()], slot_placeholder(name), *_split_at_value(piece[match.end() :], name, value)]


def path_segments(url: str) -> list[str]:
    """Returns the decoded segments of the path and of a route after "#". An anchor such as "#top" is not a route."""
    parts = urlsplit(url)
    fragment = parts.fragment.partition("?")[0]
    route = fragment if "/" in fragment else ""
    return [unquote(segment) for segment in f"{parts.path}/{route}".split("/") if segment]


def query_pairs(url: str) -> list[tuple[str, str]]:
    """Returns the parameters that have a value, including those of a route after "#"."""
    parts = urlsplit(url)
    return parse_qsl(parts.query) + parse_qsl(parts.fragment.partition("?")[2])


def matches_url_pattern(url: str, pattern: str) -> bool:
    """Returns whether the URL has the pattern's host, its path and all of its parameters.

    Wildcards at the end of the pattern are optional: "/orders/*" matches both "/orders/12" and "/orders".
    """
    segments, expected = path_segments(url), path_segments(pattern)
    while len(expected) > len(segments) and expected[-1] == ANY_SEGMENT:
        expected.pop()
    same_path = len(segments) == len(expected) and all(map(_matches_segment, segments, expected))
    hosts = {urlsplit(text).netloc.removeprefix("www.") for text in (url, pattern)}
    return same_path and len(hosts) == 1 and set(query_pairs(pattern)) <= set(query_pairs(url))


def _matches_segment(segment: str, expected: str) -> bool:
    return expected in (ANY_SEGMENT, segment) or split_words(expected) == split_words(segment)
