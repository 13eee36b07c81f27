"""The history: bringing it in and searching it."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from asusual.core.errors import AsusualError, InputError
from asusual.core.events import Event
from asusual.memory.recall.episodes import caveat
from asusual.memory_wording import kept_in_words
from asusual.ui.desk import AtDesk, Done
from asusual.ui.imports import DateOrder

EPISODES_SHOWN, SITES_SHOWN = 10, 12
# An episode can be a day of browsing. Its end is what it came to.
EVENTS_OF_AN_EPISODE = 60
LATEST_FILE_TIME = 2**33  # seconds; what every file system can hold

router = APIRouter()


class Ordered(BaseModel):
    order: DateOrder


@router.get("/view/history")
def history(desk: AtDesk, q: str = "", every: bool = False) -> HTMLResponse:
    sites, found, episodes, error = desk.memory.sites(), [], [], None
    documents = len(desk.memory.documents())
    try:
        episodes = desk.memory.recall(q, EPISODES_SHOWN) if q.strip() and (sites or documents) else []
    except AsusualError as refusal:
        error = str(refusal)
    for episode in episodes:
        events = desk.memory.evidence(episode.event_ids)[-EVENTS_OF_AN_EPISODE:]
        shown: dict[str | None, Event] = {}
        for event in episode.matches or events[::-1]:
            shown.setdefault(event.title or event.url, event)
        found.append((episode, events, list(shown.values())))
    return desk.render(
        "history",
        q=q,
        found=found,
        error=error,
        caveat=caveat(episodes),
        sites=sites,
        documents=documents,
        busiest=Counter(sites).most_common(None if every else SITES_SHOWN),
    )


@router.get("/view/import")
def imports(desk: AtDesk) -> HTMLResponse:
    # A job that ends while it is being drawn must still be looked at once more.
    busy = any(job.doing for job in desk.imports.all)
    kept = {each.id: each for each in desk.memory.imports()}
    return desk.render("import", busy=busy, jobs=desk.imports.all, kept=kept, kept_in_words=kept_in_words)


@router.post("/do/imports")
async def upload(
    desk: AtDesk, request: Request, name: str, saved: Annotated[float | None, Query(le=LATEST_FILE_TIME, ge=0)] = None
) -> Done:
    try:
        await desk.imports.receive(name, saved, request.stream())
    except ClientDisconnect:
        raise InputError(f"{name} did not arrive whole. Drop it again.") from None
    return Done()


@router.post("/do/imports/{import_id}/order")
async def answer(desk: AtDesk, import_id: str, ordered: Ordered) -> Done:
    desk.imports.answer(import_id, ordered.order)
    return Done()


@router.post("/do/imports/{import_id}/spend")
async def spend(desk: AtDesk, import_id: str) -> Done:
    desk.imports.spend(import_id)
    return Done()


@router.post("/do/imports/{import_id}/stop")
async def stop(desk: AtDesk, import_id: str) -> Done:
    await desk.imports.stop(import_id)
    return Done()


@router.post("/do/imports/{import_id}/dismiss")
async def dismiss(desk: AtDesk, import_id: str) -> Done:
    await desk.imports.dismiss(import_id)
    return Done()
