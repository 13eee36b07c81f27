"""Reading the search text and the choices out of a URL of a site never seen before."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from asusual.core.habits import Choice
from asusual.core.text import mentions, words
from asusual.memory.urls.address import PATHS, Cell, split
from asusual.memory.urls.names import (
    end_of_route,
    is_number,
    is_search_name,
    is_token,
    listed,
    name_of,
    sounds_like_order,
    use_of,
)
from asusual.memory.urls.packing import Piece, leaves, load_json, operators, packed
from asusual.memory.urls.parts import KINDS, Parsed, Part, part_of, search_part
from asusual.memory.urls.paths import path_parts
from asusual.memory.urls.values import place_name, unindexed

# Servers refuse longer addresses; those in a history are inlined data.
MAX_URL_LENGTH = 16_000


def search_text(url: str, title: str | None = None) -> str | None:
    """What was searched for, without any operators. The title helps where the parameter's name does not."""
    search = parse(url, title).search
    return str(search.value) or None if search else None


def choices_in(url: str, title: str | None = None) -> list[Choice]:
    """The sorts, filters, modes and places in a URL. Those that ask for nothing are marked as defaults."""
    parsed = parse(url, title)
    return [parsed.choice(part) for part in parsed.choices]


def parse(url: str, title: str | None = None) -> Parsed:
    parsed = _parse(url, None)
    if title and parsed.search is None and (name := _named_by_title(parsed, title)):
        return _parse(url, name)
    return parsed


def parse_knowing(url: str, search_param: str) -> Parsed:
    """For a site whose search parameter is known."""
    return _parse(url, search_param)


@lru_cache(maxsize=4096)
def _parse(url: str, search_param: str | None) -> Parsed:
    address = split(url)
    cells = address.cells if len(url) <= MAX_URL_LENGTH else ()
    parts = list(_pair_parts(cells, search_param))
    parts += path_parts(cells, searched=any(part.use == "search" and part.value for part in parts))
    searches = [part for part in parts if part.use == "search"]
    taken = {part.cell for part in parts}
    return Parsed(
        address,
        tuple(parts),
        tuple(part for part in parts if part.use in KINDS),
        next((part for part in searches if part.value), searches[0] if searches else None),
        tuple(cell.value for at, cell in enumerate(cells) if cell.place in PATHS and cell.value and at not in taken),
    )


def _pair_parts(cells: Sequence[Cell], search_param: str | None) -> Iterator[Part]:
    pairs = [(index, cell) for index, cell in enumerate(cells) if cell.place not in PATHS]
    if not pairs:
        return
    searches = _search_names([cell for _, cell in pairs], search_param)
    on_route = {"from", "to"} <= {end_of_route(name_of(cell.name)) for _, cell in pairs}
    repeats = Counter(unindexed(cell.name) for _, cell in pairs)
    seen: Counter[str] = Counter()
    for index, cell in pairs:
        base = unindexed(cell.name)
        position = seen[base]
        seen[base] += 1
        if not cell.value.strip():
            continue
        if (state := load_json(cell.value)) is not None:
            yield from (_json_part(piece, cell, index) for piece in leaves(state))
        elif cell.name in searches:
            pieces, rest = operators(cell.value)
            yield search_part(rest, cell.name, cell.value, index)
            yield from (_operator_part(piece, cell, index) for piece in pieces)
        elif repeats[base] > 1 and name_of(base).among("location.stops") and not is_number(cell.value):
            key = "from" if position == 0 else "to" if position == repeats[base] - 1 else f"stop {position}"
            place = place_name(cell.value)
            yield Part("location", key, "eq", place, cell.name, cell.value, index, cell.value, position=position)
        else:
            yield from _value_parts(cell, index, on_route)


def _search_names(pairs: list[Cell], known: str | None) -> set[str]:
    named = {cell.name for cell in pairs if cell.name == known or is_search_name(cell.name)}
    named -= {cell.name for cell in pairs if cell.name != known and _only_switches(cell)}
    if named:
        return named
    for cell in pairs:
        if name_of(cell.name).among("search.fallbacks") and _is_wordy(cell.value) and not packed(cell.value)[0]:
            return {cell.name}
    return set()


def _only_switches(cell: Cell) -> bool:
    """`search=1` says that a form was sent, and `previous_query` is not the search."""
    return cell.value.lower() in ("1", "true", "search") or name_of(cell.name).holds("tracking.words")


def _is_wordy(value: str) -> bool:
    return any(len(word) > 2 and word.isalpha() for word in words(value)) and not (
        is_token(value) or sounds_like_order(value)
    )


def _named_by_title(parsed: Parsed, title: str) -> str | None:
    """A results page is titled by its search, so a parameter of no known use that the title repeats holds it."""
    about_search = "search" in title.lower() or not listed("search.paths").isdisjoint(parsed.page)
    for part in parsed.parts:
        cell = parsed.address.cells[part.cell]
        name = name_of(part.param)
        unknown = part.use == "filter" and not part.browsed and not name.holds("filter.words")
        if not (unknown and cell.name and part.raw == cell.value and _is_wordy(part.raw)):
            continue
        if mentions(title, part.raw) and (about_search or title.lstrip("\"'“‘").startswith(part.raw)):
            return cell.name
    return None


def _json_part(piece: Piece, cell: Cell, index: int) -> Part:
    if piece.name and is_search_name(piece.name):
        return search_part(piece.value, cell.name, piece.value, index, piece.pointer)
    outer = use_of(cell.name, "x")[0]
    named = piece._replace(name=cell.name + piece.name if outer != "plumbing" and not piece.name else piece.name)
    part = part_of(named, cell.name, piece.value, index)
    part = part._replace(use=outer) if outer in ("tracking", "paging") else part
    return part if piece.value else part._replace(use="plumbing")


def _operator_part(piece: Piece, cell: Cell, index: int) -> Part:
    part = part_of(piece, cell.name, piece.written, index, joiner=" ")
    # Somebody typed it, so it is no tracker.
    return part if part.use in KINDS else part._replace(use="filter", value=piece.value)


def _value_parts(cell: Cell, index: int, on_route: bool) -> list[Part]:
    whole = part_of(Piece(cell.name, cell.value, cell.value), cell.name, cell.value, index, on_route=on_route)
    pieces, joiner = packed(cell.value)
    name = name_of(cell.name)
    container = use_of(cell.name, "x")[0] in ("filter", "mode") and not name.holds("filter.words")
    if not pieces or not container or cell.value.startswith("http"):
        return [whole]
    return [part_of(piece, cell.name, piece.written, index, joiner=joiner) for piece in pieces]
