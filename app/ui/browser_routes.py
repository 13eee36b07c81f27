"""Importing the history of a browser on this computer."""

import asyncio
from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel

from asusual.core.errors import InputError
from asusual.ui.desk import AtDesk, Done
from asusual.ui.local_browsers import found_browsers

router = APIRouter()


class Chosen(BaseModel):
    history: Path


@router.post("/do/browsers/import")
async def import_browser(desk: AtDesk, chosen: Chosen) -> Done:
    """Only a path that was found is read, so the page cannot name any other file."""
    for browser in await asyncio.to_thread(found_browsers):
        if browser.history == chosen.history:
            desk.imports.read_in_place(browser.label, chosen.history)
            return Done(go="/import")
    raise InputError("That browser's history is no longer on this computer.")
