"""The buttons under a run that is not done which need more than a link or a new run."""

import asyncio
from typing import Any

from fastapi import APIRouter

from asusual.core.errors import InputError
from asusual.core.results import RunResult
from asusual.core.settings import Settings
from asusual.presentation.remedies import remedies_for, suggest_setting_change, url_to_inspect
from asusual.tools.browser.login import log_in
from asusual.ui.state import FormResponse, UserStateDep

router = APIRouter()


def build_remedy_context(result: RunResult, settings: Settings) -> dict[str, Any]:
    """What remedies.html needs."""
    remedies = remedies_for(result, settings)
    label = suggest_setting_change(result, settings).label if "change_setting" in remedies else ""
    return {"remedies": remedies, "page_to_look_at": url_to_inspect(result), "setting_label": label}


@router.post("/do/runs/{run_id}/login")
async def open_login_window(desk: UserStateDep, run_id: str) -> FormResponse:
    """Answers once the person has closed the window."""
    result = await asyncio.to_thread(desk.agent.result, run_id, desk.user)
    settings = desk.agent.settings.model_copy(update={"headless": False})
    await log_in(settings, await asyncio.to_thread(desk.memory.browser_profile), url_to_inspect(result))
    return FormResponse(say="If you logged in, that login is now kept. You can try again with it.")


@router.post("/do/runs/{run_id}/enable-skill")
def enable_skill(desk: UserStateDep, run_id: str) -> FormResponse:
    failure = desk.agent.result(run_id, desk.user).failure
    if not (failure and failure.skill_id):
        raise InputError("This run was not held up by a skill.")
    desk.memory.edit_skill(failure.skill_id, enabled=True)
    return FormResponse(say="The skill is switched on. You can try again.")
