"""Writing a remembered choice into a URL, taking one out, and seeing whether it is there."""

import json
import re
from collections.abc import Collection
from typing import Any

from asusual.core.habits import Spelling, Via
from asusual.memory.urls.address import PATHS, Address, Cell, split
from asusual.memory.urls.names import listed, name_of
from asusual.memory.urls.packing import LIST, dump_json, load_json, packed
from asusual.memory.urls.parts import PATH, Parsed, Part
from asusual.memory.urls.read import Dialect, parse
from asusual.memory.urls.values import unindexed

# Stands for the search text while a URL is encoded, which would spoil braces.
_HOLE = "SEARCH0TEXT0HERE"


def carries(url: str, via: Via) -> bool:
    """Whether the URL holds this choice."""
    return bool(_matches(_parse(url, via), via))


def with_choice(url: str, via: Via, example_url: str | None = None) -> str | None:
    """The URL with this choice in place of its rivals, from the first page on; None if it has no place there.

    `example_url`, a URL that held the choice, stands in for the spelling of a `via` that has none.
    """
    if via.param is None or via.raw is None:
        return None
    if carries(url, via):
        return url
    parsed = _parse(url, via)
    spelling = via.spelling or _spelling_in(example_url, via) or _guess(parsed, via.param, via.raw)
    if spelling is None:
        return None
    if via.param == PATH and not spelling.multiple:
        # A bare segment is known by where it stands, so its rivals must go before it can be.
        slots = {part.slot for part in parse("/".join(["", *spelling.after[-1:], spelling.written])).choices}
        parsed = parse(remove(parsed, [part for part in parsed.choices if part.slot in slots]))
    address = _insert(parsed, via.param, spelling)
    written = _parse(str(address), via) if address else None
    if written is None or not (added := _matches(written, via)):
        return None
    rivals = [] if spelling.multiple else [part for part in written.parts if part.slot == added[0].slot]
    pages = [part for part in written.parts if part.use == "paging" and _is_later_page(written, part)]
    url = remove(written, [part for part in rivals + pages if part not in added])
    return url if carries(url, via) else None


def without_choice(url: str, via: Via) -> str:
    """The URL without this choice. With no `raw`, without any value of the parameter."""
    parsed = _parse(url, via)
    found = _matches(parsed, via)
    return remove(parsed, found) if found else url


def remove(parsed: Parsed, parts: Collection[Part]) -> str:
    cells: list[Cell | None] = list(parsed.address.cells)
    needed = {pair for part in parsed.choices if part not in parts for pair in part.beside}
    for part in parts:
        if cell := cells[part.cell]:
            cells[part.cell] = _without(cell, part)
        for index, other in enumerate(cells if part.beside else ()):
            cells[index] = None if other and (other.name, other.value) in set(part.beside) - needed else other
        if part.param == PATH and parsed.segment_name(part.cell - 1).lower() in _leads(part):
            cells[part.cell - 1] = None
    return str(parsed.address._replace(cells=tuple(cell for cell in cells if cell)))


def _parse(url: str, via: Via) -> Parsed:
    """Reads a path segment that only its control showed to be a choice as one."""
    parsed = parse(url)
    if via.param != PATH or via.raw not in parsed.page:
        return parsed
    return parse(url, dialect=Dialect(segments=frozenset([(via.raw or "", via.group or PATH)])))


def _leads(part: Part) -> frozenset[str]:
    """The path segments that may name this part, and so go with it."""
    return listed("sort.words") | {"by"} if part.use == "sort" else frozenset([part.key])


def _is_later_page(parsed: Parsed, part: Part) -> bool:
    counts_pages = part.key in ("page", "p", "pg", "offset", "start", "cursor")
    return counts_pages and part.raw not in ("0", "1") and parsed.address.cells[part.cell].place not in PATHS


def _matches(parsed: Parsed, via: Via) -> list[Part]:
    if via.param is None:
        return []
    param, spelling = unindexed(via.param), via.spelling
    found = [part for part in parsed.parts if unindexed(part.param) == param]
    if via.raw is None:
        return found
    found = [part for part in found if part.raw.casefold() == via.raw.casefold()]
    if spelling and spelling.pointer is not None:
        return [p for p in found if p.pointer == tuple(spelling.pointer) and p.written == spelling.written]
    if spelling and spelling.position is not None:
        last = spelling.position > 0
        return [part for part in found if (part.position or 0) == spelling.position or (last and part.key == "to")]
    # A via that was not learned here may name a whole value that is read as several parts.
    cells = parsed.address.cells
    return found or [part for part in parsed.parts if cells[part.cell][1:3] == (via.param, via.raw)]


def _spelling_in(url: str | None, via: Via) -> Spelling | None:
    parsed = parse(url or "")
    return next((parsed.via(part).spelling for part in _matches(parsed, via)), None)


def _guess(parsed: Parsed, param: str, raw: str) -> Spelling | None:
    """Spelled like the value that the parameter has now, or else as one more pair."""
    for part in parsed.parts:
        spelling = parsed.via(part).spelling
        if part.param == param and spelling and part.pointer is None and part.written.endswith(part.raw):
            return spelling.model_copy(update={"written": part.written.removesuffix(part.raw) + raw})
    routed = any(cell.place == "fragment" for cell in parsed.address.cells)
    return None if param == PATH else Spelling(place="fragment" if routed else "query", written=raw)


def _insert(parsed: Parsed, param: str, spelling: Spelling) -> Address | None:
    cells = list(parsed.address.cells)
    if spelling.place in PATHS:
        return _insert_segment(parsed, param, spelling)
    same = [at for at, cell in enumerate(cells) if cell.name and unindexed(cell.name) == unindexed(param)]
    held = cells[same[0]].value if same else ""
    joiner = spelling.joiner or packed(held)[1]
    if not _declare(cells, spelling):
        return None
    if spelling.position is not None:
        cells += [Cell.of(spelling.place, param, "")] * (max(spelling.position + 1, 2) - len(same))
        same += range(len(parsed.address.cells), len(cells))
        cells[same[spelling.position]] = Cell.of(spelling.place, param, spelling.written)
    elif spelling.pointer is not None:
        state = _set(load_json(held), spelling.pointer, json.loads(spelling.written))
        _put(cells, same[:1], Cell.of(spelling.place, param, dump_json(state)))
    elif joiner and held:
        cells[same[0]] = Cell.of(spelling.place, param, held + joiner + spelling.written)
    elif spelling.multiple or packed(spelling.written)[0]:
        numbered = param != unindexed(param) and not param.endswith(LIST)
        cells.append(Cell.of(spelling.place, _next_index(cells, param) if numbered else param, spelling.written))
    else:
        name = f"{unindexed(param)}[0]" if param != unindexed(param) and not param.endswith(LIST) else param
        _put(cells, same, Cell.of(spelling.place, name, spelling.written))
    return parsed.address._replace(cells=tuple(cells))


def _declare(cells: list[Cell], spelling: Spelling) -> bool:
    """Adds what must stand beside the choice. False if a numbered row of the builder holds another field."""
    for name, value in spelling.beside.items():
        at = next((at for at, cell in enumerate(cells) if cell.name == name), None)
        if any(cell.name == name and value in cell.value.split(",") for cell in cells):
            continue
        if at is None or name.endswith(LIST):
            cells.append(Cell.of(spelling.place, name, value))
        elif name_of(name).key in listed("filter.declarations") and not re.search(r"\d\]|\d$", name):
            cells[at] = Cell.of(spelling.place, name, f"{cells[at].value},{value}".lstrip(","))
        elif name.endswith("]") and not re.search(r"\[\d+\]", name):
            cells[at] = Cell.of(spelling.place, name, value)
        else:
            return False
    return True


def _next_index(cells: list[Cell], param: str) -> str:
    taken = {cell.name for cell in cells}
    return next(name for index in range(len(cells) + 1) if (name := f"{unindexed(param)}[{index}]") not in taken)


def _put(cells: list[Cell], instead_of: list[int], cell: Cell) -> None:
    for index in reversed(instead_of):
        del cells[index]
    cells.insert(instead_of[0] if instead_of else len(cells), cell)


def _insert_segment(parsed: Parsed, param: str, spelling: Spelling) -> Address | None:
    """Routers are strict about order, so it goes after the last of the segments that it followed before."""
    cells = list(parsed.address.cells)
    if not any(cell.place == spelling.place for cell in cells):
        cells += split("#/").cells[1:]
    own = [at for at, cell in enumerate(cells) if cell.place == spelling.place]
    names = {at: parsed.segment_name(at) for at in own if cells[at].value}
    new = [Cell.of(spelling.place, "", spelling.written)]
    shared = next((part for part in parsed.parts if part.cell in own and part.joiner == spelling.joiner), None)
    if spelling.joiner and shared:
        joined = cells[shared.cell].value + spelling.joiner + spelling.written
        cells[shared.cell] = Cell.of(spelling.place, "", joined)
        return parsed.address._replace(cells=tuple(cells))
    if spelling.after and spelling.after[0] not in names.values():
        return None
    anchors = [at for at, name in names.items() if name in spelling.after or name in parsed.page]
    lead = spelling.after[-1] if spelling.after else None
    if param == PATH and lead and lead not in names.values() and _names_it(lead, spelling.written):
        new.insert(0, Cell.of(spelling.place, "", lead))
    at = max(anchors, default=own[0]) + 1
    return parsed.address._replace(cells=(*cells[:at], *new, *cells[at:]))


def _names_it(lead: str, segment: str) -> bool:
    return not parse(f"/{segment}").choices and bool(parse(f"/{lead}/{segment}").choices)


def _set(node: Any, pointer: list[str], value: Any) -> Any:
    if not pointer:
        return value
    if pointer[0] == LIST:
        return [*(node if isinstance(node, list) else []), _set(None, pointer[1:], value)]
    members = node if isinstance(node, dict) else {}
    return members | {pointer[0]: _set(members.get(pointer[0]), pointer[1:], value)}


def _unset(node: Any, pointer: tuple[str, ...], written: str) -> Any:
    """The node without that leaf, or None if nothing is left of it."""
    if not pointer:
        return None if dump_json(node) == written else node
    if isinstance(node, list) and pointer[0] == LIST:
        return [rest for item in node if (rest := _unset(item, pointer[1:], written)) is not None] or None
    if isinstance(node, dict) and pointer[0] in node:
        rest = _unset(node[pointer[0]], pointer[1:], written)
        kept = {member: inner for member, inner in node.items() if member != pointer[0]}
        return (kept if rest is None else node | {pointer[0]: rest}) or None
    return node


def _without(cell: Cell, part: Part) -> Cell | None:
    if part.pointer is not None:
        state = _unset(load_json(cell.value), part.pointer, part.written)
        rest = "" if state is None else dump_json(state)
    elif part.joiner:
        glue, piece = re.escape(part.joiner), re.escape(part.written)
        glue = " " if part.written.startswith("ORDER BY ") else glue
        rest = re.sub(
            rf"{glue}{piece}(?={glue}| ORDER BY |$)|^{piece}(?:{glue}|$| (?=ORDER BY ))", "", cell.value.lstrip()
        )
    elif part.position is not None:
        return Cell.of(cell.place, cell.name, "")
    else:
        return None
    return Cell.of(cell.place, cell.name, rest) if rest else None


def search_template(url: str, search_param: str | None = None) -> str | None:
    """The URL with `{query}` in place of its search text."""
    parsed = parse(url, dialect=Dialect(search_param))
    search = parsed.search
    if search is None:
        return None
    cells = list(parsed.address.cells)
    cell = cells[search.cell]
    if search.pointer is not None:
        value = dump_json(_set(load_json(cell.value), list(search.pointer), _HOLE))
    elif cell.place in PATHS:
        value = cell.value.removesuffix(search.raw) + _HOLE
    else:
        value = " ".join([*(part.written for part in parsed.choices if part.cell == search.cell), _HOLE])
    cells[search.cell] = Cell.of(cell.place, cell.name, value)
    return str(parsed.address._replace(cells=tuple(cells))).replace(_HOLE, "{query}")
