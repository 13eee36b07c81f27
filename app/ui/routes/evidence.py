"""Routes that list the events behind a habit, a constraint or a skill. They fill an "Evidence" section on demand."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from asusual.ui.routes.profile import get_habit
from asusual.ui.routes.skills import get_skill
from asusual.ui.state import UserState, UserStateDep

MAX_EVENTS_SHOWN = 25

IdQuery = Annotated[str, Query(alias="id")]

router = APIRouter()


@router.get("/view/evidence/habit")
def habit_evidence(user_state: UserStateDep, habit_id: IdQuery) -> HTMLResponse:
    return _render_evidence(user_state, get_habit(user_state, habit_id).evidence)


@router.get("/view/evidence/constraint")
def constraint_evidence(user_state: UserStateDep, run: str, constraint_id: IdQuery) -> HTMLResponse:
    event_ids = []
    for constraint in user_state.runs.get(run).result.constraints:
        if constraint.id == constraint_id:
            event_ids += constraint.evidence
    return _render_evidence(user_state, event_ids)


@router.get("/view/evidence/skill")
def skill_evidence(user_state: UserStateDep, skill_id: IdQuery) -> HTMLResponse:
    return _render_evidence(user_state, get_skill(user_state, skill_id).evidence)


def _render_evidence(user_state: UserState, event_ids: list[str]) -> HTMLResponse:
    events = sorted(user_state.memory.evidence(event_ids), key=lambda event: event.time, reverse=True)
    latest = events[:MAX_EVENTS_SHOWN]
    return user_state.render("evidence", events=latest, omitted_count=len(events) - len(latest))
