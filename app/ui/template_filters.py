"""Times, counts, events and addresses, as the page shows them."""

import re
from datetime import datetime, tzinfo

from asusual.core.events import Event
from asusual.core.text.strings import capitalise_first

_WEB_URL = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)
_PAST_TENSE_VERBS = {
    "visit": "Opened",
    "search": "Searched for",
    "click": "Clicked",
    "type": "Typed",
    "select": "Chose",
    "check": "Ticked",
    "uncheck": "Unticked",
    "submit": "Sent",
    "purchase": "Bought",
    "book": "Booked",
    "review": "Reviewed",
    "cancel": "Cancelled",
}


def is_web_url(text: str | None) -> bool:
    """Only such an address becomes a link."""
    return bool(text and _WEB_URL.fullmatch(text))


def format_time(moment: datetime, zone: tzinfo) -> str:
    local, today = moment.astimezone(zone), datetime.now(zone).date()
    day = f"{local:%a} {local.day} {local:%b}" + (f" {local.year}" if local.year != today.year else "")
    return f"{ {0: 'Today', 1: 'Yesterday'}.get((today - local.date()).days, day) }, {local:%H:%M}"


def describe_event(event: Event) -> str:
    """What was done, without the page on which it was done."""
    verb, control = (
        _PAST_TENSE_VERBS.get(event.action, capitalise_first(event.action)),
        event.target.name if event.target else None,
    )
    if event.action in ("type", "select") and event.value:
        return f"{verb} “{event.value}”" + (f" in {control}" if control else "")
    thing = None if event.action == "visit" else control or event.text or event.value
    return f"{verb} “{thing}”" if thing else verb
