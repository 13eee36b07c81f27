"""Asking for a run, watching it, replying to it, and judging it."""

import asyncio
from base64 import b64decode
from contextlib import suppress
from itertools import groupby, zip_longest
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.core.feedback import MEANINGS, Rating
from asusual.core.screenshot import Screenshot
from asusual.memory.approval_screenshots import ApprovalScreenshots
from asusual.skill_wording import skills_in
from asusual.ui import remedy_routes
from asusual.ui.answer import lines_of
from asusual.ui.desk import AtDesk, AtDesks, Desks, Done
from asusual.ui.replies import Form, pause_id, read_reply
from asusual.ui.undoing import offering_undo

RUNS_AT_HOME, HABITS_AT_HOME, RUNS_A_PAGE = 5, 4, 30

router = APIRouter()
router.include_router(remedy_routes.router)


class Asked(BaseModel):
    request: str
    start_url: str = ""
    review: bool = False
    profile: bool = False
    after: str = ""


class Judged(BaseModel):
    verdict: Rating
    constraint: str = ""
    value: str = ""
    note: str = ""


@router.get("/view/")
def home(desk: AtDesk) -> HTMLResponse:
    useful = (entry for entry in desk.memory.profile() if entry.habit.enabled and not entry.minor)
    by_site = [list(entries) for _, entries in groupby(useful, key=lambda entry: entry.habit.site)]
    # Each site's first habit comes before any site's second.
    habits = [entry for row in zip_longest(*by_site) for entry in row if entry]
    runs = desk.runs.latest(RUNS_AT_HOME)
    return desk.render("home", sites=desk.memory.sites(), habits=habits[:HABITS_AT_HOME], runs=runs)


@router.get("/view/runs")
def past_runs(desk: AtDesk, limit: Annotated[int, Query(ge=1, le=100_000)] = RUNS_A_PAGE) -> HTMLResponse:
    runs = desk.runs.latest(limit + 1)
    return desk.render("runs", runs=runs[:limit], more=limit + RUNS_A_PAGE if runs[limit:] else None)


@router.get("/view/runs/{run_id}")
def one_run(desk: AtDesk, desks: AtDesks, run_id: str, step: int | None = None) -> HTMLResponse:
    run, earlier = desk.runs.get(run_id), None
    if run.result.thread_id:
        with suppress(InputError):  # a thread that a host app named, or a run that has been forgotten
            earlier = desk.agent.result(run.result.thread_id, desk.user)
    given = [] if run.working else [each for each in desk.memory.feedback() if each.run_id == run_id]
    return desk.render(
        "run",
        run=run,
        result=run.result,
        earlier=earlier,
        shown=step if step in run.pictures else max(run.pictures, default=None),
        lines=lines_of(run.result),
        pause=pause_id(run.result),
        approval_screenshot=_approval_screenshot(desks, desk.user, run_id) if run.result.questions else None,
        feedback=given,
        skills=[] if run.working else skills_in(run.result, desk.memory.skills()),
        meanings=MEANINGS,
        **remedy_routes.remedies_shown(run.result, desk.agent.settings),
    )


@router.get("/pictures/{run_id}/{step}")
def picture(desk: AtDesk, run_id: str, step: int) -> Response:
    jpeg = desk.runs.get(run_id).pictures.get(step)
    return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=404)


@router.get("/pictures/{run_id}")
def approval_picture(desk: AtDesk, desks: AtDesks, run_id: str, pause: str) -> Response:
    """`pause` keeps a stale tab from showing a later approval's page under an earlier question."""
    screenshot = _approval_screenshot(desks, desk.user, run_id)
    if screenshot is None or pause != pause_id(desk.runs.get(run_id).result):
        return Response(status_code=404)
    return Response(b64decode(screenshot.jpeg), media_type="image/jpeg")


def _approval_screenshot(desks: Desks, user: str, run_id: str) -> Screenshot | None:
    return ApprovalScreenshots(desks.runtime.stores.user(user).records).get(run_id)


@router.post("/do/runs")
async def start(desk: AtDesk, asked: Asked) -> Done:
    run_id = await desk.runs.start(
        asked.request,
        start_url=asked.start_url or None,
        review=asked.review,
        profile=asked.profile,
        after=asked.after or None,
    )
    return Done(go=f"/runs/{run_id}")


@router.post("/do/runs/{run_id}/reply")
async def reply(desk: AtDesk, run_id: str, form: Form) -> Done:
    paused = await asyncio.to_thread(desk.runs.get, run_id)
    await desk.runs.resume(paused, read_reply(paused.result, form))
    return Done()


@router.post("/do/runs/{run_id}/cancel")
async def cancel(desk: AtDesk, run_id: str) -> Done:
    await desk.agent.acancel(run_id, desk.user)
    return Done()


@router.post("/do/runs/{run_id}/feedback")
def judge(desk: AtDesk, run_id: str, judged: Judged) -> Done:
    given = desk.agent.feedback(
        run_id,
        judged.verdict,
        desk.user,
        constraint_id=judged.constraint or None,
        value=judged.value.strip() or None,
        note=judged.note.strip(),
    )
    return offering_undo(given.effect, given.change_id)
