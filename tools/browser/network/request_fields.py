"""The values that a request's body sent, by name."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator
from email import policy
from email.parser import BytesParser
from urllib.parse import parse_qsl

from asusual.core.vocabulary.secret_fields import is_credential_field
from asusual.tools.browser.cdp.channel import Json

MAX_BODY_BYTES = 2_000_000  # bytes; the browser does not report a larger one
MAX_FIELDS = 60
MAX_NAME_CHARS = 100
MAX_VALUE_CHARS = 2000  # a longer one keeps its start and its end, where text is added
MAX_REMEMBERED_BODIES = 8  # addresses whose last large body is kept

# Sites run these together with other words in hidden fields: `csrfmiddlewaretoken`.
_TOKEN_NAME = re.compile(r"secret|token|[cx]srf", re.IGNORECASE)


class RequestFieldReader:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self.passwords: set[str] = set()
        """What was typed into password fields, whatever name it is sent under."""
        self._mask = mask
        self._earlier: dict[str, dict[str, str]] = {}

    def read(self, request: Json) -> dict[str, str]:
        """`request` is CDP's. Of a body with too many fields, those that changed since it was last sent are kept."""
        try:
            fields = _join_repeated_fields(_parse_body(request))
        except (ValueError, LookupError, RecursionError):
            return {}
        if len(fields) > MAX_FIELDS:
            # Some apps send all that they hold on every save.
            earlier = self._earlier.pop(request["url"], {})
            self._earlier = dict([*self._earlier.items(), (request["url"], fields)][-MAX_REMEMBERED_BODIES:])
            changed = {name: value for name, value in fields.items() if earlier.get(name) != value}
            fields = changed if earlier else {name: value for name, value in fields.items() if value}
        kept: dict[str, str] = {}
        for name, value in fields.items():
            if len(kept) == MAX_FIELDS:
                break
            if value not in self.passwords and not _is_confidential(name[-MAX_NAME_CHARS:]):
                kept[self._mask(name)[-MAX_NAME_CHARS:]] = _truncate_middle(self._mask(value))
        return kept


def _is_confidential(name: str) -> bool:
    """Postal addresses are kept, because the checker needs them to prove that a form sent what the user asked for."""
    return is_credential_field(name) or _TOKEN_NAME.search(name) is not None


def _parse_body(request: Json) -> Iterable[tuple[str, str]]:
    # The browser leaves the contents of files out of the entries.
    body = b"".join(base64.b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", []))
    kind = next((value for name, value in request["headers"].items() if name.lower() == "content-type"), "")
    if kind.lower().startswith("multipart/"):
        return _parse_multipart(kind, body)
    text = body.decode(errors="replace")
    if text.lstrip().startswith(("{", "[")):
        return _flatten_json(json.loads(text), "")
    return parse_qsl(text, keep_blank_values=True) if "urlencoded" in kind.lower() else ()


def _parse_multipart(kind: str, body: bytes) -> Iterator[tuple[str, str]]:
    message = BytesParser(policy=policy.HTTP).parsebytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
    for part in message.iter_parts():
        name, file, content = part.get_param("name", "", "content-disposition"), part.get_filename(), b""
        if file is None and isinstance(payload := part.get_payload(decode=True), bytes):
            content = payload
        yield str(name), file or content.decode(errors="replace")


def _flatten_json(data: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _flatten_json(value, f"{path}.{key}" if path else key)
    elif isinstance(data, list) and any(isinstance(each, dict | list) for each in data):
        for index, each in enumerate(data):
            # By id, so that one new entry does not rename all those after it.
            yield from _flatten_json(each, f"{path}[{each.get('id', index) if isinstance(each, dict) else index}]")
    else:
        values = data if isinstance(data, list) else [data]
        yield path, ", ".join(each if isinstance(each, str) else json.dumps(each) for each in values)


def _join_repeated_fields(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for name, value in pairs:
        fields[name] = f"{fields[name]}, {value}" if name in fields else value
    return fields


def _truncate_middle(value: str) -> str:
    # JSON may hold half of an emoji, which could not be stored.
    value = value.replace("\r\n", "\n").encode(errors="replace").decode()
    half = MAX_VALUE_CHARS // 2
    return value if len(value) <= MAX_VALUE_CHARS else f"{value[:half]} ... {value[-half:]}"
