"""Writes docs/types.md from the docstrings of the types that the roles receive and return. Run `make reference`."""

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
HEADER = """# The roles' types

What each [role](roles.md) receives and returns. `make reference` writes this page from the docstrings in `core/`.
A field marked * is required."""


def page() -> str:
    protocols = [
        value for value in vars(roles).values() if inspect.isclass(value) and value.__module__ == roles.__name__
    ]
    rows = [
        f"| {protocol.__name__} | {_signature(method)} |" for protocol in protocols for method in _methods(protocol)
    ]
    overview = "\n".join(["| Role | Method |", "|---|---|", *rows])
    return "\n\n".join([HEADER, overview, *map(_section, types_of(protocols))]) + "\n"


def types_of(protocols: list[type]) -> list[type]:
    """Returns every asusual type that can be reached from the protocols' methods, sorted by name."""
    reached: set[type] = set()
    pending = [hint for cls in protocols for hint in _hints(cls)]
    while pending:
        hint = pending.pop()
        pending += get_args(hint)
        if _is_asusual_class(hint) and hint not in reached:
            reached.add(hint)
            pending += _hints(hint)
    return sorted(reached, key=lambda cls: cls.__name__)


def _is_asusual_class(hint: Any) -> bool:
    return inspect.isclass(hint) and hint.__module__.startswith("asusual.")


def _methods(cls: type) -> list[Any]:
    members = (member for name, member in vars(cls).items() if not name.startswith(("_", "model_")))
    return [member for member in members if inspect.isfunction(member) or isinstance(member, property)]


def _hints(cls: type) -> list[Any]:
    if issubclass(cls, BaseModel):
        return [field.annotation for field in cls.model_fields.values()]
    return [hint for method in _methods(cls) for hint in get_type_hints(getattr(method, "fget", method)).values()]


def _section(cls: type) -> str:
    module = "asusual" if cls.__name__ in asusual.__all__ else cls.__module__
    rows = list(_field_rows(cls)) if issubclass(cls, BaseModel) else []
    methods = [method for method in _methods(cls) if method.__doc__]
    rows += [f"| {_signature(method)} | {_table_cell(method.__doc__)} |" for method in methods]
    table = "\n".join(["| Member | Means |", "|---|---|", *rows]) if rows else ""
    parts = (f"## {cls.__name__}", inspect.cleandoc(cls.__doc__ or ""), f"From `{module}`.", table)
    return "\n\n".join(filter(None, parts))


def _field_rows(cls: type[BaseModel]) -> Iterator[str]:
    described = {
        name: text
        for base in reversed(cls.__mro__)
        if _is_asusual_class(base)
        for name, text in _field_docstrings(base)
    }
    for name, field in cls.model_fields.items():
        is_shown = not field.is_required() and field.default_factory is None and field.default not in (None, "")
        default = f" = `{field.default!r}`" if is_shown else ""
        star = "*" if field.is_required() else ""
        member = f"`{name}`{star}: {_format_type(field.annotation)}{default}"
        yield f"| {member} | {_table_cell(described.get(name, ''))} |"


def _field_docstrings(cls: type) -> Iterator[tuple[str, str]]:
    """Yields each field's name and docstring. Python discards these, so they are read from the source."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
    for first, second in pairwise(definition.body):
        match first, second:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                yield name, text


def _signature(member: Any) -> str:
    function = getattr(member, "fget", member)
    hints = get_type_hints(function)
    returned = _format_type(hints.pop("return"))
    if isinstance(member, property):
        return f"`{function.__name__}`: {returned}"
    parameters = []
    for name, hint in hints.items():
        default = inspect.signature(function).parameters[name].default
        suffix = "" if default is Parameter.empty else f" = {default}"
        parameters.append(f"{name}: {_format_type(hint)}{suffix}")
    prefix = "async " if inspect.iscoroutinefunction(function) else ""
    return f"{prefix}`{function.__name__}`({', '.join(parameters)}) → {returned}"


def _format_type(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return ", ".join(f"`{argument}`" for argument in arguments)
    if origin in (Union, UnionType):
        return " or ".join(map(_format_type, arguments))
    if origin:
        return f"{origin.__name__}[{', '.join(map(_format_type, arguments))}]"
    if _is_asusual_class(hint):
        return f"[{hint.__name__}](#{hint.__name__.lower()})"
    return "None" if hint is NoneType else getattr(hint, "__name__", "...")


def _table_cell(text: str) -> str:
    """Returns a docstring as one line of a table. An aligned list of terms keeps its line breaks, as <br>."""
    text = re.sub(r"^(\w+) {2,}", r"<br>`\1`: ", inspect.cleandoc(text), flags=re.MULTILINE)
    return " ".join(text.split()).replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
