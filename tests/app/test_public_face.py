"""A program written against a release keeps working: every line of public_face.txt has to stay true.

Lines are only ever added to it. `python tests/app/test_public_face.py` adds the new ones.
"""

import inspect
import json
import typing
from pathlib import Path

import typer
from pydantic import BaseModel

import asusual
import asusual.evals
from asusual.cli import cli
from asusual.core.settings import Settings
from asusual.integrations.toolkit import Toolkit

PINNED = Path(__file__).with_name("public_face.txt")
PLAIN = (str, int, float, bool, type(None))


def of_function(name, function):
    yield f"{name}() {'is async' if inspect.iscoroutinefunction(function) else 'is sync'}"
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name == "self":
            continue
        if parameter.kind is parameter.VAR_KEYWORD:
            for keywords in typing.get_args(parameter.annotation):
                yield from (f"{name}() takes {keyword}" for keyword in getattr(keywords, "__annotations__", ()))
            continue
        where = f" at {place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        if parameter.default is parameter.empty:
            yield f"{name}() needs {parameter.name}{where}"
        else:
            default = f" = {parameter.default!r}" if isinstance(parameter.default, PLAIN) else ""
            yield f"{name}() takes {parameter.name}{where}{default}"


def words_of(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [word for part in typing.get_args(annotation) for word in words_of(part)]


def of_class(name, thing):
    ours = [base for base in thing.__mro__ if base.__module__.startswith("asusual")]
    yield from (f"{name} is a {base.__name__}" for base in ours[1:] if base.__name__ in asusual.__all__)
    for field, info in thing.model_fields.items() if issubclass(thing, BaseModel) else ():
        yield f"{name} {'needs' if info.is_required() else 'has'} {field}"
        yield from (f"{name}.{field} may be {word}" for word in words_of(info.annotation))
    for member, value in {member: value for base in ours[::-1] for member, value in vars(base).items()}.items():
        if member.startswith(("_", "model_")):
            continue
        if inspect.isfunction(value):
            yield from of_function(f"{name}.{member}", value)
        elif isinstance(value, property):
            yield f"{name} has {member}"


def of_command(name, command):
    yield f"`{name}` exists"
    places = iter(range(len(command.params)))
    for parameter in command.params:
        verb = "needs" if parameter.required else "takes"
        if parameter.param_type_name == "argument":
            yield f"`{name}` {verb} argument {next(places)}"
        else:
            yield from (f"`{name}` {verb} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
    for word, inner in getattr(command, "commands", {}).items():
        yield from of_command(f"{name} {word}", inner)


def face():
    for module in (asusual, asusual.evals):
        for name in module.__all__:
            thing = getattr(module, name)
            yield f"{module.__name__} exports {name}"
            if inspect.isclass(thing):
                yield from of_class(name, thing)
            elif inspect.isfunction(thing):
                yield from of_function(name, thing)
    yield from of_command("asusual", typer.main.get_command(cli))
    yield from (f"settings take {name}" for name in Settings.model_fields)
    for tool in Toolkit(None, "").tools(Exception):
        yield from of_function(f"tool {tool.__name__}", tool)
    graph = asusual.build_graph()
    yield from (f"the graph takes {name}" for name in graph.get_input_jsonschema()["properties"])
    yield from (f"the graph gives {name}" for name in graph.get_output_jsonschema()["properties"])
    served = json.loads((PINNED.parents[2] / "langgraph.json").read_text())["graphs"]
    yield from (f"graph {name} is served from {path}" for name, path in served.items())


def test_public_face_is_as_pinned():
    pinned, now = set(PINNED.read_text().splitlines()), set(face())
    assert sorted(pinned - now) == [], "These were promised."
    assert sorted(now - pinned) == [], "Pin these, if they are meant to be public. A new `needs` breaks old callers."


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted({*PINNED.read_text().splitlines(), *face()})))
