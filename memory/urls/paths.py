"""Choices in a path: `/order:oldest/`, `/sort/price/`, `/beds-2/`, `/popular/`."""

import re
from collections.abc import Iterator, Sequence

from asusual.core.text import words
from asusual.memory.urls.address import PATHS, Cell
from asusual.memory.urls.names import SORT, is_search_name, is_token, listed, name_of, sounds_like_order, squash
from asusual.memory.urls.packing import Piece, operators, packed
from asusual.memory.urls.parts import Part, part_of, search_part
from asusual.memory.urls.values import place_name

PATH = "path"
# A longer segment is the slug of an article or an item, whatever words are in it.
MAX_SEGMENT_WORDS = 5
_NAME_FIRST = re.compile(r"((?:m(?:in|ax)[-_]?)?[A-Za-z]+(?:[-_]by)?)[-_](.+)")
_NUMBER_FIRST = re.compile(r"(\d[\d.+-]*?)[-_]([A-Za-z]+)")
_FILE = re.compile(r"\.(?:html?|php|aspx?|jsp|cgi|do)$")


def path_parts(cells: Sequence[Cell], searched: bool) -> Iterator[Part]:
    """`searched`: the search text has been found elsewhere in the URL."""
    segments = [(index, cell.value) for index, cell in enumerate(cells) if cell.place in PATHS and cell.value]
    before = ["", ""]
    for index, text in segments:
        parts = _named(text, index) or _after(before, text, index) or _alone(text, index)
        if not parts and not searched and before[-1] in listed("search.paths") and _is_wordy(text):
            parts = _searched(PATH, re.sub(r"[+_-]", " ", _FILE.sub("", text)), text, index)
        searched = searched or any(part.use == "search" for part in parts)
        yield from parts
        before = [before[-1], text.lower()]


def _is_wordy(text: str) -> bool:
    plumbing = squash(_FILE.sub("", text)) in listed("search.paths") | listed("plumbing.names") | {"index", "all"}
    return not plumbing and not is_token(text) and "=" not in text and any(char.isalpha() for char in text)


def _searched(param: str, text: str, raw: str, index: int) -> list[Part]:
    pieces, rest = operators(text)
    found = [part_of(piece, param, piece.written, index, joiner=" ") for piece in pieces if piece.written in raw]
    return [search_part(rest, param, raw, index), *found]


def _named(text: str, index: int) -> list[Part]:
    pieces, joiner = packed(text)
    # Wikis put a capitalised namespace before the name of a page.
    if not pieces or (text[0].isupper() and "=" not in text):
        return []
    if len(pieces) == 1 and is_search_name(pieces[0].name):
        return [search_part(pieces[0].value.replace("+", " "), pieces[0].name, pieces[0].value, index)]
    return [part_of(piece, piece.name, piece.value, index, joiner=joiner) for piece in pieces]


def _after(before: list[str], text: str, index: int) -> list[Part]:
    """A segment that gets its meaning from those before it."""
    for end, lead in (("from", before[-1]), ("to", before[-2])):
        if lead in listed("location.paths") and not text.startswith("@"):
            return [Part("location", end, "eq", place_name(text), PATH, text, index, text)]
    name = before[-1].replace("-", "").replace("_", "")
    sorts = name in listed("sort.words") and not text.isdigit()
    narrows = name in listed("filter.words") and len(words(text)) <= 2 and not (text.isdigit() and len(text) > 4)
    if sorts or narrows or (name == "page" and text.isdigit()):
        return [part_of(Piece(before[-1], text, text), PATH, text, index)]
    return []


def _alone(text: str, index: int) -> list[Part]:
    if text.count("-") >= MAX_SEGMENT_WORDS:
        return []
    whole = text.lower().replace("-", "").replace("_", "")
    piece = None
    if whole in listed("sort.values") or (text.lower().endswith(("asc", "desc")) and sounds_like_order(text)):
        piece = Piece(SORT, text, text)
    elif whole in listed("filter.values"):
        piece = Piece("show", text, text)
    elif match := _NAME_FIRST.fullmatch(text):
        name, value = name_of(match[1]), match[2]
        measured = name.holds("filter.words") and len(words(value)) <= 2
        if name.holds("sort.words") or (name.whole == "page" and value.isdigit()) or measured:
            piece = Piece(match[1], value, text)
        elif name.op != "eq" and value.isdigit():
            piece = Piece(f"price {match[1]}", value, text)
    elif (match := _NUMBER_FIRST.fullmatch(text)) and match[2].lower() in listed("filter.words"):
        piece = Piece(match[2], match[1], text)
    return [part_of(piece, PATH, text, index)] if piece else []
