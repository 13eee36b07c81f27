"""Reading the search text and the choices out of a URL of a site never seen before."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from asusual.core.habits import SiteChoice
from asusual.core.text.matching import contains_phrase
from asusual.core.vocabulary import word_set
from asusual.memory.urls.filter_builders import link_filter_declarations
from asusual.memory.urls.packed_values import (
    PackedField,
    format_json_field,
    iter_json_fields,
    parse_json_value,
    split_search_operators,
    unpack_value,
)
from asusual.memory.urls.param_names import (
    SORT_DIRECTION_KEY,
    SORT_KEY,
    is_search_param,
    journey_end_of_param,
    parse_param_name,
)
from asusual.memory.urls.param_uses import classify_param
from asusual.memory.urls.parts import (
    CHOICE_KIND_BY_USE,
    ParsedUrl,
    UrlPart,
    as_filter,
    build_search_part,
    build_url_part,
    is_bare_segment,
)
from asusual.memory.urls.path_choices import parse_path_parts
from asusual.memory.urls.readable_values import extract_place_name
from asusual.memory.urls.splitting import PATH_PLACES, SplitUrl, UrlCell, split_url
from asusual.memory.urls.value_shapes import is_number, looks_like_search_text

# Servers refuse longer addresses; those in a history are inlined data.
MAX_PARSED_URL_CHARS = 16_000
# Learning compares each part of an address with every other. A large search form has some dozens.
MAX_PARTS = 150


def search_text_in_url(url: str, title: str | None = None) -> str | None:
    """What was searched for, without any operators. The title helps where the parameter's name does not."""
    search = parse_url(url, title).search
    return str(search.value) or None if search else None


def choices_in_url(url: str, title: str | None = None) -> list[SiteChoice]:
    """What is named like a sort, filter, mode or place in a URL. Those that ask for nothing are marked as defaults."""
    parsed = parse_url(url, title)
    return [parsed.choice_for(part) for part in parsed.choices]


class UrlHints(NamedTuple):
    """What watching a site has shown about parameters whose names do not tell."""

    search_param: str | None = None
    choice_segments: frozenset[tuple[str, str]] = frozenset()
    """Path segments that are choices, each with its key."""


NO_URL_HINTS = UrlHints()


def parse_url(url: str, title: str | None = None, dialect: UrlHints = NO_URL_HINTS) -> ParsedUrl:
    parsed = _parse_cached(url, dialect)
    if title and parsed.parts and parsed.search is None and (name := _search_param_from_title(parsed, title)):
        return _parse_cached(url, dialect._replace(search_param=name))
    return parsed


@lru_cache(maxsize=4096)
def _parse_cached(url: str, dialect: UrlHints) -> ParsedUrl:
    address = split_url(url)
    cells = address.cells if len(url) <= MAX_PARSED_URL_CHARS else ()
    parts = list(_parse_query_parts(cells, dialect.search_param)) if "?" in url or "#" in url else []
    parts += parse_path_parts(
        cells, dict(dialect.choice_segments), searched=any(part.use == "search" and part.value for part in parts)
    )
    if len(parts) > MAX_PARTS:
        return _build_parsed_url(address, (), [])
    return _build_parsed_url(address, cells, _infer_sort_field(link_filter_declarations(parts)))


def reclassify_parts(parsed: ParsedUrl, is_choice: Callable[[UrlPart], bool]) -> ParsedUrl:
    """The address read again, knowing which of its parts are choices. A bare segment that is none names the page."""
    if not parsed.parts or all(is_choice(part) == (part.use in CHOICE_KIND_BY_USE) for part in parsed.parts):
        return parsed
    parts = [
        as_filter(part) if is_choice(part) else part._replace(use="unsure") if part.use in CHOICE_KIND_BY_USE else part
        for part in parsed.parts
        if is_choice(part) or not is_bare_segment(part)
    ]
    return _build_parsed_url(parsed.split_url, parsed.split_url.cells, parts)


def _build_parsed_url(address: SplitUrl, cells: Sequence[UrlCell], parts: list[UrlPart]) -> ParsedUrl:
    searches = [part for part in parts if part.use == "search"]
    taken = {part.cell for part in parts}
    return ParsedUrl(
        address,
        tuple(parts),
        tuple(part for part in parts if part.use in CHOICE_KIND_BY_USE),
        next((part for part in searches if part.value), searches[0] if searches else None),
        tuple(
            cell.value for at, cell in enumerate(cells) if cell.place in PATH_PLACES and cell.value and at not in taken
        ),
    )


def _infer_sort_field(parts: list[UrlPart]) -> list[UrlPart]:
    """A direction needs something to sort by: failing a name for it, that is the unknown parameter next to it."""
    keys = [part.key if part.use == "sort" else None for part in parts]
    if SORT_DIRECTION_KEY not in keys or SORT_KEY in keys:
        return parts
    at = keys.index(SORT_DIRECTION_KEY)
    for near, part in list(enumerate(parts))[max(at - 1, 0) : at + 2]:
        if part.use == "unsure":
            return [*parts[:near], part._replace(use="sort", key=SORT_KEY), *parts[near + 1 :]]
    return parts


def _parse_query_parts(cells: Sequence[UrlCell], search_param: str | None) -> Iterator[UrlPart]:
    pairs = [(index, cell) for index, cell in enumerate(cells) if cell.place not in PATH_PLACES]
    if not pairs:
        return
    searches = _find_search_params([cell for _, cell in pairs], search_param)
    on_route = {"from", "to"} <= {journey_end_of_param(parse_param_name(cell.name)) for _, cell in pairs}
    stops = [index for index, cell in pairs if parse_param_name(cell.name).is_one_of("url.location.waypoints")]
    for index, cell in pairs:
        if not cell.value.strip():
            continue
        if (state := parse_json_value(cell.value)) is not None:
            yield from (_json_part(piece, cell, index) for piece in iter_json_fields(state))
        elif cell.name in searches:
            pieces, rest = split_search_operators(cell.value)
            yield build_search_part(rest, cell.name, cell.value, index)
            yield from (_operator_part(piece, cell, index) for piece in pieces)
        elif len(stops) > 1 and index in stops and not is_number(cell.value):
            position = stops.index(index)
            key = "from" if position == 0 else "to" if position == len(stops) - 1 else f"stop {position}"
            place = extract_place_name(cell.value)
            yield UrlPart("location", key, "eq", place, cell.name, cell.value, index, cell.value, position=position)
        else:
            yield from _value_parts(cell, index, on_route)


def _find_search_params(pairs: list[UrlCell], known: str | None) -> set[str]:
    named = {cell.name for cell in pairs if cell.name == known or is_search_param(cell.name)}
    named -= {cell.name for cell in pairs if cell.name != known and _is_false_search_param(cell)}
    declared = {field for cell in pairs if _is_declaration(cell) for field in cell.value.split(",")}
    numbered = {cell.name for cell in pairs if cell.value.isdigit() and len(named) > 1}
    named -= (declared | numbered) - {known}
    if named:
        return named
    keys = {classify_param(cell.name, cell.value)[1] for cell in pairs if cell.value}
    if SORT_DIRECTION_KEY in keys and SORT_KEY not in keys:
        return set()
    for cell in pairs:
        if (
            parse_param_name(cell.name).is_one_of("url.search.fallbacks")
            and looks_like_search_text(cell.value)
            and not unpack_value(cell.value)[0]
        ):
            return {cell.name}
    return set()


def _is_declaration(cell: UrlCell) -> bool:
    return parse_param_name(cell.name).key in word_set("url.filter.declarations")


def _is_false_search_param(cell: UrlCell) -> bool:
    """`search=1` says that a form was sent, and `previous_query` is not the search."""
    return cell.value.lower() in ("1", "true", "search") or parse_param_name(cell.name).has_word_in(
        "url.tracking.words"
    )


def _search_param_from_title(parsed: ParsedUrl, title: str) -> str | None:
    """A results page is titled by its search, so a parameter of no known use that the title repeats holds it."""
    opening = title.lstrip("\"'“‘").lower()
    about_search = "search" in opening + " ".join(parsed.page_path) or not word_set("url.search.paths").isdisjoint(
        parsed.page_path
    )
    for part in parsed.parts:
        cell = parsed.split_url.cells[part.cell]
        if not (part.use == "unsure" and cell.name and part.raw == cell.value):
            continue
        is_said = about_search or opening.startswith(part.raw) or title.lstrip("\"'“‘").startswith(part.raw)
        if is_said and contains_phrase(title, part.raw) and looks_like_search_text(part.raw):
            return cell.name
    return None


def _json_part(piece: PackedField, cell: UrlCell, index: int) -> UrlPart:
    if piece.name and is_search_param(piece.name):
        return build_search_part(piece.value, cell.name, piece.value, index, piece.pointer)
    outer = classify_param(cell.name, "value")[0]
    named = piece._replace(name=cell.name + piece.name if outer != "plumbing" and not piece.name else piece.name)
    part = build_url_part(named, cell.name, format_json_field(piece), index)
    part = part._replace(use=outer) if outer in ("tracking", "paging") else part
    return part if piece.value else part._replace(use="plumbing")


def _operator_part(piece: PackedField, cell: UrlCell, index: int) -> UrlPart:
    part = build_url_part(piece, cell.name, piece.written, index, joiner=" ")
    # Somebody typed it, so it is no tracker.
    return part if part.use in CHOICE_KIND_BY_USE else part._replace(use="filter", value=piece.value)


@lru_cache(maxsize=8192)
def _value_parts(cell: UrlCell, index: int, on_route: bool) -> Sequence[UrlPart]:
    whole = build_url_part(
        PackedField(cell.name, cell.value, cell.value), cell.name, cell.value, index, on_route=on_route
    )
    pieces, joiner = unpack_value(cell.value)
    name = parse_param_name(cell.name)
    container = classify_param(cell.name, "value")[0] in ("filter", "mode", "unsure") and not name.has_word_in(
        "url.filter.words"
    )
    if not pieces or not container or cell.value.startswith("http"):
        return [whole]
    parts = [build_url_part(piece, cell.name, piece.written, index, joiner=joiner) for piece in pieces]
    return [
        as_filter(part) if part.use == "unsure" and name.has_word_in("url.filter.containers") else part
        for part in parts
    ]
