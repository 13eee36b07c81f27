"""Answers a question about the user's own past by listing the entries of the history that fit it."""

from collections.abc import Sequence

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.history import Entries
from asusual.nodes.common.passages import passage
from asusual.tools.chat.prompting import clip, joined, section, within

MOST_LISTED, MOST_SIMILAR = 25, 5
LONGEST_ENTRY = 160  # characters


def answer_from_history(request: Request, evidence: Evidence) -> str:
    """Never a yes or a no: a history may be incomplete."""
    # A retriever of the user's own may give only single events.
    entries = evidence.entries or Entries(similar=evidence.events)
    listed = [f"- {_entry(event, request)}" for event in entries.found[:MOST_LISTED]]
    similar = [f"- {_entry(event, request)}" for event in entries.similar[:MOST_SIMILAR]]
    return joined(
        section(f"I found {_counted(entries)} in your history{_cut(listed, entries)}", listed)
        or "I found no such entry in your history. I may have missed it, or it may not have been recorded.",
        section("These lack your words, but may be what you mean", similar),
    )


def entries_section(request: Request, entries: Entries | None, room: float) -> str:
    """For a prompt. It says how much is left out, so that a count or a sum is not taken for the whole."""
    if entries is None:
        return ""

    def lines(events: Sequence[Event], room: float) -> list[str]:
        return within((_entry(event, request) for event in events), room)

    found, rest = lines(entries.found, room), [*entries.similar, *entries.others]
    others = lines(rest, room - sum(map(len, found)))
    return joined(
        f"If this asks about the user's past, a search of all the history by its words and time found "
        f"{_counted(entries)}{_cut(found, entries)}{':' if found else '.'}",
        *found,
        section("Some entries without its words", others),
    )


def _counted(entries: Entries) -> str:
    count = len(entries.found)
    return f"{'' if entries.is_whole else 'at least '}{count:,} {'entry' if count == 1 else 'entries'}"


def _cut(listed: Sequence[str], entries: Entries) -> str:
    return f". The latest {len(listed)}" if len(listed) < len(entries.found) else ""


def _entry(event: Event, request: Request) -> str:
    day = event.time.astimezone(request.now.tzinfo)
    what = passage(event)
    if event.title and event.title not in what:
        what = f"{what}, {event.title}"
    notes = [
        event.attributes.get("channel") or event.attributes.get("artist") or event.attributes.get("author"),
        None if event.price is None else f"{event.price:.2f} {event.currency or ''}".strip(),
        None if event.rating is None else f"rated {event.rating:g} of 5",
        "returned" if event.returned else None,
        "by the agent" if event.by_agent else None,
    ]
    said = f"{event.action} “{clip(what or event.url or '', LONGEST_ENTRY)}”"
    noted = "".join(f", {clip(note, LONGEST_ENTRY)}" for note in notes if note and not what.endswith(note))
    return f"{day.day} {day:%B %Y}, {event.site or 'unknown site'}: {said}{noted}"
