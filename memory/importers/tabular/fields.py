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
from asusual.core.text.matching import split_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import word_list, word_table
from asusual.memory.importers.source import DateOrder, SkippedRow, UnusableRow

Row = dict[str, Any]
Rows = Iterator[tuple[str, Row] | SkippedRow]
"""Each row with where it stands, such as `line 3`."""

REASON_NOT_WEB = "not a web page"
REASON_REDIRECT = "a redirect on the way to another page"
REASON_FRAME = "a frame inside another page"

_NULL_VALUES = {"not available", "not applicable", "n/a", "#n/a", "null", "nan", "\\n"}
_BARE_HOST = re.compile(r"(?:(?:[\w-]+\.)+[^\W\d_]{2,}|localhost|\d+(?:\.\d+){3})(?::\d+)?(?:[/?#]\S*)?")
_WEB = re.compile(r"(?i)https?://[^/?#\s]")
_SCHEME = re.compile(r"(?i)(?!https?:)[a-z][a-z+.-]*:\S")
# Colour codes, control characters, and the half character that ends a title cut in the middle of an emoji.
_UNPRINTABLE = re.compile("\x1b\\[[0-9;]*m|[\0-\x08\x0b-\x1f\ud800-\udfff]")
_BRACKETED_SUFFIX = re.compile(r"[(\[][^(\[]*[)\]]\s*$")


@dataclass(frozen=True)
class RowFormat:
    """How the rows of one format become events."""

    format: str
    get_time: Callable[[Row], object]
    to_event: Callable[[Row, datetime], Event]
    """Raises `UnusableRow` for a row that gives none, and `PartlyRead` if it gives one with a field missing."""
    default_date_order: DateOrder | None = None
    guessed: bool = False
    in_utc: bool = False
    """The header says that times without a zone are UTC."""
    get_profile: Callable[[Row], str | None] | None = None
    """Whose row it is, in a file that several people share."""


@lru_cache(maxsize=4096)
def normalise_column_name(name: str) -> str:
    """The same for `Order Date`, `orderDate` and `ORDER_DATE (UTC)`; and for `Fecha del pedido` and `Fecha pedido`."""
    linking = word_list("importing.linking_words")
    return "".join(word for word in split_words(_BRACKETED_SUFFIX.sub("", name)) if word not in linking)


@cache
def _column_ranks(meaning: str) -> dict[str, int]:
    return {normalise_column_name(name): rank for rank, name in enumerate(word_table("importing.columns")[meaning])}


def find_columns(names: Iterable[str], meaning: str) -> list[str]:
    """The names that have this meaning, likeliest first."""
    ranks = _column_ranks(meaning)
    return sorted(
        (name for name in names if normalise_column_name(name) in ranks),
        key=lambda name: ranks[normalise_column_name(name)],
    )


def column_names(rows: Iterable[Row]) -> list[str]:
    return list({name: None for row in rows for name in row})


def cell_text(value: object) -> str | None:
    """A cell's text, or None for the many ways of writing nothing."""
    if value is None or isinstance(value, dict | list):
        return None
    text = str(value).strip()
    if not text.isprintable():
        text = _UNPRINTABLE.sub("", text).strip()
    return text if text and text.lower() not in _NULL_VALUES else None


def getter_by_meaning(names: Iterable[str], meaning: str) -> Callable[[Row], str | None]:
    """Reads the likeliest field with this meaning that is filled in."""
    keys = find_columns(names, meaning)

    def get(row: Row) -> str | None:
        for key in keys:
            if text := cell_text(row.get(key)):
                return text
        return None

    return get


def parse_web_url(value: object) -> str:
    """The URL as written: decoding it would corrupt parameters nested in it."""
    if not (url := cell_text(value)):
        raise UnusableRow("it has no URL")
    if _WEB.match(url):
        return url
    if _BARE_HOST.fullmatch(url):
        return f"https://{url}"
    if _SCHEME.match(url):
        raise UnusableRow(REASON_NOT_WEB, routine=True)
    raise UnusableRow("the URL cannot be read")


def getter_by_name(names: Iterable[str]) -> Callable[[Row, str], str | None]:
    """Reads a field by the name that its format gives it, however the file spells that name."""
    spelled = {normalise_column_name(name): name for name in names}
    return lambda row, name: cell_text(row.get(spelled.get(normalise_column_name(name), name)))


def has_columns(names: Iterable[str], *wanted: str) -> bool:
    return set(map(normalise_column_name, names)).issuperset(map(normalise_column_name, wanted))


def normalise_name(name: str) -> str:
    """One spelling of its accents and spaces, so that a name is counted as one."""
    return collapse_whitespace(unicodedata.normalize("NFC", name))


def build_attributes(**given: str | None) -> dict[str, str]:
    return {name: normalise_name(value) for name, value in given.items() if value}


def parse_rating(text: str | None) -> float | None:
    """A rating out of 5. Exports write 0 for none. To pass over one that is unreadable could hide a dislike."""
    with suppress(ValueError):
        if 0 <= (rating := float((text or "0").replace(",", "."))) <= 5:
            return rating or None
    raise UnusableRow("its rating cannot be read")
