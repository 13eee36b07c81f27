"""Formats times, events and URLs for the templates."""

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
    """Returns whether the text is an http(s) URL. Other schemes, such as `javascript:`, must not become links."""
    return bool(text and _WEB_URL.fullmatch(text))


def format_time(moment: datetime, zone: tzinfo) -> str:
    """Returns text such as "Today, 09:30", "Mon 3 Mar, 09:30" or, in another year, "Mon 3 Mar 2025, 09:30"."""
    local = moment.astimezone(zone)
    today = datetime.now(zone).date()
    days_ago = (today - local.date()).days
    if days_ago == 0:
        day = "Today"
    elif days_ago == 1:
        day = "Yesterday"
    else:
        day = f"{local:%a} {local.day} {local:%b}"
        if local.year != today.year:
            day += f" {local.year}"
    return f"{day}, {local:%H:%M}"


def describe_event(event: Event) -> str:
    """Returns what the user did, such as "Typed “lamp” in Search". The templates add the page."""
    verb = _PAST_TENSE_VERBS.get(event.action, capitalise_first(event.action))
    control = event.target.name if event.target else None
    if event.action in ("type", "select") and event.value:
        return f"{verb} “{event.value}” in {control}" if control else f"{verb} “{event.value}”"
    if event.action == "visit":
        return verb
    target = control or event.text or event.value
    return f"{verb} “{target}”" if target else verb
