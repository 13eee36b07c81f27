"""Finding a row's fields by name, and reading their values."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

from asusual.core.events import Event
from asusual.core.text import words
from asusual.core.vocabulary import senses
from asusual.memory.importers.source import DateOrder, Skipped, Unusable

Row = dict[str, Any]
Rows = Iterator[tuple[str, Row] | Skipped]
"""Each row with where it stands, such as `line 3`."""

NOT_WEB = "not a web page"
REDIRECT = "a redirect on the way to another page"
FRAME = "a frame inside another page"

_NOTHING = {"not available", "not applicable", "n/a", "#n/a", "null", "nan", "\\n"}
_BARE_HOST = re.compile(r"(?:(?:[\w-]+\.)+[^\W\d_]{2,}|localhost|\d+(?:\.\d+){3})(?::\d+)?(?:[/?#]\S*)?")
_WEB = re.compile(r"(?i)https?://[^/?#\s]")
_SCHEME = re.compile(r"(?i)(?!https?:)[a-z][a-z+.-]*:\S")
# Colour codes, control characters, and the half character that ends a title cut in the middle of an emoji.
_UNPRINTABLE = re.compile("\x1b\\[[0-9;]*m|[\0-\x08\x0b-\x1f\ud800-\udfff]")
_NOTE = re.compile(r"[(\[][^(\[]*[)\]]\s*$")


@dataclass(frozen=True)
class Layout:
    """How the rows of one format become events."""

    format: str
    when: Callable[[Row], object]
    event: Callable[[Row, datetime], Event]
    """Raises `Unusable` for a row that gives none, and `PartlyRead` if it gives one with a field missing."""
    usual_order: DateOrder | None = None
    guessed: bool = False
    in_utc: bool = False
    """The header says that times without a zone are UTC."""
    profile: Callable[[Row], str | None] | None = None
    """Whose row it is, in a file that several people share."""


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """The same for `Order Date`, `orderDate` and `ORDER_DATE (UTC)`; and for `Fecha del pedido` and `Fecha pedido`."""
    linking = senses("importing.columns")["linking"]
    return "".join(word for word in words(_NOTE.sub("", name)) if word not in linking)


@cache
def _names(meaning: str) -> dict[str, int]:
    return {plain_name(name): rank for rank, name in enumerate(senses("importing.columns")[meaning])}


def named(names: Iterable[str], meaning: str) -> list[str]:
    """The names that have this meaning, likeliest first."""
    ranks = _names(meaning)
    return sorted((name for name in names if plain_name(name) in ranks), key=lambda name: ranks[plain_name(name)])


def names_in(rows: Iterable[Row]) -> list[str]:
    return list({name: None for row in rows for name in row})


def text_in(value: object) -> str | None:
    """A cell's text, or None for the many ways of writing nothing."""
    if value is None or isinstance(value, dict | list):
        return None
    text = str(value).strip()
    if not text.isprintable():
        text = _UNPRINTABLE.sub("", text).strip()
    return text if text and text.lower() not in _NOTHING else None


def getter(names: Iterable[str], meaning: str) -> Callable[[Row], str | None]:
    """Reads the likeliest field with this meaning that is filled in."""
    keys = named(names, meaning)

    def get(row: Row) -> str | None:
        for key in keys:
            if text := text_in(row.get(key)):
                return text
        return None

    return get


def web_url(value: object) -> str:
    """The URL as written: decoding it would corrupt parameters nested in it."""
    if not (url := text_in(value)):
        raise Unusable("it has no URL")
    if _WEB.match(url):
        return url
    if _BARE_HOST.fullmatch(url):
        return f"https://{url}"
    if _SCHEME.match(url):
        raise Unusable(NOT_WEB, routine=True)
    raise Unusable("the URL cannot be read")


def cells(names: Iterable[str]) -> Callable[[Row, str], str | None]:
    """Reads a field by the name that its format gives it, however the file spells that name."""
    spelled = {plain_name(name): name for name in names}
    return lambda row, name: text_in(row.get(spelled.get(plain_name(name), name)))


def has_columns(names: Iterable[str], *wanted: str) -> bool:
    return set(map(plain_name, names)).issuperset(map(plain_name, wanted))


def tidy(name: str) -> str:
    """One spelling of its accents and spaces, so that a name is counted as one."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def attributes(**given: str | None) -> dict[str, str]:
    return {name: tidy(value) for name, value in given.items() if value}


def stars(text: str | None) -> float | None:
    """A rating out of 5. Exports write 0 for none. To pass over one that is unreadable could hide a dislike."""
    with suppress(ValueError):
        if 0 <= (rating := float((text or "0").replace(",", "."))) <= 5:
            return rating or None
    raise Unusable("its rating cannot be read")
