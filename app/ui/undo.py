"""Builds the response to a form that edits habits or skills: a description of the change, and an Undo button."""

from collections.abc import Callable

from asusual.presentation.memory import NO_CHANGE_MESSAGE, track_change
from asusual.ui.forms import FormResponse
from asusual.ui.state import UserState


def apply_undoable_edit(user_state: UserState, edit: Callable[[], object], redirect: str | None = None) -> FormResponse:
    """Calls `edit` and reports the change that it made, if any."""
    _, change = track_change(user_state.memory, edit)
    if change is None:
        return FormResponse(redirect=redirect, message=NO_CHANGE_MESSAGE)
    return response_with_undo(change.text, change.id, redirect)


def response_with_undo(message: str, change_id: str | None, redirect: str | None = None) -> FormResponse:
    undo = ("/do/changes/undo", {"id": change_id}) if change_id else None
    return FormResponse(redirect=redirect, message=message, undo=undo)
