"""Several choices in one value: `a:1,b:2`, operators among search words, or JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from asusual.core.vocabulary import terms

# Deeper than any filter state, and far short of Python's recursion limit.
MAX_JSON_DEPTH = 12
LIST = "[]"

_NAME = r"-?[^\W\d][\w.\-\[\]]*(?: [^\W\d]\w*){0,2}"
_KEYED = re.compile(rf"({_NAME}) ?(>=|<=|!=|::|:=|[:=<>]) ?(?!//)(.+)", re.DOTALL)
_ORDER_BY = " ORDER BY "
_JOINERS = (" AND ", " and ", "&", "||", ";", "^", "|", "~", ",")
_OPERATOR = re.compile(r"""(?<!\S)(?:-?[A-Za-z][\w.-]*:(?!//)(?:"[^"]*"|[^\s"]+)|\[[^\s\[\]]+\])(?!\S)""")


class Piece(NamedTuple):
    """One `name: value` out of a larger value."""

    name: str
    value: str
    written: str
    test: str = ""
    """What stands for the comparison, if anything: `>=`, `gte`, `desc`."""
    pointer: tuple[str, ...] | None = None


def keyed(text: str) -> Piece | None:
    match = _KEYED.fullmatch(text)
    if not match:
        return None
    name, sign, value = match.groups()
    return Piece(name.lstrip("-"), value.strip('"'), text, "!=" if name.startswith("-") else sign.strip(":") or "")


def packed(value: str) -> tuple[list[Piece], str | None]:
    """The named pieces of a value, and what joins them. None at all if it is one plain value."""
    clauses, ordered, order = value.partition(_ORDER_BY)
    if order:
        return [*packed(clauses)[0], Piece("sort", order, f"{ordered}{order}".lstrip())], " AND "
    whole = keyed(value.lstrip())
    if whole is None:
        return [], None
    for joiner in _JOINERS:
        texts: list[str] = []
        for text in value.lstrip().split(joiner):
            if not texts or keyed(text):
                texts.append(text)
            else:
                texts[-1] += joiner + text
        pieces = [piece for text in texts if (piece := keyed(text))]
        if len(texts) == len(pieces) > 1:
            return pieces, joiner
    spaced, rest = operators(value)
    return (spaced, " ") if len(spaced) > 1 and not rest else ([whole], None)


def operators(search: str) -> tuple[list[Piece], str]:
    """The operators in search text, and the words that are left."""
    pieces = [keyed(text) or Piece("tag", text[1:-1], text) for text in _OPERATOR.findall(search)]
    return pieces, " ".join(_OPERATOR.sub(" ", search).split())


def load_json(value: str) -> Any:
    """The object or list that a value holds, or None."""
    if not value.startswith(("{", "[")):
        return None
    try:
        node = json.loads(value)
        # A page's script may have cut an emoji in half, and half of one cannot be stored.
        return json.loads(dump_json(node).encode(errors="ignore")) if "\\u" in value else node
    except (ValueError, RecursionError):
        return None


def dump_json(node: Any) -> str:
    return json.dumps(node, ensure_ascii=False, separators=(",", ":"))


def leaves(node: Any, pointer: tuple[str, ...] = ()) -> Iterator[Piece]:
    if len(pointer) > MAX_JSON_DEPTH or node is None:
        return
    if isinstance(node, list):
        for item in node:
            yield from leaves(item, (*pointer, LIST))
    elif not isinstance(node, dict):
        yield Piece(_name(pointer), _plain(node), dump_json(node), pointer=pointer)
    elif pointer and (span := _span(node)):
        yield Piece(_name(pointer), span, dump_json(node), pointer=pointer)
    elif pointer[-1:] == (LIST,) and (rule := _rule(node, pointer)):
        yield rule
    else:
        for member, inner in node.items():
            yield from leaves(inner, (*pointer, member))


def quoted(piece: Piece) -> str:
    """A JSON leaf with the member that says what it is: `"age":{"min":3}`."""
    text = piece.written
    for member in reversed(piece.pointer or ()):
        if member == LIST and text.startswith("{"):
            return text
        if member == LIST:
            text = f"[{text}]"
        elif member in terms("url.filter.value_members") + terms("url.filter.floors") + terms("url.filter.caps"):
            text = f"{{{dump_json(member)}:{text}}}"
        else:
            return f"{dump_json(member)}:{text}"
    return text


def _name(pointer: tuple[str, ...]) -> str:
    return "".join(f"[{member}]" for member in pointer if member != LIST)


def _span(node: dict[str, Any]) -> str | None:
    """`{"min": 2, "max": 5}` as `2..5`."""
    ends = [next((node[m] for m in terms(f"url.filter.{end}") if m in node), None) for end in ("floors", "caps")]
    both = len(node) == 2 and all(isinstance(end, int | float) and end > 0 for end in ends)
    return f"{ends[0]}..{ends[1]}" if both else None


def _plain(node: Any) -> str:
    if isinstance(node, list):
        return ",".join(item if isinstance(item, str) else dump_json(item) for item in node)
    return node if isinstance(node, str) else dump_json(node)


def _rule(node: dict[str, Any], pointer: tuple[str, ...]) -> Piece | None:
    """A row of a filter builder or a table's sort: `{"field": "age", "op": "gt", "value": 3}`."""
    field, test, value = (
        next((member for member in terms(f"url.filter.{role}_members") if member in node), None)
        for role in ("field", "test", "value")
    )
    if field is None or not (test or value):
        return None
    said = "" if test is None else _plain(node[test])
    said = {"true": "desc", "false": "asc"}.get(said, said) if test == "desc" else said
    if value is None:
        return Piece("[sort]", _plain(node[field]), dump_json(node), said, pointer)
    return Piece(f"[{_plain(node[field])}]", _plain(node[value]), dump_json(node), said, pointer)
