"""Filter builders, which spread one choice over a parameter for its field, one for its test and one for its value."""

import re

from asusual.memory.urls.names import listed, name_of
from asusual.memory.urls.parts import Part
from asusual.memory.urls.values import readable, unindexed

_BRACKETED = re.compile(r"\[([^\[\]]+)\]")
_NESTED = re.compile(r"(.+\[\d+\])\[(?:values?|val)\](?:\[\d*\])?")
_NUMBERED = re.compile(r"(\D*?)(field|column|col|name|n|operator|op|value|val|v)(\W?\d+\W?|)")


def with_declarations(parts: list[Part]) -> list[Part]:
    """Marks the parameters that only declare a filter as plumbing, and ties them to the one that holds its value."""
    if len(parts) < 2:
        return parts
    plain = [part for part in parts if part.pointer is None and part.written == part.raw]
    changed: dict[Part, Part] = {}
    spent: set[Part] = set()
    declaring = [part for part in plain if name_of(part.param).key in listed("filter.declarations")]
    for part in plain:
        row = _row(part, plain)
        if row:
            field, test = row[0].raw, row[1].raw if len(row) > 1 else ""
            key = name_of(field).key or field
            op, value = readable("filter", key, name_of(field), part.raw, test)
            beside = tuple((other.param, other.raw) for other in row)
            changed[part] = part._replace(use="filter", key=key, op=op, value=value, beside=beside)
        elif declaring and part.use in ("filter", "unsure") and not _is_test(part):
            field = next(iter(_BRACKETED.findall(part.param)), unindexed(part.param))
            lists = [other for other in declaring if field in other.raw.split(",")]
            tests = [other for other in plain if lists and _is_test(other) and f"[{field}]" in other.param]
            beside = (*((other.param, field) for other in lists), *((other.param, other.raw) for other in tests))
            row, changed[part] = lists + tests, part._replace(beside=beside, use="filter" if lists else part.use)
        spent.update(row)
    if not spent:
        return parts
    return [part._replace(use="plumbing") if part in spent else changed.get(part, part) for part in parts]


def _is_test(part: Part) -> bool:
    return part.param.partition("[")[0] in ("op", "operator", "operators")


def _row(part: Part, parts: list[Part]) -> list[Part]:
    """For `value1`, the `field1` and any `op1` that go with it."""
    if "v" not in part.param:
        return []
    named = {other.param: other for other in parts}
    if nested := _NESTED.fullmatch(part.param):
        field, test = (
            [named[name] for member in sorted(listed(members)) if (name := f"{nested[1]}[{member}]") in named][:1]
            for members in ("filter.field_members", "filter.test_members")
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
