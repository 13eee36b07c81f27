"""Asking for a run, watching it, replying to it, and judging it."""

import asyncio
from base64 import b64decode
from contextlib import suppress
from itertools import groupby
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.core.feedback import FEEDBACK_LABELS, FeedbackVerdict
from asusual.core.page import Screenshot
from asusual.core.utils.interleaving import interleave
from asusual.memory.runs.approval_screenshots import ApprovalScreenshots
from asusual.presentation.skills import describe_run_skills
from asusual.ui.answer import build_answer_lines
from asusual.ui.reply_form import FormFields, parse_reply_form, pause_id
from asusual.ui.routes import remedies
from asusual.ui.state import AppState, AppStateDep, FormResponse, UserStateDep
from asusual.ui.undo import response_with_undo

MAX_HOME_RUNS, MAX_HOME_HABITS, RUNS_PER_PAGE = 5, 4, 30

router = APIRouter()
router.include_router(remedies.router)


class NewRunForm(BaseModel):
    request: str
    start_url: str = ""
    review: bool = False
    profile: bool = False
    after: str = ""


class FeedbackForm(BaseModel):
    verdict: FeedbackVerdict
    constraint: str = ""
    value: str = ""
    note: str = ""


@router.get("/view/")
def home_view(desk: UserStateDep) -> HTMLResponse:
    useful = (entry for entry in desk.memory.profile() if entry.habit.enabled and not entry.minor)
    by_site = [list(entries) for _, entries in groupby(useful, key=lambda entry: entry.habit.site)]
    # Each site's first habit comes before any site's second.
    habits = interleave(by_site)
    runs = desk.runs.latest(MAX_HOME_RUNS)
    return desk.render("home", sites=desk.memory.sites(), habits=habits[:MAX_HOME_HABITS], runs=runs)


@router.get("/view/runs")
def runs_view(desk: UserStateDep, limit: Annotated[int, Query(ge=1, le=100_000)] = RUNS_PER_PAGE) -> HTMLResponse:
    runs = desk.runs.latest(limit + 1)
    return desk.render("runs", runs=runs[:limit], more=limit + RUNS_PER_PAGE if runs[limit:] else None)


@router.get("/view/runs/{run_id}")
def run_view(desk: UserStateDep, desks: AppStateDep, run_id: str, step: int | None = None) -> HTMLResponse:
    run, earlier = desk.runs.get(run_id), None
    if run.result.thread_id:
        with suppress(InputError):  # a thread that a host app named, or a run that has been forgotten
            earlier = desk.agent.result(run.result.thread_id, desk.user)
    given = [] if run.is_running else [each for each in desk.memory.feedback() if each.run_id == run_id]
    return desk.render(
        "run",
        run=run,
        result=run.result,
        earlier=earlier,
        shown=step if step in run.screenshots else max(run.screenshots, default=None),
        lines=build_answer_lines(run.result),
        pause=pause_id(run.result),
        approval_screenshot=_load_approval_screenshot(desks, desk.user, run_id) if run.result.questions else None,
        feedback=given,
        skills=[] if run.is_running else describe_run_skills(run.result, desk.memory.skills()),
        meanings=FEEDBACK_LABELS,
        **remedies.build_remedy_context(run.result, desk.agent.settings),
    )


@router.get("/pictures/{run_id}/{step}")
def step_screenshot(desk: UserStateDep, run_id: str, step: int) -> Response:
    jpeg = desk.runs.get(run_id).screenshots.get(step)
    return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=404)


@router.get("/pictures/{run_id}")
def approval_screenshot(desk: UserStateDep, desks: AppStateDep, run_id: str, pause: str) -> Response:
    """`pause` keeps a stale tab from showing a later approval's page under an earlier question."""
    screenshot = _load_approval_screenshot(desks, desk.user, run_id)
    if screenshot is None or pause != pause_id(desk.runs.get(run_id).result):
        return Response(status_code=404)
    return Response(b64decode(screenshot.jpeg), media_type="image/jpeg")


def _load_approval_screenshot(desks: AppState, user: str, run_id: str) -> Screenshot | None:
    return ApprovalScreenshots(desks.runtime.stores.user(user).records).get(run_id)


@router.post("/do/runs")
async def start_run(desk: UserStateDep, asked: NewRunForm) -> FormResponse:
    run_id = await desk.runs.start(
        asked.request,
        start_url=asked.start_url or None,
        review=asked.review,
        profile=asked.profile,
        after=asked.after or None,
    )
    return FormResponse(go=f"/runs/{run_id}")


@router.post("/do/runs/{run_id}/reply")
async def reply_to_run(desk: UserStateDep, run_id: str, form: FormFields) -> FormResponse:
    paused = await asyncio.to_thread(desk.runs.get, run_id)
    await desk.runs.resume(paused, parse_reply_form(paused.result, form))
    return FormResponse()


@router.post("/do/runs/{run_id}/cancel")
async def cancel_run(desk: UserStateDep, run_id: str) -> FormResponse:
    await desk.agent.acancel(run_id, desk.user)
    return FormResponse()


@router.post("/do/runs/{run_id}/feedback")
def submit_feedback(desk: UserStateDep, run_id: str, judged: FeedbackForm) -> FormResponse:
    given = desk.agent.feedback(
        run_id,
        judged.verdict,
        desk.user,
        constraint_id=judged.constraint or None,
        value=judged.value.strip() or None,
        note=judged.note.strip(),
    )
    return response_with_undo(given.effect, given.change_id)
