"""The home view, and the routes that start, show, answer, cancel and rate runs."""

import asyncio
from base64 import b64decode
from contextlib import suppress
from itertools import groupby
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.core.feedback import FeedbackVerdict
from asusual.core.page import Screenshot
from asusual.core.utils.interleaving import interleave
from asusual.memory.runs.approval_screenshots import ApprovalScreenshots
from asusual.presentation.skills import describe_run_skills
from asusual.ui.answer import build_answer_lines
from asusual.ui.forms import FormResponse
from asusual.ui.reply_form import FormFields, parse_reply_form, pause_id
from asusual.ui.routes.remedies import build_remedy_context
from asusual.ui.state import AppState, AppStateDep, UserStateDep
from asusual.ui.undo import response_with_undo

MAX_HOME_RUNS = 5
MAX_HOME_HABITS = 4
RUNS_PER_PAGE = 30

router = APIRouter()


class NewRunForm(BaseModel):
    request: str
    start_url: str = ""
    review: bool = False
    profile: bool = False
    """Whether to use the browser profile that has the user's logins."""
    after: str = ""
    """The id of the run that this one follows up."""


class FeedbackForm(BaseModel):
    verdict: FeedbackVerdict
    constraint: str = ""
    value: str = ""
    note: str = ""


@router.get("/view/")
def home_view(user_state: UserStateDep) -> HTMLResponse:
    main_entries = (entry for entry in user_state.memory.profile() if entry.habit.enabled and not entry.minor)
    by_site = [list(entries) for _, entries in groupby(main_entries, key=lambda entry: entry.habit.site)]
    # Each site's first habit comes before any site's second.
    habits = interleave(by_site)
    runs = user_state.runs.latest(MAX_HOME_RUNS)
    return user_state.render("home", sites=user_state.memory.sites(), habits=habits[:MAX_HOME_HABITS], runs=runs)


@router.get("/view/runs")
def runs_view(user_state: UserStateDep, limit: Annotated[int, Query(ge=1, le=100_000)] = RUNS_PER_PAGE) -> HTMLResponse:
    runs = user_state.runs.latest(limit + 1)
    next_limit = limit + RUNS_PER_PAGE if len(runs) > limit else None
    return user_state.render("runs", runs=runs[:limit], next_limit=next_limit)


@router.get("/view/runs/{run_id}")
def run_view(user_state: UserStateDep, app_state: AppStateDep, run_id: str, step: int | None = None) -> HTMLResponse:
    """Shows a run, with the screenshot of `step` or else the latest one."""
    run = user_state.runs.get(run_id)
    previous_run = None
    if run.result.thread_id:
        with suppress(InputError):  # The thread may be named by a host app, or its run may have been forgotten.
            previous_run = user_state.agent.result(run.result.thread_id, user_state.user)
    feedback = []
    if not run.is_running:
        feedback = [entry for entry in user_state.memory.feedback() if entry.run_id == run_id]
    return user_state.render(
        "run",
        run=run,
        result=run.result,
        previous_run=previous_run,
        shown_step=step if step in run.screenshots else max(run.screenshots, default=None),
        answer_lines=build_answer_lines(run.result),
        pause=pause_id(run.result),
        approval_screenshot=_load_approval_screenshot(app_state, user_state.user, run_id)
        if run.result.questions
        else None,
        feedback=feedback,
        skills=[] if run.is_running else describe_run_skills(run.result, user_state.memory.skills()),
        **build_remedy_context(run.result, user_state.agent.settings),
    )


@router.get("/pictures/{run_id}/{step}")
def step_screenshot(user_state: UserStateDep, run_id: str, step: int) -> Response:
    jpeg = user_state.runs.get(run_id).screenshots.get(step)
    return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=404)


@router.get("/pictures/{run_id}")
def approval_screenshot(user_state: UserStateDep, app_state: AppStateDep, run_id: str, pause: str) -> Response:
    """Returns the screenshot for a pending approval. `pause` stops a stale tab from showing a later one's."""
    screenshot = _load_approval_screenshot(app_state, user_state.user, run_id)
    if screenshot is None or pause != pause_id(user_state.runs.get(run_id).result):
        return Response(status_code=404)
    return Response(b64decode(screenshot.jpeg), media_type="image/jpeg")


def _load_approval_screenshot(app_state: AppState, user: str, run_id: str) -> Screenshot | None:
    return ApprovalScreenshots(app_state.runtime.stores.user(user).records).get(run_id)


@router.post("/do/runs")
async def start_run(user_state: UserStateDep, form: NewRunForm) -> FormResponse:
    run_id = await user_state.runs.start(
        form.request,
        start_url=form.start_url or None,
        review=form.review,
        profile=form.profile,
        after=form.after or None,
    )
    return FormResponse(redirect=f"/runs/{run_id}")


@router.post("/do/runs/{run_id}/reply")
async def reply_to_run(user_state: UserStateDep, run_id: str, form: FormFields) -> FormResponse:
    paused = await asyncio.to_thread(user_state.runs.get, run_id)
    await user_state.runs.resume(paused, parse_reply_form(paused.result, form))
    return FormResponse()


@router.post("/do/runs/{run_id}/cancel")
async def cancel_run(user_state: UserStateDep, run_id: str) -> FormResponse:
    await user_state.agent.acancel(run_id, user_state.user)
    return FormResponse()


@router.post("/do/runs/{run_id}/feedback")
def submit_feedback(user_state: UserStateDep, run_id: str, form: FeedbackForm) -> FormResponse:
    feedback = user_state.agent.feedback(
        run_id,
        form.verdict,
        user_state.user,
        constraint_id=form.constraint or None,
        value=form.value.strip() or None,
        note=form.note.strip(),
    )
    return response_with_undo(feedback.effect, feedback.change_id)
