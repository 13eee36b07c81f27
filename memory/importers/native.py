"""asusual's own format: one event a line."""

from datetime import datetime
from typing import Any, get_args

from pydantic import ValidationError

from asusual.core.events import Event, EventAction
from asusual.core.sites import site_of
from asusual.memory.importers.fields import Layout, Row, names_in, plain_name, text_in, web_url
from asusual.memory.importers.prices import UNREADABLE, amount
from asusual.memory.importers.source import PartlyRead, Unusable

_ACTIONS = frozenset(get_args(EventAction))
_NAMES = frozenset(Event.model_fields)
_FIELDS = {plain_name(name): name for name in _NAMES}
_TEXTS = ("title", "text", "value", "previous", "currency", "screenshot")


def layout(sample: list[Row]) -> Layout | None:
    rows = [_renamed(row) for row in sample]
    return LAYOUT if "time" in names_in(rows) and any(_action(row) in _ACTIONS for row in rows) else None


def _renamed(row: Row) -> Row:
    if row.keys() <= _NAMES:
        return row
    return {_FIELDS[name]: value for key, value in row.items() if (name := plain_name(key)) in _FIELDS}


def _action(row: Row) -> str:
    return str(row.get("action")).strip().lower()


def _event(row: Row, time: datetime) -> Event:
    fields: dict[str, Any] = {name: value for name, value in _renamed(row).items() if value not in (None, "")}
    fields.pop("id", None)
    fields["time"], fields["action"] = time, _action(fields)
    if fields["action"] not in _ACTIONS:
        raise Unusable("the action is not one that asusual knows")
    if "url" in fields:
        fields["url"] = web_url(fields["url"])
    if isinstance(site := fields.get("site"), str):
        fields["site"] = site_of(site)
    price = amount(fields["price"]) if "price" in fields else None
    if price:
        fields["price"] = price.value
    for name in _TEXTS:
        if name in fields and not (isinstance(value := fields[name], str) and value.isascii()):
            fields[name] = value.encode(errors="ignore").decode() if isinstance(value, str) else text_in(value)
    try:
        event = Event.model_validate(fields)
    except ValidationError as error:
        raise Unusable(f"its {error.errors()[0]['loc'][0]} cannot be read") from None
    if price and price.unreadable:
        raise PartlyRead(event, UNREADABLE)
    return event


LAYOUT = Layout("asusual", lambda row: _renamed(row).get("time"), _event)
