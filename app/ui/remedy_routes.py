"""The buttons under a run that is not done which need more than a link or a new run."""

import asyncio
from typing import Any

from fastapi import APIRouter

from asusual.core.errors import InputError
from asusual.core.results import RunResult
from asusual.core.settings import Settings
from asusual.remedies import page_to_look_at, remedies_for, setting_to_change
from asusual.tools.browser.login import log_in
from asusual.ui.desk import AtDesk, Done

router = APIRouter()


def remedies_shown(result: RunResult, settings: Settings) -> dict[str, Any]:
    """What remedies.html needs."""
    remedies = remedies_for(result, settings)
    label = setting_to_change(result, settings).label if "change_setting" in remedies else ""
    return {"remedies": remedies, "page_to_look_at": page_to_look_at(result), "setting_label": label}


@router.post("/do/runs/{run_id}/login")
async def open_login_window(desk: AtDesk, run_id: str) -> Done:
    """Answers once the person has closed the window."""
    result = await asyncio.to_thread(desk.agent.result, run_id, desk.user)
    settings = desk.agent.settings.model_copy(update={"headless": False})
    await log_in(settings, await asyncio.to_thread(desk.memory.browser_profile), page_to_look_at(result))
    return Done(say="If you logged in, that login is now kept. You can try again with it.")


@router.post("/do/runs/{run_id}/enable-skill")
def enable_skill(desk: AtDesk, run_id: str) -> Done:
    failure = desk.agent.result(run_id, desk.user).failure
    if not (failure and failure.skill_id):
        raise InputError("This run was not held up by a skill.")
    desk.memory.edit_skill(failure.skill_id, enabled=True)
    return Done(say="The skill is switched on. You can try again.")
