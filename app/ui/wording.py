"""Times, counts, events and addresses, as the page shows them."""

import re
from datetime import datetime, tzinfo

from asusual.core.events import Event
from asusual.core.phrasing import capital

_WEB_URL = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)
_PAST = {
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


def web_url(text: str | None) -> bool:
    """Only such an address becomes a link."""
    return bool(text and _WEB_URL.fullmatch(text))


def when(moment: datetime, zone: tzinfo) -> str:
    local, today = moment.astimezone(zone), datetime.now(zone).date()
    day = f"{local:%a} {local.day} {local:%b}" + (f" {local.year}" if local.year != today.year else "")
    return f"{ {0: 'Today', 1: 'Yesterday'}.get((today - local.date()).days, day) }, {local:%H:%M}"


def deed(event: Event) -> str:
    """What was done, without the page on which it was done."""
    verb, control = _PAST.get(event.action, capital(event.action)), event.target.name if event.target else None
    if event.action in ("type", "select") and event.value:
        return f"{verb} “{event.value}”" + (f" in {control}" if control else "")
    thing = None if event.action == "visit" else control or event.text or event.value
    return f"{verb} “{thing}”" if thing else verb
