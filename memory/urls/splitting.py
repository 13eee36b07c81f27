"""A URL as a row of cells. Whatever is not edited is given back exactly as it was written."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from asusual.core.habits import UrlComponent

_URL = re.compile(r"((?:[^:/?#]+:)?//[^/?#]*)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?", re.DOTALL)
_FRAGMENT_PAIRS = re.compile(r"[^/=]+=")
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
        def joined(place: UrlComponent, glue: str) -> str:
            return glue.join(cell.encoded for cell in self.cells if cell.place == place)

        query, route, pairs = joined("query", self.query_separator), joined("route", "/"), joined("fragment", "&")
        routed = any(cell.place == "route" for cell in self.cells)
        fragment = f"{route}?{pairs}" if routed and pairs else route or pairs
        return self.origin + joined("path", "/") + (query and f"?{query}") + (fragment and f"#{fragment}")


def split_url(url: str) -> SplitUrl:
    match = _URL.fullmatch(url)
    origin, path, query, fragment = match.groups("") if match else ("", url, "", "")
    glue = ";" if _SEMICOLONS.fullmatch(query) else "&"
    cells = _path_cells("path", path) + _query_cells("query", query, glue)
    if "?" not in fragment and _FRAGMENT_PAIRS.match(fragment):
        cells += _query_cells("fragment", fragment)
    elif fragment:
        route, _, pairs = fragment.partition("?")
        cells += _path_cells("route", route) + _query_cells("fragment", pairs)
    return SplitUrl(origin, tuple(cells), glue)


def _path_cells(place: UrlComponent, path: str) -> list[UrlCell]:
    return [UrlCell(place, "", unquote(text) if "%" in text else text, text) for text in path.split("/")]


def _query_cells(place: UrlComponent, query: str, glue: str = "&") -> list[UrlCell]:
    if not query:
        return []
    return [_query_cell(place, pair) for pair in query.split(glue) if pair]


@lru_cache(maxsize=8192)
def _query_cell(place: UrlComponent, pair: str) -> UrlCell:
    name, _, value = pair.partition("=")
    return UrlCell(place, unquote_plus(name), unquote_plus(value), pair)
