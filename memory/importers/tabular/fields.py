"""Finds a row's fields by column name, and parses their values.

A column's *meaning* is a key of the vocabulary table `importing.columns`, such as `price` or `order_id`. The table
lists the names that such a column has in various exports and languages.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache

from asusual.core.text.matching import split_words
from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import word_list, word_table
from asusual.memory.importers.source import Row, UnusableRow

REASON_NOT_WEB = "not a web page"
REASON_REDIRECT = "a redirect on the way to another page"
REASON_FRAME = "a frame inside another page"
# Chromium's page transition types for a frame. Its database and exports made from it both use them.
SUBFRAME_TRANSITIONS = (3, 4)

_NULL_VALUES = {"not available", "not applicable", "n/a", "#n/a", "null", "nan", "\\n"}
# A URL without a scheme, such as "example.com/page" or "localhost:8000".
_BARE_HOST = re.compile(r"(?:(?:[\w-]+\.)+[^\W\d_]{2,}|localhost|\d+(?:\.\d+){3})(?::\d+)?(?:[/?#]\S*)?")
_WEB_URL = re.compile(r"(?i)https?://[^/?#\s]")
_OTHER_SCHEME = re.compile(r"(?i)(?!https?:)[a-z][a-z+.-]*:\S")
# Colour codes, control characters, and the half character that ends a title cut in the middle of an emoji.
_UNPRINTABLE = re.compile("\x1b\\[[0-9;]*m|[\0-\x08\x0b-\x1f\ud800-\udfff]")
_BRACKETED_SUFFIX = re.compile(r"[(\[][^(\[]*[)\]]\s*$")


@lru_cache(maxsize=4096)
def normalise_column_name(name: str) -> str:
    """Returns a key that ignores case, separators, linking words and a bracketed suffix.

    `Order Date`, `orderDate` and `ORDER_DATE (UTC)` share a key, as do `Fecha del pedido` and `Fecha pedido`.
    """
    linking = word_list("importing.linking_words")
    return "".join(word for word in split_words(_BRACKETED_SUFFIX.sub("", name)) if word not in linking)


@cache
def _column_ranks(meaning: str) -> dict[str, int]:
    return {normalise_column_name(name): rank for rank, name in enumerate(word_table("importing.columns")[meaning])}


def find_columns(names: Iterable[str], meaning: str) -> list[str]:
    """Returns the column names that have this meaning, likeliest first."""
    ranks = _column_ranks(meaning)
    return sorted(
        (name for name in names if normalise_column_name(name) in ranks),
        key=lambda name: ranks[normalise_column_name(name)],
    )


def column_names(rows: Iterable[Row]) -> list[str]:
    return list({name: None for row in rows for name in row})


def cell_text(value: object) -> str | None:
    """Returns a cell's text without control characters, or None if it is empty or a placeholder such as "N/A"."""
    if value is None or isinstance(value, dict | list):
        return None
    text = str(value).strip()
    if not text.isprintable():
        text = _UNPRINTABLE.sub("", text).strip()
    return text if text and text.lower() not in _NULL_VALUES else None


def first_filled(row: Row, columns: Iterable[str]) -> str | None:
    """Returns the text of the first of these columns that is not empty."""
    for column in columns:
        if text := cell_text(row.get(column)):
            return text
    return None


def getter_by_meaning(names: Iterable[str], meaning: str) -> Callable[[Row], str | None]:
    """Returns a function that reads the likeliest non-empty column with this meaning."""
    columns = find_columns(names, meaning)
    return lambda row: first_filled(row, columns)


def parse_web_url(value: object) -> str:
    """Returns the cell as a web URL, or raises `UnusableRow`. It is not decoded, which would corrupt nested URLs."""
    if not (url := cell_text(value)):
        raise UnusableRow("it has no URL")
    if _WEB_URL.match(url):
        return url
    if _BARE_HOST.fullmatch(url):
        return f"https://{url}"
    if _OTHER_SCHEME.match(url):
        raise UnusableRow(REASON_NOT_WEB, routine=True)
    raise UnusableRow("the URL cannot be read")


def getter_by_name(names: Iterable[str]) -> Callable[[Row, str], str | None]:
    """Returns a function that reads a cell by column name, however the file spells that name."""
    name_in_file = {normalise_column_name(name): name for name in names}
    return lambda row, name: cell_text(row.get(name_in_file.get(normalise_column_name(name), name)))


def has_columns(names: Iterable[str], *required: str) -> bool:
    return set(map(normalise_column_name, names)).issuperset(map(normalise_column_name, required))


def normalise_name(name: str) -> str:
    """Normalises accents and whitespace, so that spellings of one artist or brand are counted together."""
    return collapse_whitespace(unicodedata.normalize("NFC", name))


def build_attributes(**values: str | None) -> dict[str, str]:
    return {name: normalise_name(value) for name, value in values.items() if value}


def parse_rating(text: str | None) -> float | None:
    """Returns a rating out of 5, or None for an empty cell or 0, which exports write for "not rated".

    An unreadable rating makes the whole row unusable, because ignoring it could hide a dislike.
    """
    with suppress(ValueError):
        if 0 <= (rating := float((text or "0").replace(",", "."))) <= 5:
            return rating or None
    raise UnusableRow("its rating cannot be read")
