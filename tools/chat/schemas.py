"""Reply schemas in the subset of JSON Schema that OpenAI's strict mode takes."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic import BaseModel

from asusual.core.errors import InputError

Schema = dict[str, Any]

_BOUNDS = ("maxLength", "minLength", "maxItems", "minItems", "maximum", "minimum")


@cache
def strict_schema(reply: type[BaseModel]) -> Schema:
    """Every field required and no other allowed, without the titles and references that only cost tokens."""
    schema = reply.model_json_schema()
    return _strict(schema, schema.pop("$defs", {}))


def _strict(node: Schema, definitions: dict[str, Schema]) -> Schema:
    if "$ref" in node:
        return _strict(definitions[node["$ref"].rpartition("/")[2]], definitions)
    node = {key: value for key, value in node.items() if key not in ("title", "default")}
    if "properties" in node:
        fields = {name: _strict(field, definitions) for name, field in node["properties"].items()}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    if "items" in node:
        node["items"] = _strict(node["items"], definitions)
    if "anyOf" in node:
        node["anyOf"] = [_strict(option, definitions) for option in node["anyOf"]]
    return node


def unbounded(node: Schema) -> Schema:
    """A strict schema with its limits moved into descriptions, for servers that refuse them as keywords."""
    plain = {key: value for key, value in node.items() if key not in _BOUNDS}
    if limits := [f"{key} {node[key]}" for key in _BOUNDS if key in node]:
        plain["description"] = f"{node.get('description', '')} ({', '.join(limits)})".lstrip()
    if "properties" in node:
        plain["properties"] = {name: unbounded(field) for name, field in node["properties"].items()}
    if "items" in node:
        plain["items"] = unbounded(node["items"])
    if "anyOf" in node:
        plain["anyOf"] = [unbounded(option) for option in node["anyOf"]]
    return plain


def fitted(value: Any, schema: Schema) -> Any:
    """Forgives what a model does when its server does not enforce the schema: it overruns a bound, gives null
    for "nothing", a number for a text or one value for a list."""
    kind = schema.get("type")
    if kind == "object" and isinstance(value, dict):
        fields = schema["properties"]
        given = {name: value[name] for name in fields if name in value}
        return {n: fitted(v, fields[n]) for n, v in given.items() if v is not None or "anyOf" in fields[n]}
    if kind == "array":
        entries = value if isinstance(value, list) else [value]
        return [fitted(entry, schema["items"]) for entry in entries[: schema.get("maxItems")]]
    if kind == "string" and isinstance(value, str | int | float):
        return str(value)[: schema.get("maxLength")]
    if "anyOf" in schema and value is not None:
        options = [option for option in schema["anyOf"] if option.get("type") != "null"]
        return fitted(value, options[0]) if len(options) == 1 else value
    return value


def validator_for(schema: Schema) -> Callable[[dict[str, Any]], dict[str, Any]]:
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
