"""Parses the search text and the choices out of a URL, with no prior knowledge of its site."""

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

# Servers refuse longer URLs, so those in a history are inlined data.
MAX_PARSED_URL_CHARS = 16_000
# Learning compares every pair of a URL's parts, so their number is capped. A large search form has some dozens.
MAX_PARTS = 150


def search_text_in_url(url: str, title: str | None = None) -> str | None:
    """Returns the search text without its operators. The title helps where the parameter's name is unfamiliar."""
    search = parse_url(url, title).search
    if search is None:
        return None
    return str(search.value) or None


def choices_in_url(url: str, title: str | None = None) -> list[SiteChoice]:
    """Returns the parts that look like a sort order, filter, mode or location. Neutral ones are marked as defaults."""
    parsed = parse_url(url, title)
    return [parsed.choice_for(part) for part in parsed.choices]


class UrlHints(NamedTuple):
    """What a site's recorded actions showed about URL parts whose names do not reveal their use."""

    search_param: str | None = None
    choice_segments: frozenset[tuple[str, str]] = frozenset()
    """Path segments that are choices, each with its key."""


NO_URL_HINTS = UrlHints()


def parse_url(url: str, title: str | None = None, dialect: UrlHints = NO_URL_HINTS) -> ParsedUrl:
    """Parses a URL into its parts. `title` helps to find the search text, and `dialect` holds hints for the site."""
    parsed = _parse_cached(url, dialect)
    if title and parsed.parts and parsed.search is None and (name := _search_param_from_title(parsed, title)):
        return _parse_cached(url, dialect._replace(search_param=name))
    return parsed


@lru_cache(maxsize=4096)
def _parse_cached(url: str, hints: UrlHints) -> ParsedUrl:
    split = split_url(url)
    cells = split.cells if len(url) <= MAX_PARSED_URL_CHARS else ()
    parts = list(_parse_query_parts(cells, hints.search_param)) if "?" in url or "#" in url else []
    parts += parse_path_parts(
        cells, dict(hints.choice_segments), searched=any(part.use == "search" and part.value for part in parts)
    )
    if len(parts) > MAX_PARTS:
        return _build_parsed_url(split, (), [])
    return _build_parsed_url(split, cells, _infer_sort_field(link_filter_declarations(parts)))


def reclassify_parts(parsed: ParsedUrl, is_choice: Callable[[UrlPart], bool]) -> ParsedUrl:
    """Returns the parsed URL with exactly those parts as choices for which `is_choice` holds.

    A bare segment that is not a choice becomes part of the page's path.
    """
    if not parsed.parts or all(is_choice(part) == (part.use in CHOICE_KIND_BY_USE) for part in parsed.parts):
        return parsed
    parts = []
    for part in parsed.parts:
        if is_choice(part):
            parts.append(as_filter(part))
        elif not is_bare_segment(part):
            parts.append(part._replace(use="unsure") if part.use in CHOICE_KIND_BY_USE else part)
    return _build_parsed_url(parsed.split_url, parsed.split_url.cells, parts)


def _build_parsed_url(split: SplitUrl, cells: Sequence[UrlCell], parts: list[UrlPart]) -> ParsedUrl:
    searches = [part for part in parts if part.use == "search"]
    used_cells = {part.cell for part in parts}
    return ParsedUrl(
        split_url=split,
        parts=tuple(parts),
        choices=tuple(part for part in parts if part.use in CHOICE_KIND_BY_USE),
        search=next((part for part in searches if part.value), searches[0] if searches else None),
        page_path=tuple(
            cell.value
            for index, cell in enumerate(cells)
            if cell.place in PATH_PLACES and cell.value and index not in used_cells
        ),
    )


def _infer_sort_field(parts: list[UrlPart]) -> list[UrlPart]:
    """If there is a sort direction but no sort field, takes an unknown parameter next to the direction as the field."""
    keys = [part.key if part.use == "sort" else None for part in parts]
    if SORT_DIRECTION_KEY not in keys or SORT_KEY in keys:
        return parts
    position = keys.index(SORT_DIRECTION_KEY)
    for near, part in list(enumerate(parts))[max(position - 1, 0) : position + 2]:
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
            yield from (_json_part(field, cell, index) for field in iter_json_fields(state))
        elif cell.name in searches:
            fields, rest = split_search_operators(cell.value)
            yield build_search_part(rest, cell.name, cell.value, index)
            yield from (_operator_part(field, cell, index) for field in fields)
        elif len(stops) > 1 and index in stops and not is_number(cell.value):
            position = stops.index(index)
            key = "from" if position == 0 else "to" if position == len(stops) - 1 else f"stop {position}"
            place = extract_place_name(cell.value)
            yield UrlPart("location", key, "eq", place, cell.name, cell.value, index, cell.value, position=position)
        else:
            yield from _value_parts(cell, index, on_route)


def _find_search_params(pairs: list[UrlCell], known: str | None) -> set[str]:
    """Returns the names of the parameters that hold search text. `known` is the one learned for the site, if any."""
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
    """Detects names that only look like a search: `search=1` marks a submitted form, and `previous_query` tracks."""
    return cell.value.lower() in ("1", "true", "search") or parse_param_name(cell.name).has_word_in(
        "url.tracking.words"
    )


def _search_param_from_title(parsed: ParsedUrl, title: str) -> str | None:
    """Returns an unknown parameter whose value the title repeats, as results pages do with their search text."""
    title_start = title.lstrip("\"'“‘").lower()
    about_search = "search" in title_start + " ".join(parsed.page_path) or not word_set("url.search.paths").isdisjoint(
        parsed.page_path
    )
    for part in parsed.parts:
        cell = parsed.split_url.cells[part.cell]
        if not (part.use == "unsure" and cell.name and part.raw == cell.value):
            continue
        is_announced = about_search or title_start.startswith(part.raw) or title.lstrip("\"'“‘").startswith(part.raw)
        if is_announced and contains_phrase(title, part.raw) and looks_like_search_text(part.raw):
            return cell.name
    return None


def _json_part(field: PackedField, cell: UrlCell, index: int) -> UrlPart:
    if field.name and is_search_param(field.name):
        return build_search_part(field.value, cell.name, field.value, index, field.pointer)
    outer = classify_param(cell.name, "value")[0]
    named = field._replace(name=cell.name + field.name if outer != "plumbing" and not field.name else field.name)
    part = build_url_part(named, cell.name, format_json_field(field), index)
    part = part._replace(use=outer) if outer in ("tracking", "paging") else part
    return part if field.value else part._replace(use="plumbing")


def _operator_part(field: PackedField, cell: UrlCell, index: int) -> UrlPart:
    part = build_url_part(field, cell.name, field.written, index, joiner=" ")
    # The user typed this operator, so it is a filter even if its name suggests tracking.
    return part if part.use in CHOICE_KIND_BY_USE else part._replace(use="filter", value=field.value)


@lru_cache(maxsize=8192)
def _value_parts(cell: UrlCell, index: int, on_route: bool) -> Sequence[UrlPart]:
    """Returns one part for each field packed in the cell's value, or else one for the whole value."""
    whole = build_url_part(
        PackedField(cell.name, cell.value, cell.value), cell.name, cell.value, index, on_route=on_route
    )
    fields, joiner = unpack_value(cell.value)
    name = parse_param_name(cell.name)
    container = classify_param(cell.name, "value")[0] in ("filter", "mode", "unsure") and not name.has_word_in(
        "url.filter.words"
    )
    if not fields or not container or cell.value.startswith("http"):
        return [whole]
    parts = [build_url_part(field, cell.name, field.written, index, joiner=joiner) for field in fields]
    return [
        as_filter(part) if part.use == "unsure" and name.has_word_in("url.filter.containers") else part
        for part in parts
    ]
