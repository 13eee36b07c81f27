"""Splits a URL into cells for editing. Cells that are not edited keep their original encoding.

To only read a URL's segments or pairs, use `path_segments` and `query_pairs` in `core.text.templates`.
"""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from asusual.core.habits import UrlComponent

# The origin, path, query and fragment.
_URL = re.compile(r"((?:[^:/?#]+:)?//[^/?#]*)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?", re.DOTALL)
# `#a=b` holds pairs, whereas `#/list` is a route.
_FRAGMENT_PAIRS = re.compile(r"[^/=]+=")
# `a=1;b=2`.
_SEMICOLONS = re.compile(r"[^&;=]+=[^&;=]*(?:;[^&;=]+=[^&;=]*)+")
PATH_PLACES: tuple[UrlComponent, ...] = ("path", "route")


class UrlCell(NamedTuple):
    """One path segment, which has no name, or one `name=value`."""

    place: UrlComponent
    name: str
    value: str
    encoded: str

    @classmethod
    def encode(cls, place: UrlComponent, name: str, value: str) -> "UrlCell":
        if place in PATH_PLACES:
            return cls(place, "", value, quote(value, safe=":,=;@!$'()*~", errors="replace"))
        # Scripts that read a fragment often take a plus sign literally.
        encode = quote if place == "fragment" else quote_plus
        return cls(place, name, value, "=".join(encode(text, safe="", errors="replace") for text in (name, value)))


class SplitUrl(NamedTuple):
    origin: str
    cells: tuple[UrlCell, ...]
    query_separator: str = "&"
    """Older sites put semicolons between the pairs of a query."""

    def __str__(self) -> str:
        def joined(place: UrlComponent, separator: str) -> str:
            return separator.join(cell.encoded for cell in self.cells if cell.place == place)

        query, route, pairs = joined("query", self.query_separator), joined("route", "/"), joined("fragment", "&")
        routed = any(cell.place == "route" for cell in self.cells)
        fragment = f"{route}?{pairs}" if routed and pairs else route or pairs
        return self.origin + joined("path", "/") + (query and f"?{query}") + (fragment and f"#{fragment}")


def split_url(url: str) -> SplitUrl:
    match = _URL.fullmatch(url)
    origin, path, query, fragment = match.groups("") if match else ("", url, "", "")
    separator = ";" if _SEMICOLONS.fullmatch(query) else "&"
    cells = _path_cells("path", path) + _query_cells("query", query, separator)
    if "?" not in fragment and _FRAGMENT_PAIRS.match(fragment):
        cells += _query_cells("fragment", fragment)
    elif fragment:
        route, _, pairs = fragment.partition("?")
        cells += _path_cells("route", route) + _query_cells("fragment", pairs)
    return SplitUrl(origin, tuple(cells), separator)


def _path_cells(place: UrlComponent, path: str) -> list[UrlCell]:
    return [UrlCell(place, "", unquote(text) if "%" in text else text, text) for text in path.split("/")]


def _query_cells(place: UrlComponent, query: str, separator: str = "&") -> list[UrlCell]:
    if not query:
        return []
    return [_query_cell(place, pair) for pair in query.split(separator) if pair]


@lru_cache(maxsize=8192)
def _query_cell(place: UrlComponent, pair: str) -> UrlCell:
    name, _, value = pair.partition("=")
    return UrlCell(place, unquote_plus(name), unquote_plus(value), pair)
