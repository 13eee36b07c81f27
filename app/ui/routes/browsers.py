"""Importing the history of a browser on this computer."""

import asyncio
from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.ui.local_browsers import find_local_browsers
from asusual.ui.state import FormResponse, UserStateDep

router = APIRouter()


class BrowserImportForm(BaseModel):
    history: Path


@router.post("/do/browsers/import")
async def import_browser(desk: UserStateDep, chosen: BrowserImportForm) -> FormResponse:
    """Only a path that was found is read, so the page cannot name any other file."""
    for browser in await asyncio.to_thread(find_local_browsers):
        if browser.history == chosen.history:
            desk.imports.add_local_file(browser.label, chosen.history)
            return FormResponse(go="/import")
    raise InputError("That browser's history is no longer on this computer.")
