"""Parses a request's body into named values, leaving out secrets."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator
from email import policy
from email.parser import BytesParser
from urllib.parse import parse_qsl

from asusual.core.text.strings import replace_surrogates
from asusual.core.vocabulary.secret_fields import is_credential_field
from asusual.tools.browser.cdp.channel import Json

# The browser is told not to report larger bodies.
MAX_BODY_BYTES = 2_000_000
MAX_FIELDS = 60
MAX_NAME_CHARS = 100
# A longer value keeps its start and its end, which is where new text is usually added.
MAX_VALUE_CHARS = 2000
# The number of URLs whose last large body is kept for comparison.
MAX_REMEMBERED_BODIES = 8

# Sites run these together with other words in hidden fields: `csrfmiddlewaretoken`.
_TOKEN_NAME = re.compile(r"secret|token|[cx]srf", re.IGNORECASE)


class RequestFieldReader:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self.passwords: set[str] = set()
        """The texts typed into password fields. They are left out under whatever name they are sent."""
        self._mask = mask
        self._last_body_by_url: dict[str, dict[str, str]] = {}

    def read(self, request: Json) -> dict[str, str]:
        """Returns the fields of a CDP `Network.Request`, or none if its body cannot be parsed."""
        try:
            fields = _join_repeated_fields(_parse_body(request))
        except (ValueError, LookupError, RecursionError):
            return {}
        if len(fields) > MAX_FIELDS:
            fields = self._changed_fields(request["url"], fields)
        kept: dict[str, str] = {}
        for name, value in fields.items():
            if len(kept) == MAX_FIELDS:
                break
            if value not in self.passwords and not _is_confidential(name[-MAX_NAME_CHARS:]):
                kept[self._mask(name)[-MAX_NAME_CHARS:]] = _truncate_middle(self._mask(value))
        return kept

    def _changed_fields(self, url: str, fields: dict[str, str]) -> dict[str, str]:
        """Returns the fields that differ from the last body sent to the URL or, the first time, the non-empty ones.

        Some apps send their whole state on every save.
        """
        earlier = self._last_body_by_url.pop(url, {})
        self._last_body_by_url = dict([*self._last_body_by_url.items(), (url, fields)][-MAX_REMEMBERED_BODIES:])
        if not earlier:
            return {name: value for name, value in fields.items() if value}
        return {name: value for name, value in fields.items() if earlier.get(name) != value}


def _is_confidential(name: str) -> bool:
    """Postal addresses are kept, because the checker needs them to prove that a form sent what the user asked for."""
    return is_credential_field(name) or _TOKEN_NAME.search(name) is not None


def _parse_body(request: Json) -> Iterable[tuple[str, str]]:
    # The browser leaves the contents of files out of the entries.
    body = b"".join(base64.b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", []))
    content_type = next((value for name, value in request["headers"].items() if name.lower() == "content-type"), "")
    if content_type.lower().startswith("multipart/"):
        return _parse_multipart(content_type, body)
    text = body.decode(errors="replace")
    if text.lstrip().startswith(("{", "[")):
        return _flatten_json(json.loads(text), "")
    return parse_qsl(text, keep_blank_values=True) if "urlencoded" in content_type.lower() else ()


def _parse_multipart(content_type: str, body: bytes) -> Iterator[tuple[str, str]]:
    message = BytesParser(policy=policy.HTTP).parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    for part in message.iter_parts():
        name = part.get_param("name", "", "content-disposition")
        file_name = part.get_filename()
        content = b""
        if file_name is None and isinstance(payload := part.get_payload(decode=True), bytes):
            content = payload
        yield str(name), file_name or content.decode(errors="replace")


def _flatten_json(data: object, path: str) -> Iterator[tuple[str, str]]:
    """Yields each leaf with its path: {"cart": [{"id": 7, "qty": 2}]} gives ("cart[7].qty", "2"), among others."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _flatten_json(value, f"{path}.{key}" if path else key)
    elif isinstance(data, list) and any(isinstance(entry, dict | list) for entry in data):
        for index, entry in enumerate(data):
            # Prefer the id to the index, so that inserting an entry does not rename all those after it.
            label = entry.get("id", index) if isinstance(entry, dict) else index
            yield from _flatten_json(entry, f"{path}[{label}]")
    else:
        values = data if isinstance(data, list) else [data]
        yield path, ", ".join(entry if isinstance(entry, str) else json.dumps(entry) for entry in values)


def _join_repeated_fields(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for name, value in pairs:
        fields[name] = f"{fields[name]}, {value}" if name in fields else value
    return fields


def _truncate_middle(value: str) -> str:
    value = replace_surrogates(value.replace("\r\n", "\n"))
    half = MAX_VALUE_CHARS // 2
    return value if len(value) <= MAX_VALUE_CHARS else f"{value[:half]} ... {value[-half:]}"
