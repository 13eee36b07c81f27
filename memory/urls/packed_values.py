"""Unpacks values that hold several choices: `a:1,b:2`, operators among search words, or JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import word_list

# Deeper than any filter state, and far short of Python's recursion limit.
MAX_JSON_DEPTH = 12
LIST_MARKER = "[]"

_NAME = r"-?[^\W\d][\w.\-\[\]]*(?: [^\W\d]\w*){0,2}"
# `price>=10` or `-label:bug`, but not `https://...`.
_KEY_VALUE = re.compile(rf"({_NAME}) ?(>=|<=|!=|::|:=|[:=<>]) ?(?!//)(.+)", re.DOTALL)
_ORDER_BY = " ORDER BY "
_JOINERS = (" AND ", " and ", "&", "||", ";", "^", "|", "~", ",")
# Within search text: `is:open`, `label:"good first"` or `[python]`.
_OPERATOR = re.compile(r"""(?<!\S)(?:-?[A-Za-z][\w.-]*:(?!//)(?:"[^"]*"|[^\s"]+)|\[[^\s\[\]]+\])(?!\S)""")


class PackedField(NamedTuple):
    """One `name: value` out of a larger value."""

    name: str
    value: str
    written: str
    """The field as it appears in the larger value."""
    operator: str = ""
    """What stands for the comparison, if anything: `>=`, `gte`, `desc`."""
    pointer: tuple[str, ...] | None = None
    """Its path within a JSON value."""


def parse_key_value(text: str) -> PackedField | None:
    """Parses `name:value`, `name>=value` and the like. A leading minus negates: `-label:bug` has the operator `!=`."""
    match = _KEY_VALUE.fullmatch(text)
    if not match:
        return None
    name, sign, value = match.groups()
    operator = "!=" if name.startswith("-") else sign.strip(":")
    return PackedField(name.lstrip("-"), value.strip('"'), text, operator)


def unpack_value(value: str) -> tuple[list[PackedField], str | None]:
    """Returns the fields packed in a value, and the string that joins them. A plain value has no fields."""
    clauses, ordered, order = value.partition(_ORDER_BY)
    if order:
        return [*unpack_value(clauses)[0], PackedField("sort", order, f"{ordered}{order}".lstrip())], " AND "
    whole = parse_key_value(value.lstrip())
    if whole is None:
        return [], None
    for joiner in _JOINERS:
        texts: list[str] = []
        for text in value.lstrip().split(joiner):
            if not texts or parse_key_value(text):
                texts.append(text)
            else:
                texts[-1] += joiner + text
        fields = [field for text in texts if (field := parse_key_value(text))]
        if len(texts) == len(fields) > 1:
            return fields, joiner
    spaced, rest = split_search_operators(value)
    return (spaced, " ") if len(spaced) > 1 and not rest else ([whole], None)


def split_search_operators(search: str) -> tuple[list[PackedField], str]:
    """Returns the operators in search text, and the remaining words."""
    fields = [parse_key_value(text) or PackedField("tag", text[1:-1], text) for text in _OPERATOR.findall(search)]
    return fields, collapse_whitespace(_OPERATOR.sub(" ", search))


def parse_json_value(value: str) -> Any:
    """Returns the JSON object or array that a value holds, or None."""
    if not value.startswith(("{", "[")):
        return None
    try:
        node = json.loads(value)
        # A page's script may have cut an emoji in half, and a lone surrogate cannot be stored.
        return json.loads(dump_compact_json(node).encode(errors="ignore")) if "\\u" in value else node
    except (ValueError, RecursionError):
        return None


def dump_compact_json(node: Any) -> str:
    return json.dumps(node, ensure_ascii=False, separators=(",", ":"))


def iter_json_fields(node: Any, pointer: tuple[str, ...] = ()) -> Iterator[PackedField]:
    """Yields a field for each leaf of a JSON value. A range or a filter rule counts as one leaf."""
    if len(pointer) > MAX_JSON_DEPTH or node is None:
        return
    if isinstance(node, list):
        for item in node:
            yield from iter_json_fields(item, (*pointer, LIST_MARKER))
    elif not isinstance(node, dict):
        yield PackedField(_name_from_pointer(pointer), _json_text(node), dump_compact_json(node), pointer=pointer)
    elif pointer and (span := _format_range(node)):
        yield PackedField(_name_from_pointer(pointer), span, dump_compact_json(node), pointer=pointer)
    elif pointer[-1:] == (LIST_MARKER,) and (rule := _parse_filter_rule(node, pointer)):
        yield rule
    else:
        for member, inner in node.items():
            yield from iter_json_fields(inner, (*pointer, member))


def format_json_field(field: PackedField) -> str:
    """Returns a JSON leaf wrapped up to the member that names it, such as `"age":{"min":3}`."""
    wrappers = word_list("url.filter.value_members") + word_list("url.filter.gte") + word_list("url.filter.lte")
    text = field.written
    for member in reversed(field.pointer or ()):
        if member == LIST_MARKER and text.startswith("{"):
            return text
        if member == LIST_MARKER:
            text = f"[{text}]"
        elif member in wrappers:
            text = f"{{{dump_compact_json(member)}:{text}}}"
        else:
            return f"{dump_compact_json(member)}:{text}"
    return text


def _name_from_pointer(pointer: tuple[str, ...]) -> str:
    return "".join(f"[{member}]" for member in pointer if member != LIST_MARKER)


def _format_range(node: dict[str, Any]) -> str | None:
    """Returns `2..5` for `{"min": 2, "max": 5}`, or None if the object is not a range."""
    ends = [
        next((node[member] for member in word_list(name) if member in node), None)
        for name in ("url.filter.gte", "url.filter.lte")
    ]
    both = len(node) == 2 and all(isinstance(end, int | float) and end > 0 for end in ends)
    return f"{ends[0]}..{ends[1]}" if both else None


def _json_text(node: Any) -> str:
    if isinstance(node, list):
        return ",".join(item if isinstance(item, str) else dump_compact_json(item) for item in node)
    return node if isinstance(node, str) else dump_compact_json(node)


def _parse_filter_rule(node: dict[str, Any], pointer: tuple[str, ...]) -> PackedField | None:
    """Parses a filter rule such as `{"field": "age", "op": "gt", "value": 3}`. One with no value is a sort order."""
    field, operator_member, value = (
        next((member for member in word_list(name) if member in node), None)
        for name in ("url.filter.field_members", "url.filter.test_members", "url.filter.value_members")
    )
    if field is None or not (operator_member or value):
        return None
    operator = "" if operator_member is None else _json_text(node[operator_member])
    if operator_member == "desc":
        operator = {"true": "desc", "false": "asc"}.get(operator, operator)
    if value is None:
        return PackedField("[sort]", _json_text(node[field]), dump_compact_json(node), operator, pointer)
    return PackedField(
        f"[{_json_text(node[field])}]", _json_text(node[value]), dump_compact_json(node), operator, pointer
    )
