"""Answers a question about the user's own past by listing the entries of the history that fit it."""

from collections.abc import Sequence

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.history import HistoryEntries
from asusual.core.text.strings import truncate_line
from asusual.nodes.common.event_text import summarise_event
from asusual.tools.chat.prompting import format_section, join_lines, take_lines_within

MAX_LISTED_ENTRIES, MAX_SIMILAR_ENTRIES = 25, 5
MAX_ENTRY_CHARS = 160  # characters


def answer_from_history(request: Request, evidence: Evidence) -> str:
    """Never a yes or a no: a history may be incomplete."""
    # A retriever of the user's own may give only single events.
    entries = evidence.entries or HistoryEntries(similar=evidence.events)
    listed = [f"- {_format_entry(event, request)}" for event in entries.found[:MAX_LISTED_ENTRIES]]
    similar = [f"- {_format_entry(event, request)}" for event in entries.similar[:MAX_SIMILAR_ENTRIES]]
    return join_lines(
        format_section(f"I found {_format_count(entries)} in your history{_truncation_note(listed, entries)}", listed)
        or "I found no such entry in your history. I may have missed it, or it may not have been recorded.",
        format_section("These lack your words, but may be what you mean", similar),
    )


def format_entries_section(request: Request, entries: HistoryEntries | None, room: float) -> str:
    """For a prompt. It says how much is left out, so that a count or a sum is not taken for the whole."""
    if entries is None:
        return ""

    def lines(events: Sequence[Event], room: float) -> list[str]:
        return take_lines_within((_format_entry(event, request) for event in events), room)

    found, rest = lines(entries.found, room), [*entries.similar, *entries.others]
    others = lines(rest, room - sum(map(len, found)))
    return join_lines(
        f"If this asks about the user's past, a search of all the history by its words and time found "
        f"{_format_count(entries)}{_truncation_note(found, entries)}{':' if found else '.'}",
        *found,
        format_section("Some entries without its words", others),
    )


def _format_count(entries: HistoryEntries) -> str:
    count = len(entries.found)
    return f"{'' if entries.is_whole else 'at least '}{count:,} {'entry' if count == 1 else 'entries'}"


def _truncation_note(listed: Sequence[str], entries: HistoryEntries) -> str:
    return f". The latest {len(listed)}" if len(listed) < len(entries.found) else ""


def _format_entry(event: Event, request: Request) -> str:
    day = event.time.astimezone(request.now.tzinfo)
    what = summarise_event(event)
    if event.title and event.title not in what:
        what = f"{what}, {event.title}"
    notes = [
        event.attributes.get("channel") or event.attributes.get("artist") or event.attributes.get("author"),
        None if event.price is None else f"{event.price:.2f} {event.currency or ''}".strip(),
        None if event.rating is None else f"rated {event.rating:g} of 5",
        "returned" if event.returned else None,
        "by the agent" if event.by_agent else None,
    ]
    said = f"{event.action} “{truncate_line(what or event.url or '', MAX_ENTRY_CHARS)}”"
    noted = "".join(f", {truncate_line(note, MAX_ENTRY_CHARS)}" for note in notes if note and not what.endswith(note))
    return f"{day.day} {day:%B %Y}, {event.site or 'unknown site'}: {said}{noted}"
