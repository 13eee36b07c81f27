"""Writes a remembered choice into a URL, removes parts from one, and tests whether a choice is present."""

import json
import re
from collections.abc import Collection
from typing import Any

from asusual.core.constraints import Constraint
from asusual.core.habits import UrlSpelling, Via
from asusual.core.vocabulary import word_set
from asusual.memory.urls.packed_values import LIST_MARKER, dump_compact_json, parse_json_value, unpack_value
from asusual.memory.urls.param_names import join_words, parse_param_name
from asusual.memory.urls.parsing import UrlHints, parse_url
from asusual.memory.urls.parts import PATH_PARAM, ParsedUrl, UrlPart
from asusual.memory.urls.readable_values import strip_param_index
from asusual.memory.urls.splitting import PATH_PLACES, SplitUrl, UrlCell, split_url

# Stands in for `{query}` while the URL is encoded, because encoding would escape the braces.
_QUERY_PLACEHOLDER = "SEARCH0TEXT0HERE"


def url_has_constraint(url: str, constraint: Constraint) -> bool:
    """Returns whether the URL carries the parameter by which the constraint was applied before."""
    via = constraint.via
    return bool(via and via.param and url_has_choice(url, via))


def url_has_choice(url: str, via: Via) -> bool:
    """Returns whether the URL holds this choice. A `via` with no `raw` matches any value of its parameter."""
    return bool(_matching_parts(_parse_for_choice(url, via), via))


def url_with_choice(url: str, via: Via, example_url: str | None = None) -> str | None:
    """Returns the URL with this choice in place of its rivals, reset to the first page of results.

    Returns None if the choice cannot be written into this URL. If `via` has no spelling, it is taken from
    `example_url`, a URL that held the choice.
    """
    if via.param is None or via.raw is None:
        return None
    if url_has_choice(url, via):
        return url
    parsed = _parse_for_choice(url, via)
    spelling = via.spelling or _spelling_in(example_url, via) or _guess_spelling(parsed, via.param, via.raw)
    if spelling is None:
        return None
    if via.param == PATH_PARAM and not spelling.multiple:
        # A bare segment is recognised only by its position, so its rivals must be removed before it is inserted.
        groups = {
            part.choice_group for part in parse_url("/".join(["", *spelling.after[-1:], spelling.written])).choices
        }
        parsed = parse_url(url_without_parts(parsed, [part for part in parsed.choices if part.choice_group in groups]))
    edited = _insert_choice(parsed, via.param, spelling)
    written = _parse_for_choice(str(edited), via) if edited else None
    if written is None or not (added := _matching_parts(written, via)):
        return None
    rivals = [] if spelling.multiple else [part for part in written.parts if part.choice_group == added[0].choice_group]
    pages = [part for part in written.parts if _selects_later_page(written, part)]
    url = url_without_parts(written, [part for part in rivals + pages if part not in added])
    return url if url_has_choice(url, via) else None


def url_without_parts(parsed: ParsedUrl, parts: Collection[UrlPart]) -> str:
    """Returns the URL without these parts, and without the declarations and path prefixes that only they needed."""
    cells: list[UrlCell | None] = list(parsed.split_url.cells)
    needed = {pair for part in parsed.choices if part not in parts for pair in part.beside}
    for part in parts:
        if cell := cells[part.cell]:
            cells[part.cell] = _cell_without_part(cell, part)
        if part.beside:
            unneeded = set(part.beside) - needed
            cells = [None if other and (other.name, other.value) in unneeded else other for other in cells]
        if part.param == PATH_PARAM and parsed.segment_name(part.cell - 1).lower() in _prefix_segments(part):
            cells[part.cell - 1] = None
    return str(parsed.split_url._replace(cells=tuple(cell for cell in cells if cell)))


def _parse_for_choice(url: str, via: Via) -> ParsedUrl:
    """Parses the URL, reading `via`'s path segment as a choice even if it looks like the name of a page."""
    parsed = parse_url(url)
    if via.param != PATH_PARAM or via.raw not in parsed.page_path:
        return parsed
    return parse_url(url, dialect=UrlHints(choice_segments=frozenset([(via.raw or "", via.group or PATH_PARAM)])))


def _prefix_segments(part: UrlPart) -> frozenset[str]:
    """Returns the segments that may introduce this part, as `sort` does in `/sort/price`."""
    return word_set("url.sort.words") | {"by"} if part.use == "sort" else frozenset([part.key])


def _selects_later_page(parsed: ParsedUrl, part: UrlPart) -> bool:
    """Returns whether the part is a page number or offset. A path segment never counts: `/page/123` may be an id."""
    is_position = join_words(part.key) in word_set("url.paging.positions")
    return part.is_later_page and is_position and parsed.split_url.cells[part.cell].place not in PATH_PLACES


def _matching_parts(parsed: ParsedUrl, via: Via) -> list[UrlPart]:
    if via.param is None:
        return []
    param, spelling = strip_param_index(via.param), via.spelling
    matches = [part for part in parsed.parts if strip_param_index(part.param) == param]
    if via.raw is None:
        return matches
    matches = [part for part in matches if part.raw.casefold() == via.raw.casefold()]
    if spelling and spelling.pointer is not None:
        return [p for p in matches if p.pointer == tuple(spelling.pointer) and p.written == spelling.written]
    if spelling and spelling.position is not None:
        last = spelling.position > 0
        return [part for part in matches if (part.position or 0) == spelling.position or (last and part.key == "to")]
    # A via that was not learned from this site may name a whole value, which the parser splits into several parts.
    cells = parsed.split_url.cells
    whole_value = (via.param, via.raw)
    return matches or [part for part in parsed.parts if (cells[part.cell].name, cells[part.cell].value) == whole_value]


def _spelling_in(url: str | None, via: Via) -> UrlSpelling | None:
    parsed = parse_url(url or "")
    return next((parsed.via_for(part).spelling for part in _matching_parts(parsed, via)), None)


def _guess_spelling(parsed: ParsedUrl, param: str, raw: str) -> UrlSpelling | None:
    """Returns a spelling modelled on the parameter's current value or, failing that, a new `name=value` pair."""
    for part in parsed.parts:
        spelling = parsed.via_for(part).spelling
        if part.param == param and spelling and part.pointer is None and part.written.endswith(part.raw):
            return spelling.model_copy(update={"written": part.written.removesuffix(part.raw) + raw})
    routed = any(cell.place == "fragment" for cell in parsed.split_url.cells)
    return None if param == PATH_PARAM else UrlSpelling(place="fragment" if routed else "query", written=raw)


def _insert_choice(parsed: ParsedUrl, param: str, spelling: UrlSpelling) -> SplitUrl | None:
    """Returns the URL with the choice added, or None if it has no place there. Rivals may remain."""
    cells = list(parsed.split_url.cells)
    if spelling.place in PATH_PLACES:
        return _insert_segment(parsed, param, spelling)
    same_name = [
        index
        for index, cell in enumerate(cells)
        if cell.name and strip_param_index(cell.name) == strip_param_index(param)
    ]
    current_value = cells[same_name[0]].value if same_name else ""
    joiner = spelling.joiner or unpack_value(current_value)[1]
    if not _add_declarations(cells, spelling):
        return None
    is_indexed = param != strip_param_index(param) and not param.endswith(LIST_MARKER)  # as in `brand[2]`
    if spelling.position is not None:
        cells += [UrlCell.encode(spelling.place, param, "")] * (max(spelling.position + 1, 2) - len(same_name))
        same_name += range(len(parsed.split_url.cells), len(cells))
        cells[same_name[spelling.position]] = UrlCell.encode(spelling.place, param, spelling.written)
    elif spelling.pointer is not None:
        state = _json_set(parse_json_value(current_value), spelling.pointer, json.loads(spelling.written))
        _replace_cells(cells, same_name[:1], UrlCell.encode(spelling.place, param, dump_compact_json(state)))
    elif joiner and current_value:
        cells[same_name[0]] = UrlCell.encode(spelling.place, param, current_value + joiner + spelling.written)
    elif spelling.multiple or unpack_value(spelling.written)[0]:
        name = _next_index(cells, param) if is_indexed else param
        cells.append(UrlCell.encode(spelling.place, name, spelling.written))
    else:
        name = f"{strip_param_index(param)}[0]" if is_indexed else param
        _replace_cells(cells, same_name, UrlCell.encode(spelling.place, name, spelling.written))
    return parsed.split_url._replace(cells=tuple(cells))


def _add_declarations(cells: list[UrlCell], spelling: UrlSpelling) -> bool:
    """Adds to `cells` the parameters that declare the choice in a filter builder.

    Returns False if a numbered row of the builder is already taken by another field.
    """
    for name, value in spelling.beside.items():
        index = next((index for index, cell in enumerate(cells) if cell.name == name), None)
        if any(cell.name == name and value in cell.value.split(",") for cell in cells):
            continue
        if index is None or name.endswith(LIST_MARKER):
            cells.append(UrlCell.encode(spelling.place, name, value))
        elif parse_param_name(name).key in word_set("url.filter.declarations") and not re.search(r"\d\]|\d$", name):
            cells[index] = UrlCell.encode(spelling.place, name, f"{cells[index].value},{value}".lstrip(","))
        elif name.endswith("]") and not re.search(r"\[\d+\]", name):
            cells[index] = UrlCell.encode(spelling.place, name, value)
        else:
            return False
    return True


def _next_index(cells: list[UrlCell], param: str) -> str:
    """Returns the parameter's name with the first unused index, such as `brand[1]`."""
    taken = {cell.name for cell in cells}
    return next(
        name for index in range(len(cells) + 1) if (name := f"{strip_param_index(param)}[{index}]") not in taken
    )


def _replace_cells(cells: list[UrlCell], instead_of: list[int], cell: UrlCell) -> None:
    for index in reversed(instead_of):
        del cells[index]
    cells.insert(instead_of[0] if instead_of else len(cells), cell)


def _insert_segment(parsed: ParsedUrl, param: str, spelling: UrlSpelling) -> SplitUrl | None:
    """Returns the URL with a path choice added, or None if the path is not of the kind that it was seen in.

    Routers are strict about order, so the segment goes after the last of those that preceded it when it was learned.
    """
    cells = list(parsed.split_url.cells)
    if not any(cell.place == spelling.place for cell in cells):
        cells += split_url("#/").cells[1:]
    path_indexes = [index for index, cell in enumerate(cells) if cell.place == spelling.place]
    names = {index: parsed.segment_name(index) for index in path_indexes if cells[index].value}
    new = [UrlCell.encode(spelling.place, "", spelling.written)]
    shared = next((part for part in parsed.parts if part.cell in path_indexes and part.joiner == spelling.joiner), None)
    if spelling.joiner and shared:
        joined = cells[shared.cell].value + spelling.joiner + spelling.written
        cells[shared.cell] = UrlCell.encode(spelling.place, "", joined)
        return parsed.split_url._replace(cells=tuple(cells))
    if spelling.after and spelling.after[0] not in names.values():
        return None
    anchors = [index for index, name in names.items() if name in spelling.after or name in parsed.page_path]
    prefix = spelling.after[-1] if spelling.after else None
    if param == PATH_PARAM and prefix and prefix not in names.values() and _needs_prefix(prefix, spelling.written):
        new.insert(0, UrlCell.encode(spelling.place, "", prefix))
    index = max(anchors, default=path_indexes[0]) + 1
    return parsed.split_url._replace(cells=(*cells[:index], *new, *cells[index:]))


def _needs_prefix(prefix: str, segment: str) -> bool:
    """Returns whether the segment reads as a choice only after `prefix`, as `price` does after `sort`."""
    return not parse_url(f"/{segment}").choices and bool(parse_url(f"/{prefix}/{segment}").choices)


def _json_set(node: Any, pointer: list[str], value: Any) -> Any:
    """Returns a copy of `node` with `value` at `pointer`. A list marker in the pointer appends an item."""
    if not pointer:
        return value
    if pointer[0] == LIST_MARKER:
        return [*(node if isinstance(node, list) else []), _json_set(None, pointer[1:], value)]
    members = node if isinstance(node, dict) else {}
    return members | {pointer[0]: _json_set(members.get(pointer[0]), pointer[1:], value)}


def _json_remove(node: Any, pointer: tuple[str, ...], written: str) -> Any:
    """Returns `node` without the leaf at `pointer` that equals `written`, or None if nothing is left."""
    if not pointer:
        return None if dump_compact_json(node) == written else node
    if isinstance(node, list) and pointer[0] == LIST_MARKER:
        return [rest for item in node if (rest := _json_remove(item, pointer[1:], written)) is not None] or None
    if isinstance(node, dict) and pointer[0] in node:
        rest = _json_remove(node[pointer[0]], pointer[1:], written)
        kept = {member: inner for member, inner in node.items() if member != pointer[0]}
        return (kept if rest is None else node | {pointer[0]: rest}) or None
    return node


def _cell_without_part(cell: UrlCell, part: UrlPart) -> UrlCell | None:
    """Returns the cell with the part cut out of its value, or None if the whole cell should go."""
    if part.pointer is not None:
        state = _json_remove(parse_json_value(cell.value), part.pointer, part.written)
        rest = "" if state is None else dump_compact_json(state)
    elif part.joiner:
        separator, written = re.escape(part.joiner), re.escape(part.written)
        separator = " " if part.written.startswith("ORDER BY ") else separator
        # Removes the field with one adjacent joiner: `a:1,b:2` without `a:1` is `b:2`.
        rest = re.sub(
            rf"{separator}{written}(?={separator}| ORDER BY |$)|^{written}(?:{separator}|$| (?=ORDER BY ))",
            "",
            cell.value.lstrip(),
        )
    elif part.position is not None:
        return UrlCell.encode(cell.place, cell.name, "")
    else:
        return None
    return UrlCell.encode(cell.place, cell.name, rest) if rest else None


def search_url_template(url: str, search_param: str | None = None) -> str | None:
    """Returns the URL with `{query}` in place of its search text, or None if it holds no search."""
    parsed = parse_url(url, dialect=UrlHints(search_param))
    search = parsed.search
    if search is None:
        return None
    cells = list(parsed.split_url.cells)
    cell = cells[search.cell]
    if search.pointer is not None:
        value = dump_compact_json(_json_set(parse_json_value(cell.value), list(search.pointer), _QUERY_PLACEHOLDER))
    elif cell.place in PATH_PLACES:
        value = cell.value.removesuffix(search.raw) + _QUERY_PLACEHOLDER
    else:
        value = " ".join([*(part.written for part in parsed.choices if part.cell == search.cell), _QUERY_PLACEHOLDER])
    cells[search.cell] = UrlCell.encode(cell.place, cell.name, value)
    return str(parsed.split_url._replace(cells=tuple(cells))).replace(_QUERY_PLACEHOLDER, "{query}")
