"""The profile, its evidence, and the user's edits to it."""

from collections import defaultdict

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.core.habits import Habit, Kind, Op
from asusual.graphs.remembering import in_words
from asusual.ui.desk import AtDesk, Desk, Done
from asusual.ui.values import read_value

EVENTS_SHOWN = 25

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
    kind: Kind
    key: str = ""
    op: Op = "eq"
    value: str
    unit: str = ""
    site: str = ""
    topic: str = ""


@router.get("/view/profile")
def profile(desk: AtDesk, q: str = "") -> HTMLResponse:
    entries, sites = desk.memory.profile(), desk.memory.sites()
    by_site = defaultdict(list)
    for entry in entries:
        if all(word in f"{entry.text} {entry.habit.key}".casefold() for word in q.casefold().split()):
            by_site[entry.habit.site or ""].append(entry)
    groups = sorted(by_site.items(), key=lambda group: (bool(group[0]), -sites.get(group[0], 0), group[0]))
    return desk.render("profile", groups=groups, total=len(entries), sites=sites, q=q, notices=desk.memory.notices())


@router.get("/view/evidence/habit")
def habit_evidence(desk: AtDesk, id: str) -> HTMLResponse:
    return render_events(desk, _habit(desk, id).evidence)


@router.get("/view/evidence/constraint")
def constraint_evidence(desk: AtDesk, run: str, id: str) -> HTMLResponse:
    constraints = desk.runs.get(run).result.constraints
    return render_events(desk, [event for each in constraints if each.id == id for event in each.evidence])


@router.post("/do/habits/remember")
def remember(desk: AtDesk, told: Told) -> Done:
    return Done(go="/profile", say=f"Remembered. {in_words(desk.memory.remember(told.text))}")


@router.post("/do/habits/add")
def add(desk: AtDesk, added: Added) -> Done:
    # A list has one order and a run one ending, so these two need no name.
    key = added.key.strip() or {"sort": "sort", "terminal_action": "keep"}.get(added.kind, "")
    desk.memory.add_habit(
        key,
        read_value(added.value, added.op),
        kind=added.kind,
        op=added.op,
        unit=added.unit.strip() or None,
        site=added.site.strip() or None,
        topic=added.topic.strip() or None,
    )
    return Done(go="/profile", say="Added. It counts from the next run on.")


@router.post("/do/habits/edit")
def edit(desk: AtDesk, edited: Edited) -> Done:
    desk.memory.edit_habit(edited.id, op=edited.op, value=read_value(edited.value, edited.op))
    return Done(say="Saved. Your word beats what the history says.")


@router.post("/do/habits/switch")
def switch(desk: AtDesk, switched: Switched) -> Done:
    desk.memory.edit_habit(switched.id, enabled=switched.enabled)
    return Done(say="Switched on." if switched.enabled else "Switched off. Runs will leave it out.")


@router.post("/do/habits/delete")
def delete(desk: AtDesk, named: Named) -> Done:
    learned = _habit(desk, named.id).source == "history"
    desk.memory.delete_habit(named.id)
    if learned:
        return Done(say="Deleted. An import will not bring it back.", undo=("/do/habits/reset", {"id": named.id}))
    return Done(say="Deleted.")


@router.post("/do/habits/reset")
def reset(desk: AtDesk, named: Named) -> Done:
    desk.memory.reset_habit(named.id)
    return Done(say="Back to what your history says.")


def _habit(desk: Desk, habit_id: str) -> Habit:
    for habit in desk.memory.habits():
        if habit.id == habit_id:
            return habit
    raise InputError("That habit is no longer in your profile.")


def render_events(desk: Desk, event_ids: list[str]) -> HTMLResponse:
    events = sorted(desk.memory.evidence(event_ids), key=lambda event: event.time, reverse=True)
    return desk.render("evidence", events=events[:EVENTS_SHOWN], earlier=len(events[EVENTS_SHOWN:]))
