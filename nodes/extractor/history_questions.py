"""Lists the history entries that match a question about the user's past, as an answer or as part of a prompt."""

from collections.abc import Sequence

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.history import HistoryEntries
from asusual.core.text.strings import truncate_line
from asusual.nodes.common.event_text import summarise_event
from asusual.tools.chat.prompting import format_section, join_lines, take_lines_within

MAX_LISTED_ENTRIES = 25
MAX_SIMILAR_ENTRIES = 5
MAX_ENTRY_CHARS = 160


def answer_from_history(request: Request, evidence: Evidence) -> str:
    """Returns the matching entries as text. It never answers yes or no, because a history may be incomplete."""
    # A custom retriever may supply events but no entries.
    entries = evidence.entries or HistoryEntries(similar=evidence.events)
    listed = [f"- {_format_entry(event, request)}" for event in entries.found[:MAX_LISTED_ENTRIES]]
    similar = [f"- {_format_entry(event, request)}" for event in entries.similar[:MAX_SIMILAR_ENTRIES]]
    return join_lines(
        format_section(f"I found {_format_count(entries)} in your history{_truncation_note(listed, entries)}", listed)
        or "I found no such entry in your history. I may have missed it, or it may not have been recorded.",
        format_section("These lack your words, but may be what you mean", similar),
    )


def format_entries_section(request: Request, entries: HistoryEntries | None, max_chars: float) -> str:
    """Formats the entries for a prompt, within `max_chars` characters.

    The text says how many were left out, so that the model does not mistake a partial count or sum for the total.
    """
    if entries is None:
        return ""

    def lines_within(events: Sequence[Event], max_chars: float) -> list[str]:
        return take_lines_within((_format_entry(event, request) for event in events), max_chars)

    matching, other_events = lines_within(entries.found, max_chars), [*entries.similar, *entries.others]
    others = lines_within(other_events, max_chars - sum(map(len, matching)))
    return join_lines(
        f"If this asks about the user's past, a search of all the history by its words and time found "
        f"{_format_count(entries)}{_truncation_note(matching, entries)}{':' if matching else '.'}",
        *matching,
        format_section("Some entries without its words", others),
    )


def _format_count(entries: HistoryEntries) -> str:
    count = len(entries.found)
    return f"{'' if entries.is_whole else 'at least '}{count:,} {'entry' if count == 1 else 'entries'}"


def _truncation_note(listed: Sequence[str], entries: HistoryEntries) -> str:
    return f". The latest {len(listed)}" if len(listed) < len(entries.found) else ""


def _format_entry(event: Event, request: Request) -> str:
    day = event.time.astimezone(request.now.tzinfo)
    summary = summarise_event(event)
    if event.title and event.title not in summary:
        summary = f"{summary}, {event.title}"
    notes = [
        event.attributes.get("channel") or event.attributes.get("artist") or event.attributes.get("author"),
        None if event.price is None else f"{event.price:.2f} {event.currency or ''}".strip(),
        None if event.rating is None else f"rated {event.rating:g} of 5",
        "returned" if event.returned else None,
        "by the agent" if event.by_agent else None,
    ]
    description = f"{event.action} “{truncate_line(summary or event.url or '', MAX_ENTRY_CHARS)}”"
    details = "".join(
        f", {truncate_line(note, MAX_ENTRY_CHARS)}" for note in notes if note and not summary.endswith(note)
    )
    return f"{day.day} {day:%B %Y}, {event.site or 'unknown site'}: {description}{details}"
