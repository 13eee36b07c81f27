"""Answers a question about the user's own past by listing the entries of the history that fit it."""

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.meanings import keep_meaning
from asusual.core.text import mentions
from asusual.memory.recall.pointer import read_pointer
from asusual.memory.when import read_time
from asusual.nodes.common.passages import passage

MOST_ENTRIES = 8


def answer_from_history(request: Request, evidence: Evidence) -> str:
    """Never a yes or a no: a history may be incomplete, and the evidence is only a part of it."""
    subject, when = read_pointer(request.text, request.now).subject, read_time(request.text, request.now)
    place = keep_meaning(request.text)
    events = [*(event for trail in evidence.trails for event in trail.events), *evidence.events]
    events += [page.event for page in evidence.pages]
    titles = {event.url: event.title for event in events if event.url and event.title}
    described = {
        _entry(event, titles.get(event.url or ""), request): event.time
        for event in events
        if when is None or any(start <= event.time < end for start, end in when.readings[0])
        if place is None or (event.action != "visit" and keep_meaning(passage(event)) == place)
    }
    entries = sorted(
        (entry for entry in described if all(mentions(entry, word) for word in subject)), key=described.__getitem__
    )
    if not entries:
        return "I found no such entry in your history. I may have missed it, or it may not have been recorded."
    listed = "".join(f"\n- {entry}" for entry in entries[-MOST_ENTRIES:])
    return f"These are the closest entries that I found in your history. There may be others.{listed}"


def _entry(event: Event, title: str | None, request: Request) -> str:
    day = event.time.astimezone(request.now.tzinfo)
    what = ", ".join(dict.fromkeys(filter(None, [passage(event), None if event.action == "visit" else title])))
    return f"{day.day} {day:%B %Y}, {event.site or 'unknown site'}: {event.action} “{what or event.url}”"
