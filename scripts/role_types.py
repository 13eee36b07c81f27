"""Writes docs/types.md from the docstrings of the types that the roles receive and return.

make reference
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from inspect import Parameter
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel

import asusual
from asusual.core import roles

PAGE = Path(__file__).parents[1] / "docs" / "types.md"
HEAD = """# The roles' types

What each [role](roles.md) receives and returns. `make reference` writes this page from the docstrings in `core/`.
A field marked * is required."""


def page() -> str:
    protocols = [each for each in vars(roles).values() if inspect.isclass(each) and each.__module__ == roles.__name__]
    rows = [f"| {each.__name__} | {_signature(method)} |" for each in protocols for method in _methods(each)]
    overview = "\n".join(["| Role | Method |", "|---|---|", *rows])
    return "\n\n".join([HEAD, overview, *map(_section, types_of(protocols))]) + "\n"


def types_of(protocols: list[type]) -> list[type]:
    """Every type of ours that can be reached from their methods, by name."""
    found: set[type] = set()
    waiting = [hint for each in protocols for hint in _hints(each)]
    while waiting:
        hint = waiting.pop()
        waiting += get_args(hint)
        if _is_ours(hint) and hint not in found:
            found.add(hint)
            waiting += _hints(hint)
    return sorted(found, key=lambda each: each.__name__)


def _is_ours(hint: Any) -> bool:
    return inspect.isclass(hint) and hint.__module__.startswith("asusual.")


def _methods(kind: type) -> list[Any]:
    members = (each for name, each in vars(kind).items() if not name.startswith(("_", "model_")))
    return [each for each in members if inspect.isfunction(each) or isinstance(each, property)]


def _hints(kind: type) -> list[Any]:
    if issubclass(kind, BaseModel):
        return [field.annotation for field in kind.model_fields.values()]
    return [hint for each in _methods(kind) for hint in get_type_hints(getattr(each, "fget", each)).values()]


def _section(kind: type) -> str:
    module = "asusual" if kind.__name__ in asusual.__all__ else kind.__module__
    rows = list(_field_rows(kind)) if issubclass(kind, BaseModel) else []
    methods = [each for each in _methods(kind) if each.__doc__]
    rows += [f"| {_signature(each)} | {_cell(each.__doc__)} |" for each in methods]
    table = "\n".join(["| Member | Means |", "|---|---|", *rows]) if rows else ""
    parts = (f"## {kind.__name__}", inspect.cleandoc(kind.__doc__ or ""), f"From `{module}`.", table)
    return "\n\n".join(filter(None, parts))


def _field_rows(kind: type[BaseModel]) -> Iterator[str]:
    described = {name: text for base in reversed(kind.__mro__) if _is_ours(base) for name, text in _docstrings(base)}
    for name, field in kind.model_fields.items():
        is_shown = not field.is_required() and field.default_factory is None and field.default not in (None, "")
        default = f" = `{field.default!r}`" if is_shown else ""
        member = f"`{name}`{'*' * field.is_required()}: {_written(field.annotation)}{default}"
        yield f"| {member} | {_cell(described.get(name, ''))} |"


def _docstrings(kind: type) -> Iterator[tuple[str, str]]:
    """Python does not keep the string that follows a field, so it is read from the source."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    for first, second in pairwise(definition.body):
        match first, second:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                yield name, text


def _signature(member: Any) -> str:
    function = getattr(member, "fget", member)
    hints = get_type_hints(function)
    returned = _written(hints.pop("return"))
    if isinstance(member, property):
        return f"`{function.__name__}`: {returned}"
    parameters = inspect.signature(function).parameters
    listed = ", ".join(
        f"{name}: {_written(hint)}{'' if (default := parameters[name].default) is Parameter.empty else f' = {default}'}"
        for name, hint in hints.items()
    )
    return f"{'async ' * inspect.iscoroutinefunction(function)}`{function.__name__}`({listed}) → {returned}"


def _written(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return ", ".join(f"`{each}`" for each in arguments)
    if origin in (Union, UnionType):
        return " or ".join(map(_written, arguments))
    if origin:
        return f"{origin.__name__}[{', '.join(map(_written, arguments))}]"
    if _is_ours(hint):
        return f"[{hint.__name__}](#{hint.__name__.lower()})"
    return "None" if hint is NoneType else getattr(hint, "__name__", "...")


def _cell(text: str) -> str:
    """One line of a table. An indented list of terms keeps its line breaks."""
    text = re.sub(r"^(\w+) {2,}", r"<br>`\1`: ", inspect.cleandoc(text), flags=re.MULTILINE)
    return " ".join(text.split()).replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
