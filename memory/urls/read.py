"""Reading the search text and the choices out of a URL of a site never seen before."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from asusual.core.habits import Choice
from asusual.core.text import mentions
from asusual.memory.urls.address import PATHS, Address, Cell, split
from asusual.memory.urls.builders import with_declarations
from asusual.memory.urls.names import DIRECTION, SORT, end_of_route, is_search_name, listed, name_of
from asusual.memory.urls.packing import Piece, leaves, load_json, operators, packed, quoted
from asusual.memory.urls.parts import KINDS, Parsed, Part, as_filter, is_bare_segment, part_of, search_part
from asusual.memory.urls.paths import path_parts
from asusual.memory.urls.shapes import is_number, is_wordy
from asusual.memory.urls.uses import use_of
from asusual.memory.urls.values import place_name

# Servers refuse longer addresses; those in a history are inlined data.
MAX_URL_LENGTH = 16_000
# Learning compares each part of an address with every other. A large search form has some dozens.
MAX_PARTS = 150


def search_text(url: str, title: str | None = None) -> str | None:
    """What was searched for, without any operators. The title helps where the parameter's name does not."""
    search = parse(url, title).search
    return str(search.value) or None if search else None


def choices_in(url: str, title: str | None = None) -> list[Choice]:
    """What is named like a sort, filter, mode or place in a URL. Those that ask for nothing are marked as defaults."""
    parsed = parse(url, title)
    return [parsed.choice(part) for part in parsed.choices]


class Dialect(NamedTuple):
    """What watching a site has shown about parameters whose names do not tell."""

    search: str | None = None
    segments: frozenset[tuple[str, str]] = frozenset()
    """Path segments that are choices, each with its key."""


UNKNOWN = Dialect()


def parse(url: str, title: str | None = None, dialect: Dialect = UNKNOWN) -> Parsed:
    parsed = _parse(url, dialect)
    if title and parsed.parts and parsed.search is None and (name := _named_by_title(parsed, title)):
        return _parse(url, dialect._replace(search=name))
    return parsed


@lru_cache(maxsize=4096)
def _parse(url: str, dialect: Dialect) -> Parsed:
    address = split(url)
    cells = address.cells if len(url) <= MAX_URL_LENGTH else ()
    parts = list(_pair_parts(cells, dialect.search)) if "?" in url or "#" in url else []
    parts += path_parts(
        cells, dict(dialect.segments), searched=any(part.use == "search" and part.value for part in parts)
    )
    if len(parts) > MAX_PARTS:
        return _assembled(address, (), [])
    return _assembled(address, cells, _with_sorted_field(with_declarations(parts)))


def with_choices(parsed: Parsed, is_choice: Callable[[Part], bool]) -> Parsed:
    """The address read again, knowing which of its parts are choices. A bare segment that is none names the page."""
    if not parsed.parts or all(is_choice(part) == (part.use in KINDS) for part in parsed.parts):
        return parsed
    parts = [
        as_filter(part) if is_choice(part) else part._replace(use="unsure") if part.use in KINDS else part
        for part in parsed.parts
        if is_choice(part) or not is_bare_segment(part)
    ]
    return _assembled(parsed.address, parsed.address.cells, parts)


def _assembled(address: Address, cells: Sequence[Cell], parts: list[Part]) -> Parsed:
    searches = [part for part in parts if part.use == "search"]
    taken = {part.cell for part in parts}
    return Parsed(
        address,
        tuple(parts),
        tuple(part for part in parts if part.use in KINDS),
        next((part for part in searches if part.value), searches[0] if searches else None),
        tuple(cell.value for at, cell in enumerate(cells) if cell.place in PATHS and cell.value and at not in taken),
    )


def _with_sorted_field(parts: list[Part]) -> list[Part]:
    """A direction needs something to sort by: failing a name for it, that is the unknown parameter next to it."""
    keys = [part.key if part.use == "sort" else None for part in parts]
    if DIRECTION not in keys or SORT in keys:
        return parts
    at = keys.index(DIRECTION)
    for near, part in list(enumerate(parts))[max(at - 1, 0) : at + 2]:
        if part.use == "unsure":
            return [*parts[:near], part._replace(use="sort", key=SORT), *parts[near + 1 :]]
    return parts


def _pair_parts(cells: Sequence[Cell], search_param: str | None) -> Iterator[Part]:
    pairs = [(index, cell) for index, cell in enumerate(cells) if cell.place not in PATHS]
    if not pairs:
        return
    searches = _search_names([cell for _, cell in pairs], search_param)
    on_route = {"from", "to"} <= {end_of_route(name_of(cell.name)) for _, cell in pairs}
    stops = [index for index, cell in pairs if name_of(cell.name).among("location.stops")]
    for index, cell in pairs:
        if not cell.value.strip():
            continue
        if (state := load_json(cell.value)) is not None:
            yield from (_json_part(piece, cell, index) for piece in leaves(state))
        elif cell.name in searches:
            pieces, rest = operators(cell.value)
            yield search_part(rest, cell.name, cell.value, index)
            yield from (_operator_part(piece, cell, index) for piece in pieces)
        elif len(stops) > 1 and index in stops and not is_number(cell.value):
            position = stops.index(index)
            key = "from" if position == 0 else "to" if position == len(stops) - 1 else f"stop {position}"
            place = place_name(cell.value)
            yield Part("location", key, "eq", place, cell.name, cell.value, index, cell.value, position=position)
        else:
            yield from _value_parts(cell, index, on_route)


def _search_names(pairs: list[Cell], known: str | None) -> set[str]:
    named = {cell.name for cell in pairs if cell.name == known or is_search_name(cell.name)}
    named -= {cell.name for cell in pairs if cell.name != known and _only_switches(cell)}
    declared = {field for cell in pairs if _declares(cell) for field in cell.value.split(",")}
    numbered = {cell.name for cell in pairs if cell.value.isdigit() and len(named) > 1}
    named -= (declared | numbered) - {known}
    if named:
        return named
    keys = {use_of(cell.name, cell.value)[1] for cell in pairs if cell.value}
    if DIRECTION in keys and SORT not in keys:
        return set()
    for cell in pairs:
        if name_of(cell.name).among("search.fallbacks") and is_wordy(cell.value) and not packed(cell.value)[0]:
            return {cell.name}
    return set()


def _declares(cell: Cell) -> bool:
    return name_of(cell.name).key in listed("filter.declarations")


def _only_switches(cell: Cell) -> bool:
    """`search=1` says that a form was sent, and `previous_query` is not the search."""
    return cell.value.lower() in ("1", "true", "search") or name_of(cell.name).holds("tracking.words")


def _named_by_title(parsed: Parsed, title: str) -> str | None:
    """A results page is titled by its search, so a parameter of no known use that the title repeats holds it."""
    opening = title.lstrip("\"'“‘").lower()
    about_search = "search" in opening + " ".join(parsed.page) or not listed("search.paths").isdisjoint(parsed.page)
    for part in parsed.parts:
        cell = parsed.address.cells[part.cell]
        if not (part.use == "unsure" and cell.name and part.raw == cell.value):
            continue
        is_said = about_search or opening.startswith(part.raw) or title.lstrip("\"'“‘").startswith(part.raw)
        if is_said and mentions(title, part.raw) and is_wordy(part.raw):
            return cell.name
    return None


def _json_part(piece: Piece, cell: Cell, index: int) -> Part:
    if piece.name and is_search_name(piece.name):
        return search_part(piece.value, cell.name, piece.value, index, piece.pointer)
    outer = use_of(cell.name, "value")[0]
    named = piece._replace(name=cell.name + piece.name if outer != "plumbing" and not piece.name else piece.name)
    part = part_of(named, cell.name, quoted(piece), index)
    part = part._replace(use=outer) if outer in ("tracking", "paging") else part
    return part if piece.value else part._replace(use="plumbing")


def _operator_part(piece: Piece, cell: Cell, index: int) -> Part:
    part = part_of(piece, cell.name, piece.written, index, joiner=" ")
    # Somebody typed it, so it is no tracker.
    return part if part.use in KINDS else part._replace(use="filter", value=piece.value)


@lru_cache(maxsize=8192)
def _value_parts(cell: Cell, index: int, on_route: bool) -> Sequence[Part]:
    whole = part_of(Piece(cell.name, cell.value, cell.value), cell.name, cell.value, index, on_route=on_route)
    pieces, joiner = packed(cell.value)
    name = name_of(cell.name)
    container = use_of(cell.name, "value")[0] in ("filter", "mode", "unsure") and not name.holds("filter.words")
    if not pieces or not container or cell.value.startswith("http"):
        return [whole]
    parts = [part_of(piece, cell.name, piece.written, index, joiner=joiner) for piece in pieces]
    return [as_filter(part) if part.use == "unsure" and name.holds("filter.containers") else part for part in parts]
