"""The reply to a form that edits habits or skills: what it changed, and how to take that back."""

from collections.abc import Callable

from asusual.memory_wording import NO_CHANGE, change_made
from asusual.ui.desk import Desk, Done


def undoable(desk: Desk, edit: Callable[[], object], go: str | None = None) -> Done:
    _, change = change_made(desk.memory, edit)
    return offering_undo(change.text, change.id, go) if change else Done(go=go, say=NO_CHANGE)


def offering_undo(text: str, change_id: str | None, go: str | None = None) -> Done:
    return Done(go=go, say=text, undo=("/do/changes/undo", {"id": change_id}) if change_id else None)
