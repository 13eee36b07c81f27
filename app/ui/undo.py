"""The reply to a form that edits habits or skills: what it changed, and how to take that back."""

from collections.abc import Callable

from asusual.presentation.memory import NO_CHANGE_MESSAGE, track_change
from asusual.ui.state import FormResponse, UserState


def apply_undoable_edit(desk: UserState, edit: Callable[[], object], go: str | None = None) -> FormResponse:
    _, change = track_change(desk.memory, edit)
    return response_with_undo(change.text, change.id, go) if change else FormResponse(go=go, say=NO_CHANGE_MESSAGE)


def response_with_undo(text: str, change_id: str | None, go: str | None = None) -> FormResponse:
    return FormResponse(go=go, say=text, undo=("/do/changes/undo", {"id": change_id}) if change_id else None)
