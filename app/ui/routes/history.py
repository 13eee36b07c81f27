"""The history: bringing it in and searching it."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from asusual.core.errors import AsusualError, InputError
from asusual.core.events import Event
from asusual.memory.recall.episodes import recall_caveat
from asusual.presentation.memory import format_partial_import
from asusual.ui.background.imports import DateOrder
from asusual.ui.state import FormResponse, UserStateDep

MAX_EPISODES_SHOWN, MAX_SITES_SHOWN = 10, 12
# An episode can be a day of browsing. Its end is what it came to.
MAX_EVENTS_PER_EPISODE = 60
MAX_FILE_MTIME_SECONDS = 2**33  # seconds; what every file system can hold

router = APIRouter()


class DateOrderForm(BaseModel):
    order: DateOrder


@router.get("/view/history")
def history_view(desk: UserStateDep, q: str = "", every: bool = False) -> HTMLResponse:
    sites, found, episodes, error = desk.memory.sites(), [], [], None
    documents = len(desk.memory.documents())
    try:
        episodes = desk.memory.recall(q, MAX_EPISODES_SHOWN) if q.strip() and (sites or documents) else []
    except AsusualError as refusal:
        error = str(refusal)
    for episode in episodes:
        events = desk.memory.evidence(episode.event_ids)[-MAX_EVENTS_PER_EPISODE:]
        shown: dict[str | None, Event] = {}
        for event in episode.matches or events[::-1]:
            shown.setdefault(event.title or event.url, event)
        found.append((episode, events, list(shown.values())))
    return desk.render(
        "history",
        q=q,
        found=found,
        error=error,
        caveat=recall_caveat(episodes),
        sites=sites,
        documents=documents,
        busiest=Counter(sites).most_common(None if every else MAX_SITES_SHOWN),
    )


@router.get("/view/import")
def import_view(desk: UserStateDep) -> HTMLResponse:
    # A job that ends while it is being drawn must still be looked at once more.
    busy = any(job.activity for job in desk.imports.all)
    kept = {each.id: each for each in desk.memory.imports()}
    return desk.render("import", busy=busy, jobs=desk.imports.all, kept=kept, kept_in_words=format_partial_import)


@router.post("/do/imports")
async def upload(
    desk: UserStateDep,
    request: Request,
    name: str,
    saved: Annotated[float | None, Query(le=MAX_FILE_MTIME_SECONDS, ge=0)] = None,
) -> FormResponse:
    try:
        await desk.imports.add_upload(name, saved, request.stream())
    except ClientDisconnect:
        raise InputError(f"{name} did not arrive whole. Drop it again.") from None
    return FormResponse()


@router.post("/do/imports/{import_id}/order")
async def set_date_order(desk: UserStateDep, import_id: str, ordered: DateOrderForm) -> FormResponse:
    desk.imports.set_date_order(import_id, ordered.order)
    return FormResponse()


@router.post("/do/imports/{import_id}/spend")
async def send_import_to_model(desk: UserStateDep, import_id: str) -> FormResponse:
    desk.imports.send_to_model(import_id)
    return FormResponse()


@router.post("/do/imports/{import_id}/stop")
async def stop_import(desk: UserStateDep, import_id: str) -> FormResponse:
    await desk.imports.stop(import_id)
    return FormResponse()


@router.post("/do/imports/{import_id}/dismiss")
async def dismiss_import(desk: UserStateDep, import_id: str) -> FormResponse:
    await desk.imports.dismiss(import_id)
    return FormResponse()
