"""The profile, its evidence, and the user's edits to it."""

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
from asusual.ui.state import FormResponse, UserState, UserStateDep
from asusual.ui.undo import apply_undoable_edit

MAX_EVENTS_SHOWN, MAX_CHANGES_SHOWN = 25, 30

router = APIRouter()


class IdForm(BaseModel):
    id: str


class ToggleForm(IdForm):
    enabled: bool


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
def profile_view(desk: UserStateDep, q: str = "", show: str = "") -> HTMLResponse:
    entries, q, notices = desk.memory.profile(), q.strip(), desk.memory.notices()
    parts = {
        "": [entry for entry in entries if not entry.minor],
        "more": [entry for entry in entries if entry.minor and not entry.habit.opaque],
        "codes": [entry for entry in entries if entry.habit.opaque],
    }
    show = show if show in parts else ""
    by_site = defaultdict(list)
    for entry in parts[show]:
        by_site[entry.habit.site or ""].append(entry)
    try:
        found = desk.memory.profile(about=q) if q else []
    except AsusualError as error:
        found, notices = [], [*notices, str(error)]
    return desk.render(
        "profile",
        groups=by_site.items(),
        found=found,
        parts=parts,
        show=show,
        total=len(entries),
        sites=desk.memory.sites(),
        edited={it.habit.id for it in entries if it.habit.source == "user" and desk.memory.is_learned(it.habit.id)},
        deleted=len(desk.memory.deleted_habits()),
        q=q,
        notices=notices,
    )


@router.get("/view/profile/changes")
def changes_view(desk: UserStateDep, every: bool = False) -> HTMLResponse:
    found = desk.memory.changes()
    shown = found if every else found[:MAX_CHANGES_SHOWN]
    deleted = list(map(to_profile_entry, desk.memory.deleted_habits()))
    return desk.render("changes", changes=shown, has_more=len(shown) < len(found), deleted=deleted)


@router.get("/view/evidence/habit")
def habit_evidence(desk: UserStateDep, id: str) -> HTMLResponse:
    return render_evidence(desk, _get_habit(desk, id).evidence)


@router.get("/view/evidence/constraint")
def constraint_evidence(desk: UserStateDep, run: str, id: str) -> HTMLResponse:
    constraints = desk.runs.get(run).result.constraints
    return render_evidence(desk, [event for each in constraints if each.id == id for event in each.evidence])


@router.post("/do/habits/remember")
def remember(desk: UserStateDep, told: RememberForm) -> FormResponse:
    return apply_undoable_edit(desk, lambda: desk.memory.remember(told.text), go="/profile")


@router.post("/do/habits/add")
def add_habit(desk: UserStateDep, added: NewHabitForm) -> FormResponse:
    # A list has one order and a run one ending, so these two need no name.
    key = added.key.strip() or {"sort": "sort", "terminal_action": "keep"}.get(added.kind, "")
    edit = partial(
        desk.memory.add_habit,
        key,
        parse_form_value(added.value, added.op),
        kind=added.kind or None,
        op=added.op,
        unit=added.unit.strip() or None,
        site=added.site.strip() or None,
        topic=added.topic.strip() or None,
    )
    return apply_undoable_edit(desk, edit, go="/profile")


@router.post("/do/habits/edit")
def edit_habit(desk: UserStateDep, edited: HabitEditForm) -> FormResponse:
    value = parse_form_value(edited.value, edited.op)
    return apply_undoable_edit(desk, lambda: desk.memory.edit_habit(edited.id, op=edited.op, value=value))


@router.post("/do/habits/switch")
def toggle_habit(desk: UserStateDep, switched: ToggleForm) -> FormResponse:
    return apply_undoable_edit(desk, lambda: desk.memory.edit_habit(switched.id, enabled=switched.enabled))


@router.post("/do/habits/delete")
def delete_habit(desk: UserStateDep, named: IdForm) -> FormResponse:
    return apply_undoable_edit(desk, lambda: desk.memory.delete_habit(named.id))


@router.post("/do/habits/reset")
def reset_habit(desk: UserStateDep, named: IdForm) -> FormResponse:
    if not desk.memory.is_learned(_get_habit(desk, named.id).id):
        raise InputError("You added this habit, and your history says nothing about it. To remove it, delete it.")
    return apply_undoable_edit(desk, lambda: desk.memory.reset_habit(named.id))


@router.post("/do/habits/restore")
def restore_habit(desk: UserStateDep, named: IdForm) -> FormResponse:
    return apply_undoable_edit(desk, lambda: desk.memory.restore_habit(named.id))


@router.post("/do/changes/undo")
def undo(desk: UserStateDep, named: IdForm) -> FormResponse:
    return FormResponse(say=desk.memory.undo(named.id).text)


def _get_habit(desk: UserState, habit_id: str) -> Habit:
    for habit in desk.memory.habits():
        if habit.id == habit_id:
            return habit
    raise InputError("That habit is no longer in your profile.")


def render_evidence(desk: UserState, event_ids: list[str]) -> HTMLResponse:
    events = sorted(desk.memory.evidence(event_ids), key=lambda event: event.time, reverse=True)
    return desk.render("evidence", events=events[:MAX_EVENTS_SHOWN], earlier=len(events[MAX_EVENTS_SHOWN:]))
