"""Choices in a path: `/order:oldest/`, `/sort/price/`, `/beds-2/`, `/popular/`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from asusual.core.meanings import sort_meaning
from asusual.core.text import words
from asusual.memory.urls.address import PATHS, Cell
from asusual.memory.urls.names import SORT, is_search_name, listed, name_of, squash
from asusual.memory.urls.packing import Piece, operators, packed
from asusual.memory.urls.parts import PATH, Part, as_filter, part_of, search_part
from asusual.memory.urls.shapes import is_wordy, sounds_like_order
from asusual.memory.urls.values import place_name

# A longer segment is the slug of an article or an item, whatever words are in it.
MAX_SEGMENT_WORDS = 5
_NAME_FIRST = re.compile(r"((?:m(?:in|ax)[-_]?)?[A-Za-z]+(?:[-_]by)?)[-_](.+)")
_NAME_LAST = re.compile(r"(\d[\d.+-]*?p?|[a-z;]+)[-_]([A-Za-z]+)")
_TOWN = re.compile(r"[A-Za-z]{3,}(?:-[A-Za-z]+){0,2}[-_,]([A-Za-z]{2,3})")
_SIGN = re.compile(r"[:=<> ]")
_FILE = re.compile(r"\.(?:html?|php|aspx?|jsp|cgi|do)$")


def path_parts(cells: Sequence[Cell], known: dict[str, str], searched: bool) -> Iterator[Part]:
    """`known`: segments seen being chosen, with their keys. `searched`: the search text is elsewhere in the URL."""
    segments = [(index, cell.value) for index, cell in enumerate(cells) if cell.place in PATHS and cell.value]
    if len(route := [index for index, cell in enumerate(cells) if cell.place == "route"]) == 1:
        segments = [each for each in segments if each[0] != route[0] or packed(each[1])[0]]  # `#top` is an anchor
    before = ["", ""]
    # `/latest/` further up a path is a version of the site's documents, not an order.
    end = max((index for index, text in segments if not text.isdigit() and not text.startswith("page")), default=0)
    for index, text in segments:
        # In `/search/top?q=…` the last word says what is searched, not in which order.
        is_tab = searched and before[-1] in listed("search.paths")
        parts = _named(text, index) or _after(before, text, index) or _alone(text, index, index == end and not is_tab)
        if text in known:
            parts = [as_filter(part_of(Piece(known[text], text, text), PATH, text, index))]
        if not parts and not searched and before[-1] in listed("search.paths") and _could_be_searched(text):
            parts = _searched(PATH, re.sub(r"[+_-]", " ", _FILE.sub("", text)), text, index)
        searched = searched or any(part.use == "search" for part in parts)
        yield from parts
        before = [before[-1], "" if parts else text.lower()]


def _could_be_searched(text: str) -> bool:
    plumbing = squash(_FILE.sub("", text)) in listed("search.paths") | listed("plumbing.names") | {"index", "all"}
    return not plumbing and "=" not in text and (is_wordy(text) or sounds_like_order(text))


def _searched(param: str, text: str, raw: str, index: int) -> list[Part]:
    pieces, rest = operators(text)
    found = [part_of(piece, param, piece.written, index, joiner=" ") for piece in pieces if piece.written in raw]
    return [search_part(rest, param, raw, index), *found]


def _named(text: str, index: int) -> list[Part]:
    pieces, joiner = packed(text) if _SIGN.search(text) else ([], None)
    # Wikis put a capitalised namespace before the name of a page.
    if not pieces or (text[0].isupper() and "=" not in text):
        return []
    if len(pieces) == 1 and is_search_name(pieces[0].name):
        return [search_part(pieces[0].value.replace("+", " "), pieces[0].name, pieces[0].value, index)]
    return [part_of(piece, piece.name, piece.value, index, joiner=joiner) for piece in pieces]


def _after(before: list[str], text: str, index: int) -> list[Part]:
    """A segment that gets its meaning from those before it."""
    for end, lead in (("from", before[-1]), ("to", before[-2])):
        if lead in listed("location.paths") and not text.startswith("@") and "from" not in (text, before[-1]):
            return [Part("location", end, "eq", place_name(text), PATH, text, index, text)]
    name = before[-1].replace("-", "").replace("_", "")
    sorts = name in listed("sort.words") and not text.isdigit()
    narrows = name in listed("filter.words") and len(words(text)) <= 2 and not (text.isdigit() and len(text) > 4)
    if name == "by" and sort_meaning(text).field:
        return [part_of(Piece(SORT, text, text), PATH, text, index)]
    if sorts or narrows or (name == "page" and text.isdigit()):
        return [part_of(Piece(before[-1], text, text), PATH, text, index)]
    return []


@lru_cache(maxsize=8192)
def _alone(text: str, index: int, last: bool) -> Sequence[Part]:
    piece = (_by_itself(text, last) or _with_a_name(text)) if text.count("-") < MAX_SEGMENT_WORDS else None
    piece = piece or _all_facets(text)
    return [part_of(piece, PATH, text, index)] if piece else []


def _by_itself(text: str, last: bool) -> Piece | None:
    """A segment that is a value, and of a kind that shows."""
    whole = text.lower().replace("-", "").replace("_", "")
    if (last and whole in listed("sort.values")) or (whole.endswith(("asc", "desc")) and sounds_like_order(text)):
        return Piece(SORT, text, text)
    if whole in listed("filter.values"):
        return Piece("status", text, text)
    if whole in listed("mode.paths"):
        return Piece("mode", text, text)
    town = _TOWN.fullmatch(text)
    return Piece("place", text, text) if town and town[1].lower() in listed("location.regions") else None


def _with_a_name(text: str) -> Piece | None:
    if match := _NAME_FIRST.fullmatch(text):
        name, value = name_of(match[1]), match[2]
        measured = name.holds("filter.words") and len(words(value)) <= 2
        if name.holds("sort.words") or (name.holds("paging.pages") and value.isdigit()) or measured:
            return Piece(match[1], value, text)
        if name.op != "eq" and value.isdigit():
            return Piece(f"price {match[1]}", value, text)
        if match[1] in ("in", "near") and value[0].isupper():
            return Piece("place", value, text)
    match = _NAME_LAST.fullmatch(text)
    if match and (match[2] == SORT or (text[0].isdigit() and match[2].lower() in listed("filter.words"))):
        return Piece(match[2], match[1], text)
    return None


def _all_facets(text: str) -> Piece | None:
    """`3-bedrooms-under-900` is nothing but numbers and the words of filters."""
    if not text[0].isdigit() or "-" not in text:
        return None
    known = listed("filter.words") | listed("filter.floors") | listed("filter.caps") | listed("filter.values")
    said = [word for word in words(text) if word.isalpha()]
    return Piece("filter", text, text) if sum(word in known for word in said) > max(1, len(said) / 2) else None
