"""Reads asusual's own format, in which each row has the fields of an `Event`."""

from datetime import datetime
from typing import Any, get_args

from pydantic import ValidationError

from asusual.core.events import Event, EventAction
from asusual.core.text.strings import drop_surrogates
from asusual.core.web.sites import site_of
from asusual.memory.importers.source import InputFile, PartlyReadRow, Row, RowFormat, UnusableRow
from asusual.memory.importers.tabular.fields import (
    cell_text,
    column_names,
    normalise_column_name,
    parse_web_url,
)
from asusual.memory.importers.tabular.prices import REASON_BAD_PRICE, parse_price_cell

_ACTIONS = frozenset(get_args(EventAction))
_FIELD_NAMES = frozenset(Event.model_fields)
_FIELD_BY_COLUMN_KEY = {normalise_column_name(name): name for name in _FIELD_NAMES}
_TEXT_FIELDS = ("title", "text", "value", "previous", "currency", "screenshot")


def detect_format(sample: list[Row], file: InputFile) -> RowFormat | None:
    rows = [_with_event_field_names(row) for row in sample]
    if "time" in column_names(rows) and any(_action(row) in _ACTIONS for row in rows):
        return ROW_FORMAT
    return None


def _with_event_field_names(row: Row) -> Row:
    """Returns the row with its keys spelled as `Event` spells them. Unknown keys are dropped."""
    if row.keys() <= _FIELD_NAMES:
        return row
    return {
        _FIELD_BY_COLUMN_KEY[name]: value
        for key, value in row.items()
        if (name := normalise_column_name(key)) in _FIELD_BY_COLUMN_KEY
    }


def _action(row: Row) -> str:
    return str(row.get("action")).strip().lower()


def _as_text(value: object) -> str | None:
    if not isinstance(value, str):
        return cell_text(value)
    return value if value.isascii() else drop_surrogates(value)


def _to_event(row: Row, time: datetime) -> Event:
    fields: dict[str, Any] = {
        name: value for name, value in _with_event_field_names(row).items() if value not in (None, "")
    }
    fields.pop("id", None)
    fields["time"], fields["action"] = time, _action(fields)
    if fields["action"] not in _ACTIONS:
        raise UnusableRow("the action is not one that asusual knows")
    if "url" in fields:
        fields["url"] = parse_web_url(fields["url"])
    if isinstance(site := fields.get("site"), str):
        fields["site"] = site_of(site)
    price = parse_price_cell(fields["price"]) if "price" in fields else None
    if price:
        fields["price"] = price.value
    for name in _TEXT_FIELDS:
        if name in fields:
            fields[name] = _as_text(fields[name])
    try:
        event = Event.model_validate(fields)
    except ValidationError as error:
        raise UnusableRow(f"its {error.errors()[0]['loc'][0]} cannot be read") from None
    if price and price.unreadable:
        raise PartlyReadRow(event, REASON_BAD_PRICE)
    return event


ROW_FORMAT = RowFormat("asusual", lambda row: _with_event_field_names(row).get("time"), _to_event)
