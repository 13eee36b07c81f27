"""Reads filter builders, which spread one choice over several parameters: `field1=age&op1=gt&value1=3`."""

import re

from asusual.core.vocabulary import word_set
from asusual.memory.urls.param_names import parse_param_name
from asusual.memory.urls.parts import UrlPart
from asusual.memory.urls.readable_values import strip_param_index, to_readable_value

_BRACKETED = re.compile(r"\[([^\[\]]+)\]")
# `filters[0][value]`, capturing the row, `filters[0]`.
_NESTED = re.compile(r"(.+\[\d+\])\[(?:values?|val)\](?:\[\d*\])?")
# `f_value1`, capturing the prefix `f_`, the member `value` and the row number `1`.
_NUMBERED = re.compile(r"(\D*?)(field|column|col|name|n|operator|op|value|val|v)(\W?\d+\W?|)")


def link_filter_declarations(parts: list[UrlPart]) -> list[UrlPart]:
    """Marks parameters that only declare a filter as plumbing, and records them in `beside` of the value's part."""
    if len(parts) < 2:
        return parts
    whole_parts = [part for part in parts if part.pointer is None and part.written == part.raw]
    changed: dict[UrlPart, UrlPart] = {}
    declarations: set[UrlPart] = set()
    declaring = [
        part for part in whole_parts if parse_param_name(part.param).key in word_set("url.filter.declarations")
    ]
    for part in whole_parts:
        row = _builder_row(part, whole_parts)
        if row:
            field, operator = row[0].raw, row[1].raw if len(row) > 1 else ""
            key = parse_param_name(field).key or field
            op, value = to_readable_value("filter", key, parse_param_name(field), part.raw, operator)
            beside = tuple((other.param, other.raw) for other in row)
            changed[part] = part._replace(use="filter", key=key, op=op, value=value, beside=beside)
        elif declaring and part.use in ("filter", "unsure") and not _is_operator_param(part):
            # The other style lists the fields first: `f[]=status&op[status]=is&v[status][]=open`.
            field = next(iter(_BRACKETED.findall(part.param)), strip_param_index(part.param))
            field_lists = [other for other in declaring if field in other.raw.split(",")]
            operators = [
                other
                for other in whole_parts
                if field_lists and _is_operator_param(other) and f"[{field}]" in other.param
            ]
            beside = (
                *((other.param, field) for other in field_lists),
                *((other.param, other.raw) for other in operators),
            )
            row = field_lists + operators
            changed[part] = part._replace(beside=beside, use="filter" if field_lists else part.use)
        declarations.update(row)
    if not declarations:
        return parts
    return [part._replace(use="plumbing") if part in declarations else changed.get(part, part) for part in parts]


def _is_operator_param(part: UrlPart) -> bool:
    return part.param.partition("[")[0] in ("op", "operator", "operators")


def _builder_row(part: UrlPart, parts: list[UrlPart]) -> list[UrlPart]:
    """Returns the field and any operator that belong to a value: `field1` and `op1` for `value1`."""
    if "v" not in part.param:
        return []
    if nested := _NESTED.fullmatch(part.param):
        field_names = [f"{nested[1]}[{member}]" for member in sorted(word_set("url.filter.field_members"))]
        operator_names = [f"{nested[1]}[{member}]" for member in sorted(word_set("url.filter.test_members"))]
    elif numbered := _NUMBERED.fullmatch(part.param):
        prefix, role, number = numbered.groups()
        if role not in ("value", "val", "v") or not (prefix or number):
            return []
        field_names = [f"{prefix}{member}{number}" for member in ("field", "column", "col", "name", "n")]
        operator_names = [f"{prefix}{member}{number}" for member in ("operator", "op")]
    else:
        return []
    by_name = {other.param: other for other in parts}
    fields = [by_name[name] for name in field_names if name in by_name]
    operators = [by_name[name] for name in operator_names if name in by_name]
    return fields[:1] + operators[:1] if fields else []
