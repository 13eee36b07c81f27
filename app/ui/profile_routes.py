"""The profile, its evidence, and the user's edits to it."""

from collections import defaultdict
from functools import partial
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import AsusualError, InputError
from asusual.core.habits import Habit, Kind, Op
from asusual.profile import entry_of
from asusual.ui.desk import AtDesk, Desk, Done
from asusual.ui.undoing import undoable
from asusual.ui.values import read_value

EVENTS_SHOWN, CHANGES_SHOWN = 25, 30

router = APIRouter()


class Named(BaseModel):
    id: str


class Switched(Named):
    enabled: bool


class Edited(Named):
    op: Op
    value: str


class Told(BaseModel):
    text: str


class Added(BaseModel):
    kind: Kind | Literal[""] = ""
    key: str = ""
    op: Op = "eq"
    value: str
    unit: str = ""
    site: str = ""
    topic: str = ""


@router.get("/view/profile")
def profile(desk: AtDesk, q: str = "", show: str = "") -> HTMLResponse:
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
def changes(desk: AtDesk, every: bool = False) -> HTMLResponse:
    found = desk.memory.changes()
    shown = found if every else found[:CHANGES_SHOWN]
    deleted = list(map(entry_of, desk.memory.deleted_habits()))
    return desk.render("changes", changes=shown, has_more=len(shown) < len(found), deleted=deleted)


@router.get("/view/evidence/habit")
def habit_evidence(desk: AtDesk, id: str) -> HTMLResponse:
    return render_events(desk, _habit(desk, id).evidence)


@router.get("/view/evidence/constraint")
def constraint_evidence(desk: AtDesk, run: str, id: str) -> HTMLResponse:
    constraints = desk.runs.get(run).result.constraints
    return render_events(desk, [event for each in constraints if each.id == id for event in each.evidence])


@router.post("/do/habits/remember")
def remember(desk: AtDesk, told: Told) -> Done:
    return undoable(desk, lambda: desk.memory.remember(told.text), go="/profile")


@router.post("/do/habits/add")
def add(desk: AtDesk, added: Added) -> Done:
    # A list has one order and a run one ending, so these two need no name.
    key = added.key.strip() or {"sort": "sort", "terminal_action": "keep"}.get(added.kind, "")
    edit = partial(
        desk.memory.add_habit,
        key,
        read_value(added.value, added.op),
        kind=added.kind or None,
        op=added.op,
        unit=added.unit.strip() or None,
        site=added.site.strip() or None,
        topic=added.topic.strip() or None,
    )
    return undoable(desk, edit, go="/profile")


@router.post("/do/habits/edit")
def edit(desk: AtDesk, edited: Edited) -> Done:
    value = read_value(edited.value, edited.op)
    return undoable(desk, lambda: desk.memory.edit_habit(edited.id, op=edited.op, value=value))


@router.post("/do/habits/switch")
def switch(desk: AtDesk, switched: Switched) -> Done:
    return undoable(desk, lambda: desk.memory.edit_habit(switched.id, enabled=switched.enabled))


@router.post("/do/habits/delete")
def delete(desk: AtDesk, named: Named) -> Done:
    return undoable(desk, lambda: desk.memory.delete_habit(named.id))


@router.post("/do/habits/reset")
def reset(desk: AtDesk, named: Named) -> Done:
    if not desk.memory.is_learned(_habit(desk, named.id).id):
        raise InputError("You added this habit, and your history says nothing about it. To remove it, delete it.")
    return undoable(desk, lambda: desk.memory.reset_habit(named.id))


@router.post("/do/habits/restore")
def restore(desk: AtDesk, named: Named) -> Done:
    return undoable(desk, lambda: desk.memory.restore_habit(named.id))


@router.post("/do/changes/undo")
def undo(desk: AtDesk, named: Named) -> Done:
    return Done(say=desk.memory.undo(named.id).text)


def _habit(desk: Desk, habit_id: str) -> Habit:
    for habit in desk.memory.habits():
        if habit.id == habit_id:
            return habit
    raise InputError("That habit is no longer in your profile.")


def render_events(desk: Desk, event_ids: list[str]) -> HTMLResponse:
    events = sorted(desk.memory.evidence(event_ids), key=lambda event: event.time, reverse=True)
    return desk.render("evidence", events=events[:EVENTS_SHOWN], earlier=len(events[EVENTS_SHOWN:]))
