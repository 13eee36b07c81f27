"""Texts and addresses with slots in them, written ⟨name⟩."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, unquote, urlsplit

from asusual.core.text.matching import split_words

SLOT_PATTERN = re.compile(r"⟨([^⟨⟩]*)⟩")
ANY_SEGMENT = "*"
"""In an address pattern, a path segment that may be anything, such as an id."""


def slot_placeholder(name: str) -> str:
    return f"⟨{name}⟩"


def fill_template(template: str, values: Mapping[str, str]) -> str:
    return SLOT_PATTERN.sub(lambda found: values.get(found[1], found[0]), template)


def find_phrase(text: str, phrase: str) -> re.Match[str] | None:
    """Where the phrase's words stand in the text, in any case and with anything but letters between them."""
    pieces = re.findall(r"[^\W_]+", phrase)
    if not pieces:
        return None
    spelled = r"[\W_]+".join(map(re.escape, pieces))
    return re.search(rf"(?<![^\W_]){spelled}(?![^\W_])", text, re.IGNORECASE)


def insert_slots(text: str, values: Mapping[str, str]) -> str:
    """The reverse of `fill_template`. Longer values go first, so that one inside another is not taken out of it."""
    pieces = [text]
    for name, value in sorted(values.items(), key=lambda pair: -len(pair[1])):
        pieces = [part for piece in pieces for part in _split_at_value(piece, name, value)]
    return "".join(pieces)


def _split_at_value(piece: str, name: str, value: str) -> list[str]:
    if SLOT_PATTERN.fullmatch(piece) or not (found := find_phrase(piece, value)):
        return [piece]
    # A value's own punctuation, as in "#12" or "Acme Ltd.", belongs to it.
    whole = re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", piece, re.IGNORECASE) or found
    return [piece[: whole.start()], slot_placeholder(name), *_split_at_value(piece[whole.end() :], name, value)]


def path_segments(url: str) -> list[str]:
    """Those of the path, and of a route after `#`. An anchor within the page is none."""
    parts = urlsplit(url)
    route = parts.fragment.partition("?")[0]
    return [unquote(each) for each in f"{parts.path}/{route if '/' in route else ''}".split("/") if each]


def query_pairs(url: str) -> list[tuple[str, str]]:
    parts = urlsplit(url)
    return parse_qsl(parts.query) + parse_qsl(parts.fragment.partition("?")[2])


def matches_url_pattern(url: str, pattern: str) -> bool:
    """Whether the URL is on the pattern's host, has its path, and holds all of its parameters."""
    have, want = path_segments(url), path_segments(pattern)
    while len(want) > len(have) and want[-1] == ANY_SEGMENT:
        want.pop()
    same_path = len(have) == len(want) and all(
        w in (ANY_SEGMENT, h) or split_words(w) == split_words(h) for h, w in zip(have, want, strict=True)
    )
    hosts = {urlsplit(each).netloc.removeprefix("www.") for each in (url, pattern)}
    return same_path and len(hosts) == 1 and set(query_pairs(pattern)) <= set(query_pairs(url))
