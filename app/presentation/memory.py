"""What forgetting, importing and editing did, in plain words for the terminal and the page."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from asusual.core.history import ExcludedSite, Forgotten, PastImport, ProfileChange
from asusual.core.text.strings import format_count, join_with_and

if TYPE_CHECKING:
    from asusual.user_memory import Memory

EditResult = TypeVar("EditResult")
NO_CHANGE_MESSAGE = "Nothing changed: it was like that already."


def track_change(memory: "Memory", edit: Callable[[], EditResult]) -> tuple[EditResult, ProfileChange | None]:
    """Makes an edit. Returns its result and the log's account of it, which is None if it changed nothing."""
    before = [change.id for change in memory.changes(1)]
    edited = edit()
    return edited, next((change for change in memory.changes(1) if change.id not in before), None)


def format_entry_count(count: int) -> str:
    """A person knows the events of a history as its entries."""
    return f"{count:,} {'entry' if count == 1 else 'entries'}"


def format_forgotten(forgotten: Forgotten) -> str:
    """Such as "15 entries, 1 saved run and 2 skills". It is empty if nothing is selected."""
    if not forgotten.counted:
        return "everything (the memory is damaged or the disk is full, so nothing was counted)"
    others = {
        "document": forgotten.documents,
        "research profile item": len(forgotten.preview.inferences),
        "saved run": forgotten.runs,
        "skill": forgotten.skills,
        "edited habit": forgotten.edits,
        "screenshot": forgotten.screenshots,
        "undo step": forgotten.preview.changes,
    }
    parts = [format_entry_count(forgotten.events)] * bool(forgotten.events)
    parts += [format_count(count, name) for name, count in others.items() if count]
    return join_with_and(parts)


def format_partial_import(cut_short: PastImport) -> str:
    rest = "That is the whole file." if cut_short.finished else "Importing it again adds the rest."
    return f"What had been read is kept: {format_entry_count(cut_short.events)}. {rest}"


def format_exclusion_scope(excluded: ExcludedSite) -> str:
    """Which addresses an exclusion covers."""
    but = f", except {', '.join(excluded.keep_sites)}" * bool(excluded.keep_sites)
    return ("with its subdomains" if excluded.subdomains else "without its subdomains") + but


def format_import_stage(stage: str) -> str:
    words = {"episodes": "Grouping the visits", "habits": "Finding your habits", "documents": "Reading the documents"}
    return words.get(stage, f"Learning {stage}")
