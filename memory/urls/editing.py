"""Writing a remembered choice into a URL, taking one out, and seeing whether it is there."""

import json
import re
from collections.abc import Collection
from typing import Any

from asusual.core.constraints import Constraint
from asusual.core.habits import UrlSpelling, Via
from asusual.core.vocabulary import word_set
from asusual.memory.urls.packed_values import LIST_MARKER, dump_compact_json, parse_json_value, unpack_value
from asusual.memory.urls.param_names import parse_param_name
from asusual.memory.urls.parsing import UrlHints, parse_url
from asusual.memory.urls.parts import PATH_PARAM, ParsedUrl, UrlPart
from asusual.memory.urls.readable_values import strip_param_index
from asusual.memory.urls.splitting import PATH_PLACES, SplitUrl, UrlCell, split_url

# Stands for the search text while a URL is encoded, which would spoil braces.
_QUERY_PLACEHOLDER = "SEARCH0TEXT0HERE"


def url_has_constraint(url: str, constraint: Constraint) -> bool:
    """Returns whether the URL carries the parameter by which the constraint was applied before."""
    via = constraint.via
    return bool(via and via.param and url_has_choice(url, via))


def url_has_choice(url: str, via: Via) -> bool:
    """Whether the URL holds this choice."""
    return bool(_matching_parts(_parse_for_choice(url, via), via))


def url_with_choice(url: str, via: Via, example_url: str | None = None) -> str | None:
    """The URL with this choice in place of its rivals, from the first page on; None if it has no place there.

    `example_url`, a URL that held the choice, stands in for the spelling of a `via` that has none.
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
        # A bare segment is known by where it stands, so its rivals must go before it can be.
        slots = {
            part.choice_group for part in parse_url("/".join(["", *spelling.after[-1:], spelling.written])).choices
        }
        parsed = parse_url(url_without_parts(parsed, [part for part in parsed.choices if part.choice_group in slots]))
    address = _insert_choice(parsed, via.param, spelling)
    written = _parse_for_choice(str(address), via) if address else None
    if written is None or not (added := _matching_parts(written, via)):
        return None
    rivals = [] if spelling.multiple else [part for part in written.parts if part.choice_group == added[0].choice_group]
    pages = [part for part in written.parts if part.use == "paging" and _is_later_page(written, part)]
    url = url_without_parts(written, [part for part in rivals + pages if part not in added])
    return url if url_has_choice(url, via) else None


def url_without_choice(url: str, via: Via) -> str:
    """The URL without this choice. With no `raw`, without any value of the parameter."""
    parsed = _parse_for_choice(url, via)
    found = _matching_parts(parsed, via)
    return url_without_parts(parsed, found) if found else url


def url_without_parts(parsed: ParsedUrl, parts: Collection[UrlPart]) -> str:
    cells: list[UrlCell | None] = list(parsed.split_url.cells)
    needed = {pair for part in parsed.choices if part not in parts for pair in part.beside}
    for part in parts:
        if cell := cells[part.cell]:
            cells[part.cell] = _cell_without_part(cell, part)
        for index, other in enumerate(cells if part.beside else ()):
            cells[index] = None if other and (other.name, other.value) in set(part.beside) - needed else other
        if part.param == PATH_PARAM and parsed.segment_name(part.cell - 1).lower() in _prefix_segments(part):
            cells[part.cell - 1] = None
    return str(parsed.split_url._replace(cells=tuple(cell for cell in cells if cell)))


def _parse_for_choice(url: str, via: Via) -> ParsedUrl:
    """Reads a path segment that only its control showed to be a choice as one."""
    parsed = parse_url(url)
    if via.param != PATH_PARAM or via.raw not in parsed.page_path:
        return parsed
    return parse_url(url, dialect=UrlHints(choice_segments=frozenset([(via.raw or "", via.group or PATH_PARAM)])))


def _prefix_segments(part: UrlPart) -> frozenset[str]:
    """The path segments that may name this part, and so go with it."""
    return word_set("url.sort.words") | {"by"} if part.use == "sort" else frozenset([part.key])


def _is_later_page(parsed: ParsedUrl, part: UrlPart) -> bool:
    counts_pages = part.key in ("page", "p", "pg", "offset", "start", "cursor")
    return counts_pages and part.raw not in ("0", "1") and parsed.split_url.cells[part.cell].place not in PATH_PLACES


def _matching_parts(parsed: ParsedUrl, via: Via) -> list[UrlPart]:
    if via.param is None:
        return []
    param, spelling = strip_param_index(via.param), via.spelling
    found = [part for part in parsed.parts if strip_param_index(part.param) == param]
    if via.raw is None:
        return found
    found = [part for part in found if part.raw.casefold() == via.raw.casefold()]
    if spelling and spelling.pointer is not None:
        return [p for p in found if p.pointer == tuple(spelling.pointer) and p.written == spelling.written]
    if spelling and spelling.position is not None:
        last = spelling.position > 0
        return [part for part in found if (part.position or 0) == spelling.position or (last and part.key == "to")]
    # A via that was not learned here may name a whole value that is read as several parts.
    cells = parsed.split_url.cells
    return found or [part for part in parsed.parts if cells[part.cell][1:3] == (via.param, via.raw)]


def _spelling_in(url: str | None, via: Via) -> UrlSpelling | None:
    parsed = parse_url(url or "")
    return next((parsed.via_for(part).spelling for part in _matching_parts(parsed, via)), None)


def _guess_spelling(parsed: ParsedUrl, param: str, raw: str) -> UrlSpelling | None:
    """Spelled like the value that the parameter has now, or else as one more pair."""
    for part in parsed.parts:
        spelling = parsed.via_for(part).spelling
        if part.param == param and spelling and part.pointer is None and part.written.endswith(part.raw):
            return spelling.model_copy(update={"written": part.written.removesuffix(part.raw) + raw})
    routed = any(cell.place == "fragment" for cell in parsed.split_url.cells)
    return None if param == PATH_PARAM else UrlSpelling(place="fragment" if routed else "query", written=raw)


def _insert_choice(parsed: ParsedUrl, param: str, spelling: UrlSpelling) -> SplitUrl | None:
    cells = list(parsed.split_url.cells)
    if spelling.place in PATH_PLACES:
        return _insert_segment(parsed, param, spelling)
    same = [
        at for at, cell in enumerate(cells) if cell.name and strip_param_index(cell.name) == strip_param_index(param)
    ]
    held = cells[same[0]].value if same else ""
    joiner = spelling.joiner or unpack_value(held)[1]
    if not _add_declarations(cells, spelling):
        return None
    if spelling.position is not None:
        cells += [UrlCell.encode(spelling.place, param, "")] * (max(spelling.position + 1, 2) - len(same))
        same += range(len(parsed.split_url.cells), len(cells))
        cells[same[spelling.position]] = UrlCell.encode(spelling.place, param, spelling.written)
    elif spelling.pointer is not None:
        state = _json_set(parse_json_value(held), spelling.pointer, json.loads(spelling.written))
        _replace_cells(cells, same[:1], UrlCell.encode(spelling.place, param, dump_compact_json(state)))
    elif joiner and held:
        cells[same[0]] = UrlCell.encode(spelling.place, param, held + joiner + spelling.written)
    elif spelling.multiple or unpack_value(spelling.written)[0]:
        numbered = param != strip_param_index(param) and not param.endswith(LIST_MARKER)
        cells.append(UrlCell.encode(spelling.place, _next_index(cells, param) if numbered else param, spelling.written))
    else:
        name = (
            f"{strip_param_index(param)}[0]"
            if param != strip_param_index(param) and not param.endswith(LIST_MARKER)
            else param
        )
        _replace_cells(cells, same, UrlCell.encode(spelling.place, name, spelling.written))
    return parsed.split_url._replace(cells=tuple(cells))


def _add_declarations(cells: list[UrlCell], spelling: UrlSpelling) -> bool:
    """Adds what must stand beside the choice. False if a numbered row of the builder holds another field."""
    for name, value in spelling.beside.items():
        at = next((at for at, cell in enumerate(cells) if cell.name == name), None)
        if any(cell.name == name and value in cell.value.split(",") for cell in cells):
            continue
        if at is None or name.endswith(LIST_MARKER):
            cells.append(UrlCell.encode(spelling.place, name, value))
        elif parse_param_name(name).key in word_set("url.filter.declarations") and not re.search(r"\d\]|\d$", name):
            cells[at] = UrlCell.encode(spelling.place, name, f"{cells[at].value},{value}".lstrip(","))
        elif name.endswith("]") and not re.search(r"\[\d+\]", name):
            cells[at] = UrlCell.encode(spelling.place, name, value)
        else:
            return False
    return True


def _next_index(cells: list[UrlCell], param: str) -> str:
    taken = {cell.name for cell in cells}
    return next(
        name for index in range(len(cells) + 1) if (name := f"{strip_param_index(param)}[{index}]") not in taken
    )


def _replace_cells(cells: list[UrlCell], instead_of: list[int], cell: UrlCell) -> None:
    for index in reversed(instead_of):
        del cells[index]
    cells.insert(instead_of[0] if instead_of else len(cells), cell)


def _insert_segment(parsed: ParsedUrl, param: str, spelling: UrlSpelling) -> SplitUrl | None:
    """Routers are strict about order, so it goes after the last of the segments that it followed before."""
    cells = list(parsed.split_url.cells)
    if not any(cell.place == spelling.place for cell in cells):
        cells += split_url("#/").cells[1:]
    own = [at for at, cell in enumerate(cells) if cell.place == spelling.place]
    names = {at: parsed.segment_name(at) for at in own if cells[at].value}
    new = [UrlCell.encode(spelling.place, "", spelling.written)]
    shared = next((part for part in parsed.parts if part.cell in own and part.joiner == spelling.joiner), None)
    if spelling.joiner and shared:
        joined = cells[shared.cell].value + spelling.joiner + spelling.written
        cells[shared.cell] = UrlCell.encode(spelling.place, "", joined)
        return parsed.split_url._replace(cells=tuple(cells))
    if spelling.after and spelling.after[0] not in names.values():
        return None
    anchors = [at for at, name in names.items() if name in spelling.after or name in parsed.page_path]
    lead = spelling.after[-1] if spelling.after else None
    if param == PATH_PARAM and lead and lead not in names.values() and _needs_prefix(lead, spelling.written):
        new.insert(0, UrlCell.encode(spelling.place, "", lead))
    at = max(anchors, default=own[0]) + 1
    return parsed.split_url._replace(cells=(*cells[:at], *new, *cells[at:]))


def _needs_prefix(lead: str, segment: str) -> bool:
    return not parse_url(f"/{segment}").choices and bool(parse_url(f"/{lead}/{segment}").choices)


def _json_set(node: Any, pointer: list[str], value: Any) -> Any:
    if not pointer:
        return value
    if pointer[0] == LIST_MARKER:
        return [*(node if isinstance(node, list) else []), _json_set(None, pointer[1:], value)]
    members = node if isinstance(node, dict) else {}
    return members | {pointer[0]: _json_set(members.get(pointer[0]), pointer[1:], value)}


def _json_remove(node: Any, pointer: tuple[str, ...], written: str) -> Any:
    """The node without that leaf, or None if nothing is left of it."""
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
    if part.pointer is not None:
        state = _json_remove(parse_json_value(cell.value), part.pointer, part.written)
        rest = "" if state is None else dump_compact_json(state)
    elif part.joiner:
        glue, piece = re.escape(part.joiner), re.escape(part.written)
        glue = " " if part.written.startswith("ORDER BY ") else glue
        rest = re.sub(
            rf"{glue}{piece}(?={glue}| ORDER BY |$)|^{piece}(?:{glue}|$| (?=ORDER BY ))", "", cell.value.lstrip()
        )
    elif part.position is not None:
        return UrlCell.encode(cell.place, cell.name, "")
    else:
        return None
    return UrlCell.encode(cell.place, cell.name, rest) if rest else None


def search_url_template(url: str, search_param: str | None = None) -> str | None:
    """The URL with `{query}` in place of its search text."""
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
