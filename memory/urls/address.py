"""A URL as a row of cells. Whatever is not edited is given back exactly as it was written."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from asusual.core.habits import Place

_URL = re.compile(r"((?:[^:/?#]+:)?//[^/?#]*)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?", re.DOTALL)
_FRAGMENT_PAIRS = re.compile(r"[^/=]+=")
_SEMICOLONS = re.compile(r"[^&;=]+=[^&;=]*(?:;[^&;=]+=[^&;=]*)+")
PATHS: tuple[Place, ...] = ("path", "route")


class Cell(NamedTuple):
    """One path segment, which has no name, or one `name=value`."""

    place: Place
    name: str
    value: str
    encoded: str

    @classmethod
    def of(cls, place: Place, name: str, value: str) -> "Cell":
        if place in PATHS:
            return cls(place, "", value, quote(value, safe=":,=;@!$'()*~", errors="replace"))
        # Scripts that read a fragment often take a plus sign literally.
        encode = quote if place == "fragment" else quote_plus
        return cls(place, name, value, "=".join(encode(text, safe="", errors="replace") for text in (name, value)))


class Address(NamedTuple):
    origin: str
    cells: tuple[Cell, ...]
    glue: str = "&"
    """Older sites put semicolons between the pairs of a query."""

    def __str__(self) -> str:
        def joined(place: Place, glue: str) -> str:
            return glue.join(cell.encoded for cell in self.cells if cell.place == place)

        query, route, pairs = joined("query", self.glue), joined("route", "/"), joined("fragment", "&")
        routed = any(cell.place == "route" for cell in self.cells)
        fragment = f"{route}?{pairs}" if routed and pairs else route or pairs
        return self.origin + joined("path", "/") + (query and f"?{query}") + (fragment and f"#{fragment}")


def split(url: str) -> Address:
    match = _URL.fullmatch(url)
    origin, path, query, fragment = match.groups("") if match else ("", url, "", "")
    glue = ";" if _SEMICOLONS.fullmatch(query) else "&"
    cells = _segments("path", path) + _pairs("query", query, glue)
    if "?" not in fragment and _FRAGMENT_PAIRS.match(fragment):
        cells += _pairs("fragment", fragment)
    elif fragment:
        route, _, pairs = fragment.partition("?")
        cells += _segments("route", route) + _pairs("fragment", pairs)
    return Address(origin, tuple(cells), glue)


def _segments(place: Place, path: str) -> list[Cell]:
    return [Cell(place, "", unquote(text) if "%" in text else text, text) for text in path.split("/")]


def _pairs(place: Place, query: str, glue: str = "&") -> list[Cell]:
    if not query:
        return []
    return [_pair(place, pair) for pair in query.split(glue) if pair]


@lru_cache(maxsize=8192)
def _pair(place: Place, pair: str) -> Cell:
    name, _, value = pair.partition("=")
    return Cell(place, unquote_plus(name), unquote_plus(value), pair)
