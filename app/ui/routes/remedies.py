"""Routes for the remedies, offered after an unsuccessful run, that need more than a link or a new run."""

import asyncio
from typing import Any

from fastapi import APIRouter

from asusual.core.errors import InputError
from asusual.core.results import RunResult
from asusual.core.settings import Settings
from asusual.presentation.remedies import remedies_for, suggest_setting_change, url_to_inspect
from asusual.tools.browser.login import log_in
from asusual.ui.forms import FormResponse
from asusual.ui.state import UserStateDep

router = APIRouter()


def build_remedy_context(result: RunResult, settings: Settings) -> dict[str, Any]:
    """Returns the variables that remedies.html needs."""
    remedies = remedies_for(result, settings)
    label = suggest_setting_change(result, settings).label if "change_setting" in remedies else ""
    return {"remedies": remedies, "url_to_inspect": url_to_inspect(result), "setting_label": label}


@router.post("/do/runs/{run_id}/login")
async def open_login_window(user_state: UserStateDep, run_id: str) -> FormResponse:
    """Opens a visible browser in which the user can log in, and responds when they have closed it."""
    result = await asyncio.to_thread(user_state.agent.result, run_id, user_state.user)
    settings = user_state.agent.settings.model_copy(update={"headless": False})
    await log_in(settings, await asyncio.to_thread(user_state.memory.browser_profile), url_to_inspect(result))
    return FormResponse(message="If you logged in, that login is now kept. You can try again with it.")


@router.post("/do/runs/{run_id}/enable-skill")
def enable_skill(user_state: UserStateDep, run_id: str) -> FormResponse:
    failure = user_state.agent.result(run_id, user_state.user).failure
    if not (failure and failure.skill_id):
        raise InputError("This run was not held up by a skill.")
    user_state.memory.edit_skill(failure.skill_id, enabled=True)
    return FormResponse(message="The skill is switched on. You can try again.")
