"""Converts reply models to the JSON Schema subset of OpenAI's strict mode, and parses replies leniently."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel

from asusual.core.errors import InputError

T = TypeVar("T")
JsonSchema = dict[str, Any]

_BOUND_KEYWORDS = ("maxLength", "minLength", "maxItems", "minItems", "maximum", "minimum")

# Matches the "<think>...</think>" block before a reply. Some chat templates put the opening tag in the prompt, so the
# reply may have only the closing one.
_REASONING_BLOCK = re.compile(
    r"\A[^{]*?<(think|thinking|reasoning)>.*?(</\1>|\Z)|\A(?!\s*\{).*?</think>", re.DOTALL | re.I
)
_DECODER = json.JSONDecoder(strict=False)
_OBJECT_START = re.compile(r'\{\s*["}]')
# Each `JSONDecodeError` scans the text before it to count lines, so many of them would take quadratic time.
MAX_BROKEN_OBJECTS = 100


def parse_json_reply(text: str, accept: Callable[[dict[str, Any]], T]) -> T:
    """Returns what `accept` makes of the last JSON object in the text for which it does not raise ValueError.

    The last is preferred because models put drafts and copies of the schema before the answer. If there is none, raises
    ValueError with a message that can be sent back to the model.
    """
    errors = []
    for candidate in reversed(list(_iter_json_objects(_REASONING_BLOCK.sub("", text, count=1)))):
        try:
            return accept(candidate)
        except ValueError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    raise ValueError("it held no whole JSON object" if text.strip() else "it was empty")


def _iter_json_objects(text: str) -> Iterator[dict[str, Any]]:
    position = broken_count = 0
    while broken_count < MAX_BROKEN_OBJECTS and (opening := _OBJECT_START.search(text, position)):
        start = opening.start()
        try:
            parsed, position = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # Skip past the error: a valid object nested in a broken one is only a fragment of the answer.
            position = max(error.pos, start + 1)
            broken_count += 1
        except RecursionError:
            return
        else:
            yield parsed


@cache
def strict_schema(reply: type[BaseModel]) -> JsonSchema:
    """Returns the model's schema with every field required, no extra fields allowed and references inlined.

    Titles and defaults are removed to save tokens.
    """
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
    """Returns a strict schema with limits such as `maxLength` moved into descriptions, for servers that reject them."""
    unbounded = {key: value for key, value in node.items() if key not in _BOUND_KEYWORDS}
    if limits := [f"{key} {node[key]}" for key in _BOUND_KEYWORDS if key in node]:
        unbounded["description"] = f"{node.get('description', '')} ({', '.join(limits)})".lstrip()
    if "properties" in node:
        unbounded["properties"] = {name: without_bounds(field) for name, field in node["properties"].items()}
    if "items" in node:
        unbounded["items"] = without_bounds(node["items"])
    if "anyOf" in node:
        unbounded["anyOf"] = [without_bounds(option) for option in node["anyOf"]]
    return unbounded


def coerce_to_schema(value: Any, schema: JsonSchema) -> Any:
    """Repairs the mistakes that a model makes when its server does not enforce the schema.

    Overlong strings and lists are truncated, nulls are dropped from non-nullable fields, numbers become strings where a
    string is expected, and a single value becomes a list where a list is expected.
    """
    kind = schema.get("type")
    if kind == "object" and isinstance(value, dict):
        fields = schema["properties"]
        return {
            name: coerce_to_schema(value[name], field)
            for name, field in fields.items()
            if name in value and (value[name] is not None or "anyOf" in field)
        }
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
    """Returns a function that returns valid data unchanged, and otherwise raises ValueError saying what is wrong."""
    from jsonschema import Draft202012Validator, SchemaError, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    validator_class = validators.validator_for(schema, default=Draft202012Validator)
    try:
        validator_class.check_schema(schema)
    except SchemaError as error:
        raise InputError(f"output_schema is not a valid JSON Schema: {error.message}.") from None
    # Without an empty registry, a `$ref` to a URL would be fetched.
    validator = validator_class(schema, registry=Registry())

    def validate(data: dict[str, Any]) -> dict[str, Any]:
        try:
            violation = exceptions.best_match(validator.iter_errors(data))
        except Unresolvable as error:
            raise InputError(f"output_schema refers to {error.ref}, which is not in it. Put it under $defs.") from None
        if violation:
            raise ValueError(f"{violation.json_path}: {violation.message}")
        return data

    return validate
