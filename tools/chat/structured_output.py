"""Reply schemas in the subset of JSON Schema that OpenAI's strict mode takes."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel

from asusual.core.errors import InputError

T = TypeVar("T")

# Some chat templates put the opening tag in the prompt, so the reply holds only the closing one.
_REASONING_BLOCK = re.compile(
    r"\A[^{]*?<(think|thinking|reasoning)>.*?(</\1>|\Z)|\A(?!\s*\{).*?</think>", re.DOTALL | re.I
)
_DECODER = json.JSONDecoder(strict=False)
_OBJECT_START = re.compile(r'\{\s*["}]')
# Each error costs a pass over the text before it, to count its lines.
MAX_BROKEN_OBJECTS = 100


def parse_json_reply(text: str, accept: Callable[[dict[str, Any]], T]) -> T:
    """The last JSON object that `accept` takes: drafts and echoes of the schema come before the answer.

    Raises ValueError with words that the model can act on.
    """
    faults = []
    for candidate in reversed(list(_iter_json_objects(_REASONING_BLOCK.sub("", text, count=1)))):
        try:
            return accept(candidate)
        except ValueError as fault:
            faults.append(fault)
    raise faults[0] if faults else ValueError("it held no whole JSON object" if text.strip() else "it was empty")


def _iter_json_objects(text: str) -> Iterator[dict[str, Any]]:
    position = broken = 0
    while broken < MAX_BROKEN_OBJECTS and (opening := _OBJECT_START.search(text, position)):
        start = opening.start()
        try:
            found, position = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A whole object inside a broken one is only a part of the answer.
            position = max(error.pos, start + 1)
            broken += 1
        except RecursionError:
            return
        else:
            yield found


JsonSchema = dict[str, Any]

_BOUND_KEYWORDS = ("maxLength", "minLength", "maxItems", "minItems", "maximum", "minimum")


@cache
def strict_schema(reply: type[BaseModel]) -> JsonSchema:
    """Every field required and no other allowed, without the titles and references that only cost tokens."""
    schema = reply.model_json_schema()
    return _make_strict(schema, schema.pop("$defs", {}))


def _make_strict(node: JsonSchema, definitions: dict[str, JsonSchema]) -> JsonSchema:
    if "$ref" in node:
        return _make_strict(definitions[node["$ref"].rpartition("/")[2]], definitions)
    node = {key: value for key, value in node.items() if key not in ("title", "default")}
    if "properties" in node:
        fields = {name: _make_strict(field, definitions) for name, field in node["properties"].items()}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    if "items" in node:
        node["items"] = _make_strict(node["items"], definitions)
    if "anyOf" in node:
        node["anyOf"] = [_make_strict(option, definitions) for option in node["anyOf"]]
    return node


def without_bounds(node: JsonSchema) -> JsonSchema:
    """A strict schema with its limits moved into descriptions, for servers that refuse them as keywords."""
    plain = {key: value for key, value in node.items() if key not in _BOUND_KEYWORDS}
    if limits := [f"{key} {node[key]}" for key in _BOUND_KEYWORDS if key in node]:
        plain["description"] = f"{node.get('description', '')} ({', '.join(limits)})".lstrip()
    if "properties" in node:
        plain["properties"] = {name: without_bounds(field) for name, field in node["properties"].items()}
    if "items" in node:
        plain["items"] = without_bounds(node["items"])
    if "anyOf" in node:
        plain["anyOf"] = [without_bounds(option) for option in node["anyOf"]]
    return plain


def coerce_to_schema(value: Any, schema: JsonSchema) -> Any:
    """Forgives what a model does when its server does not enforce the schema: it overruns a bound, gives null
    for "nothing", a number for a text or one value for a list."""
    kind = schema.get("type")
    if kind == "object" and isinstance(value, dict):
        fields = schema["properties"]
        given = {name: value[name] for name in fields if name in value}
        return {n: coerce_to_schema(v, fields[n]) for n, v in given.items() if v is not None or "anyOf" in fields[n]}
    if kind == "array":
        entries = value if isinstance(value, list) else [value]
        return [coerce_to_schema(entry, schema["items"]) for entry in entries[: schema.get("maxItems")]]
    if kind == "string" and isinstance(value, str | int | float):
        return str(value)[: schema.get("maxLength")]
    if "anyOf" in schema and value is not None:
        options = [option for option in schema["anyOf"] if option.get("type") != "null"]
        return coerce_to_schema(value, options[0]) if len(options) == 1 else value
    return value


def build_validator(schema: JsonSchema) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """A function that returns its argument, or raises ValueError with the way in which it misses the schema."""
    from jsonschema import Draft202012Validator, SchemaError, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    kind = validators.validator_for(schema, default=Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise InputError(f"output_schema is not a valid JSON Schema: {error.message}.") from None
    # An empty registry, or a `$ref` to a URL would be fetched.
    validator = kind(schema, registry=Registry())

    def validate(data: dict[str, Any]) -> dict[str, Any]:
        try:
            fault = exceptions.best_match(validator.iter_errors(data))
        except Unresolvable as error:
            raise InputError(f"output_schema refers to {error.ref}, which is not in it. Put it under $defs.") from None
        if fault:
            raise ValueError(f"{fault.json_path}: {fault.message}")
        return data

    return validate
