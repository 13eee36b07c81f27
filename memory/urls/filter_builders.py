"""Filter builders, which spread one choice over a parameter for its field, one for its test and one for its value."""

import re

from asusual.core.vocabulary import word_set
from asusual.memory.urls.param_names import parse_param_name
from asusual.memory.urls.parts import UrlPart
from asusual.memory.urls.readable_values import strip_param_index, to_readable_value

_BRACKETED = re.compile(r"\[([^\[\]]+)\]")
_NESTED = re.compile(r"(.+\[\d+\])\[(?:values?|val)\](?:\[\d*\])?")
_NUMBERED = re.compile(r"(\D*?)(field|column|col|name|n|operator|op|value|val|v)(\W?\d+\W?|)")


def link_filter_declarations(parts: list[UrlPart]) -> list[UrlPart]:
    """Marks the parameters that only declare a filter as plumbing, and ties them to the one that holds its value."""
    if len(parts) < 2:
        return parts
    plain = [part for part in parts if part.pointer is None and part.written == part.raw]
    changed: dict[UrlPart, UrlPart] = {}
    spent: set[UrlPart] = set()
    declaring = [part for part in plain if parse_param_name(part.param).key in word_set("url.filter.declarations")]
    for part in plain:
        row = _builder_row(part, plain)
        if row:
            field, test = row[0].raw, row[1].raw if len(row) > 1 else ""
            key = parse_param_name(field).key or field
            op, value = to_readable_value("filter", key, parse_param_name(field), part.raw, test)
            beside = tuple((other.param, other.raw) for other in row)
            changed[part] = part._replace(use="filter", key=key, op=op, value=value, beside=beside)
        elif declaring and part.use in ("filter", "unsure") and not _is_operator_param(part):
            field = next(iter(_BRACKETED.findall(part.param)), strip_param_index(part.param))
            lists = [other for other in declaring if field in other.raw.split(",")]
            tests = [other for other in plain if lists and _is_operator_param(other) and f"[{field}]" in other.param]
            beside = (*((other.param, field) for other in lists), *((other.param, other.raw) for other in tests))
            row, changed[part] = lists + tests, part._replace(beside=beside, use="filter" if lists else part.use)
        spent.update(row)
    if not spent:
        return parts
    return [part._replace(use="plumbing") if part in spent else changed.get(part, part) for part in parts]


def _is_operator_param(part: UrlPart) -> bool:
    return part.param.partition("[")[0] in ("op", "operator", "operators")


def _builder_row(part: UrlPart, parts: list[UrlPart]) -> list[UrlPart]:
    """For `value1`, the `field1` and any `op1` that go with it."""
    if "v" not in part.param:
        return []
    named = {other.param: other for other in parts}
    if nested := _NESTED.fullmatch(part.param):
        field, test = (
            [named[name] for member in sorted(word_set(members)) if (name := f"{nested[1]}[{member}]") in named][:1]
            for members in ("url.filter.field_members", "url.filter.test_members")
        )
        return field + test if field else []
    own = _NUMBERED.fullmatch(part.param)
    if not own or own[2] not in ("value", "val", "v") or not (own[1] or own[3]):
        return []
    field, test = (
        [named[name] for role in roles if (name := f"{own[1]}{role}{own[3]}") in named][:1]
        for roles in (("field", "column", "col", "name", "n"), ("operator", "op"))
    )
    return field + test if field else []
