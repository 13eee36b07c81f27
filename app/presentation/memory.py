"""Describes in plain words what forgetting, importing and editing did."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from asusual.core.history import ExcludedSite, Forgotten, PastImport, ProfileChange
from asusual.core.text.strings import format_count, join_with_and

if TYPE_CHECKING:
    from asusual.user_memory import Memory

EditResult = TypeVar("EditResult")
NO_CHANGE_MESSAGE = "Nothing changed: it was like that already."


def track_change(memory: "Memory", edit: Callable[[], EditResult]) -> tuple[EditResult, ProfileChange | None]:
    """Calls `edit`, and returns its result with the change that it logged, or with None if it changed nothing."""
    before = [change.id for change in memory.changes(1)]
    edited = edit()
    return edited, next((change for change in memory.changes(1) if change.id not in before), None)


def format_entry_count(count: int) -> str:
    """Returns "1 entry" or "15 entries". Users see the events of a history as "entries"."""
    return format_count(count, "entry", "entries")


def format_forgotten(forgotten: Forgotten) -> str:
    """Returns a summary such as "15 entries, 1 saved run and 2 skills", or "" if nothing was selected."""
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
    parts = [format_entry_count(forgotten.events)] if forgotten.events else []
    parts += [format_count(count, name) for name, count in others.items() if count]
    return join_with_and(parts)


def format_partial_import(interrupted: PastImport) -> str:
    rest = "That is the whole file." if interrupted.finished else "Importing it again adds the rest."
    return f"What had been read is kept: {format_entry_count(interrupted.events)}. {rest}"


def format_exclusion_scope(excluded: ExcludedSite) -> str:
    """Says which hosts an exclusion covers, such as "with its subdomains, except mail.shop.example"."""
    exceptions = f", except {', '.join(excluded.keep_sites)}" if excluded.keep_sites else ""
    return ("with its subdomains" if excluded.subdomains else "without its subdomains") + exceptions


def format_import_stage(stage: str) -> str:
    labels = {"episodes": "Grouping the visits", "habits": "Finding your habits", "documents": "Reading the documents"}
    return labels.get(stage, f"Learning {stage}")
