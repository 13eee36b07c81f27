"""Routes that import uploaded files and local browsers' histories, and that control the queue of imports."""

import asyncio
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from asusual.core.errors import InputError
from asusual.memory.importers.source import DateOrder
from asusual.ui.forms import FormResponse
from asusual.ui.local_browsers import find_local_browsers
from asusual.ui.state import UserStateDep

MAX_FILE_MTIME_SECONDS = 2**33  # A file system may not be able to store a later modification time.

router = APIRouter()


class DateOrderForm(BaseModel):
    order: DateOrder


class BrowserImportForm(BaseModel):
    history: Path


@router.get("/view/import")
def import_view(user_state: UserStateDep) -> HTMLResponse:
    # Read first, so that the view polls once more if an import ends while it is being rendered.
    is_busy = any(entry.activity for entry in user_state.imports.entries)
    past_imports = {past.id: past for past in user_state.memory.imports()}
    return user_state.render(
        "import",
        is_busy=is_busy,
        queue=user_state.imports.entries,
        past_imports=past_imports,
        documents_view=user_state.load_documents_view(),
    )


@router.post("/do/browsers/import")
async def import_browser(user_state: UserStateDep, form: BrowserImportForm) -> FormResponse:
    """Queues a local browser's history. Any other path is refused, so a request cannot read arbitrary files."""
    for browser in await asyncio.to_thread(find_local_browsers):
        if browser.history == form.history:
            user_state.imports.add_local_file(browser.label, form.history)
            return FormResponse(redirect="/import")
    raise InputError("That browser's history is no longer on this computer.")


@router.post("/do/imports")
async def upload_file(
    user_state: UserStateDep,
    request: Request,
    name: str,
    saved: Annotated[float | None, Query(le=MAX_FILE_MTIME_SECONDS, ge=0)] = None,
) -> FormResponse:
    try:
        await user_state.imports.add_upload(name, saved, request.stream())
    except ClientDisconnect:
        raise InputError(f"{name} did not arrive whole. Drop it again.") from None
    return FormResponse()


@router.post("/do/imports/{import_id}/order")
async def set_date_order(user_state: UserStateDep, import_id: str, form: DateOrderForm) -> FormResponse:
    user_state.imports.set_date_order(import_id, form.order)
    return FormResponse()


@router.post("/do/imports/{import_id}/spend")
async def send_import_to_model(user_state: UserStateDep, import_id: str) -> FormResponse:
    user_state.imports.send_to_model(import_id)
    return FormResponse()


@router.post("/do/imports/{import_id}/stop")
async def stop_import(user_state: UserStateDep, import_id: str) -> FormResponse:
    await user_state.imports.stop(import_id)
    return FormResponse()


@router.post("/do/imports/{import_id}/dismiss")
async def dismiss_import(user_state: UserStateDep, import_id: str) -> FormResponse:
    await user_state.imports.dismiss(import_id)
    return FormResponse()
