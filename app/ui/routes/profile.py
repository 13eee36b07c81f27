"""Routes that show and edit the user's habits, and that list and undo their changes."""

from collections import defaultdict
from functools import partial
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import AsusualError, InputError
from asusual.core.habits import ConstraintKind, ConstraintOp, Habit
from asusual.profile.editor import to_profile_entry
from asusual.ui.form_values import parse_form_value
from asusual.ui.forms import FormResponse, IdForm, ToggleForm
from asusual.ui.state import UserState, UserStateDep
from asusual.ui.undo import apply_undoable_edit

MAX_CHANGES_SHOWN = 30
# A list has one sort order and a run has one terminal action, so the user need not name these habits.
_DEFAULT_KEY_BY_KIND = {"sort": "sort", "terminal_action": "keep"}

router = APIRouter()


class HabitEditForm(IdForm):
    op: ConstraintOp
    value: str


class RememberForm(BaseModel):
    text: str


class NewHabitForm(BaseModel):
    kind: ConstraintKind | Literal[""] = ""
    key: str = ""
    op: ConstraintOp = "eq"
    value: str
    unit: str = ""
    site: str = ""
    topic: str = ""


@router.get("/view/profile")
def profile_view(user_state: UserStateDep, q: str = "", show: str = "") -> HTMLResponse:
    """Shows the habits that are closest to the query `q`, or else those of the tab named by `show`."""
    memory = user_state.memory
    entries = memory.profile()
    notices = memory.notices()
    tabs = {
        "": [entry for entry in entries if not entry.minor],
        "more": [entry for entry in entries if entry.minor and not entry.habit.opaque],
        "codes": [entry for entry in entries if entry.habit.opaque],
    }
    current_tab = show if show in tabs else ""
    by_site = defaultdict(list)
    for entry in tabs[current_tab]:
        by_site[entry.habit.site or ""].append(entry)

    q = q.strip()
    matches = []
    if q:
        try:
            matches = memory.profile(about=q)
        except AsusualError as error:
            notices = [*notices, str(error)]

    user_habit_ids = [entry.habit.id for entry in entries if entry.habit.source == "user"]
    return user_state.render(
        "profile",
        groups=by_site.items(),
        matches=matches,
        tabs=tabs,
        current_tab=current_tab,
        total=len(entries),
        sites=memory.sites(),
        resettable_ids={habit_id for habit_id in user_habit_ids if memory.is_learned(habit_id)},
        deleted_count=len(memory.deleted_habits()),
        q=q,
        notices=notices,
        documents_view=user_state.load_documents_view(),
    )


@router.get("/view/profile/changes")
def changes_view(user_state: UserStateDep, every: bool = False) -> HTMLResponse:
    changes = user_state.memory.changes()
    shown = changes if every else changes[:MAX_CHANGES_SHOWN]
    deleted = [to_profile_entry(habit) for habit in user_state.memory.deleted_habits()]
    return user_state.render("changes", changes=shown, has_more=len(shown) < len(changes), deleted=deleted)


@router.post("/do/habits/remember")
def remember(user_state: UserStateDep, form: RememberForm) -> FormResponse:
    return apply_undoable_edit(user_state, lambda: user_state.memory.remember(form.text), redirect="/profile")


@router.post("/do/habits/add")
def add_habit(user_state: UserStateDep, form: NewHabitForm) -> FormResponse:
    key = form.key.strip() or _DEFAULT_KEY_BY_KIND.get(form.kind, "")
    edit = partial(
        user_state.memory.add_habit,
        key,
        parse_form_value(form.value, form.op),
        kind=form.kind or None,
        op=form.op,
        unit=form.unit.strip() or None,
        site=form.site.strip() or None,
        topic=form.topic.strip() or None,
    )
    return apply_undoable_edit(user_state, edit, redirect="/profile")


@router.post("/do/habits/edit")
def edit_habit(user_state: UserStateDep, form: HabitEditForm) -> FormResponse:
    value = parse_form_value(form.value, form.op)
    return apply_undoable_edit(user_state, lambda: user_state.memory.edit_habit(form.id, op=form.op, value=value))


@router.post("/do/habits/switch")
def toggle_habit(user_state: UserStateDep, form: ToggleForm) -> FormResponse:
    return apply_undoable_edit(user_state, lambda: user_state.memory.edit_habit(form.id, enabled=form.enabled))


@router.post("/do/habits/delete")
def delete_habit(user_state: UserStateDep, form: IdForm) -> FormResponse:
    return apply_undoable_edit(user_state, lambda: user_state.memory.delete_habit(form.id))


@router.post("/do/habits/reset")
def reset_habit(user_state: UserStateDep, form: IdForm) -> FormResponse:
    if not user_state.memory.is_learned(get_habit(user_state, form.id).id):
        raise InputError("You added this habit, and your history says nothing about it. To remove it, delete it.")
    return apply_undoable_edit(user_state, lambda: user_state.memory.reset_habit(form.id))


@router.post("/do/habits/restore")
def restore_habit(user_state: UserStateDep, form: IdForm) -> FormResponse:
    return apply_undoable_edit(user_state, lambda: user_state.memory.restore_habit(form.id))


@router.post("/do/changes/undo")
def undo_change(user_state: UserStateDep, form: IdForm) -> FormResponse:
    return FormResponse(message=user_state.memory.undo(form.id).text)


def get_habit(user_state: UserState, habit_id: str) -> Habit:
    for habit in user_state.memory.habits():
        if habit.id == habit_id:
            return habit
    raise InputError("That habit is no longer in your profile.")
