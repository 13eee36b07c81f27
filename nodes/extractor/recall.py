"""Answers a question about the user's own past by listing the entries of the history that fit it."""

import re

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.meanings import keep_meaning
from asusual.core.text import mentions
from asusual.core.vocabulary import senses
from asusual.memory.recall.pointer import read_pointer
from asusual.memory.when import read_time
from asusual.nodes.common.passages import passage

MOST_ENTRIES = 8


def answer_from_history(request: Request, evidence: Evidence) -> str:
    """Never a yes or a no: a history may be incomplete, and the evidence is only a part of it."""
    pointer, place = read_pointer(request.text, request.now), keep_meaning(request.text)
    when = read_time(request.text, request.now)
    deed = "keep" if place else next((name for name in senses("recall.deeds") if _names(request.text, name)), None)
    loose = [*evidence.events, *(page.event for page in evidence.pages)]
    events = {event.id: event for event in loose}
    for trail in evidence.trails:
        # A click is often recorded without its page, which is the one last visited.
        title = None
        for event in trail.events:
            title = event.title or title
            events[event.id] = event.model_copy(update={"title": title})
    described = {
        _entry(event, request): event.time
        for event in events.values()
        if when is None or any(start <= event.time < end for start, end in when.readings[0])
        if _is_deed(event, deed, place)
    }
    entries = sorted(
        (entry for entry in described if all(mentions(entry, word) for word in pointer.subject)),
        key=described.__getitem__,
    )
    if not entries:
        return "I found no such entry in your history. I may have missed it, or it may not have been recorded."
    listed = "".join(f"\n- {entry}" for entry in entries[-MOST_ENTRIES:])
    return f"These are the closest entries that I found in your history. There may be others.{listed}"


def _names(question: str, deed: str) -> bool:
    """After "did I" a verb is in its plain form, with which the listed "searching" and "buying" begin."""
    verb = re.search(r"\b(?:did|have|had) (?:i|we) (?:ever |already )?(\w{3,}?)e?\b", question.lower())
    return verb is not None and any(
        form.startswith(verb[1]) for form in senses("recall.deeds")[deed] if " " not in form
    )


def _is_deed(event: Event, deed: str | None, place: str | None) -> bool:
    if deed == "keep":
        kept = None if event.action == "visit" else keep_meaning(passage(event))
        return kept is not None and place in (None, kept)
    if deed == "search":
        return event.action in ("search", "type")
    # With no deed named, the pages tell what was looked at, and the clicks between them would only repeat it.
    return event.action == deed if deed else event.target is None


def _entry(event: Event, request: Request) -> str:
    day = event.time.astimezone(request.now.tzinfo)
    what = ", ".join(dict.fromkeys(filter(None, [passage(event), None if event.action == "visit" else event.title])))
    return f"{day.day} {day:%B %Y}, {event.site or 'unknown site'}: {event.action} “{what or event.url}”"
