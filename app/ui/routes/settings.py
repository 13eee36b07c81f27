"""Connecting a model, changing how runs behave, and seeing whether each part works."""

import asyncio
import re
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, SecretStr

from asusual.core.errors import InputError, ModelError, SettingsError
from asusual.core.settings import (
    CONNECTION_SETTINGS,
    RUN_SETTINGS,
    Settings,
    apply_saved_settings,
    env_var_name,
    explicit_model_settings,
    read_saved_settings,
    write_saved_settings,
)
from asusual.core.web.sites import site_of
from asusual.diagnostics import probe_models
from asusual.tools.chat.endpoint import DEFAULT_OPENAI_BASE_URL, strip_credentials
from asusual.tools.chat.role_models import RoleModels
from asusual.ui.state import AppState, AppStateDep, FormResponse, UserStateDep

# Someone is waiting at the form. A local model may need this long to load.
PROBE_TIMEOUT_SECONDS = 60
MIN_API_KEY_CHARS = 8  # a shorter one is a local server's placeholder, and may be part of any word
PROVIDER_URLS = {
    "OpenAI": DEFAULT_OPENAI_BASE_URL,
    "OpenRouter": "https://openrouter.ai/api/v1",
    "Gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "Ollama on this computer": "http://localhost:11434/v1",
    "llama.cpp on this computer": "http://localhost:8080/v1",
}
# Errors name settings by their variables. On this page they are fields.
_FIELD_NAME_BY_VARIABLE = {
    "OPENAI_API_KEY": "the key",
    "OPENAI_BASE_URL": "the address",
    "ASUSUAL_MODEL": "the model's name",
    "ASUSUAL_ALLOWED_SITES": "for the sites",
    "ASUSUAL_MODEL_TIMEOUT": "the limit",
}

router = APIRouter()


class ModelConnectionForm(BaseModel):
    model: str
    address: str = ""
    key: SecretStr = SecretStr("")


class RunSettingsForm(BaseModel):
    """A checkbox that is not ticked is left out of a form, as is a field that the environment has locked."""

    access: str | None = None
    allowed_sites: str = ""
    use_skills: bool = False
    learn_from_runs: bool = False
    vision: bool = False
    max_steps: int | None = Field(default=None, gt=0)
    max_seconds: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_tokens: int | None = Field(default=None, gt=0)


@router.get("/view/settings")
async def settings_view(desk: UserStateDep, desks: AppStateDep) -> HTMLResponse:
    if desk.diagnostics.results is None:
        desk.diagnostics.start()
    runtime, given = desks.runtime, desks.runtime.given_settings
    saved = await asyncio.to_thread(read_saved_settings, given.home)
    return desk.render(
        "settings",
        checked=desk.diagnostics.started_at,
        checking=desk.diagnostics.is_running,
        findings=list(desk.diagnostics.results or []),
        locked={name: env_var_name(name) for name in given.model_fields_set},
        chosen_by=[env_var_name(name) for name in explicit_model_settings(given)],
        address=strip_credentials(runtime.settings.openai_base_url or DEFAULT_OPENAI_BASE_URL),
        saved_model=saved.get("model"),
        has_saved_key=bool(saved.get("openai_api_key")),
        servers=PROVIDER_URLS,
    )


@router.post("/do/settings/model")
async def connect_model(desks: AppStateDep, connection: ModelConnectionForm) -> FormResponse:
    given = desks.runtime.given_settings
    if chosen := explicit_model_settings(given):
        raise InputError(f"The environment chooses the model, with {env_var_name(chosen[0])}. Remove that first.")
    saved = await asyncio.to_thread(read_saved_settings, given.home)
    saved |= _connection_to_save(connection, given, saved)
    trial = RoleModels(
        apply_saved_settings(given, saved).model_copy(
            update={"model_timeout": PROBE_TIMEOUT_SECONDS, "model_retries": 0}
        )
    )
    try:
        await probe_models(trial)
    except ModelError as error:
        raise InputError(f"Nothing was saved. {_reword_error_for_form(str(error), saved['openai_api_key'])}") from None
    finally:
        await trial.aclose()
    await _save_settings(desks, saved)
    return FormResponse(say=f"{saved['model']} answered, and is now connected.")


@router.post("/do/settings/disconnect")
async def disconnect_model(desks: AppStateDep) -> FormResponse:
    saved = await asyncio.to_thread(read_saved_settings, desks.runtime.settings.home)
    await _save_settings(desks, {name: value for name, value in saved.items() if name not in CONNECTION_SETTINGS})
    return FormResponse(
        say="The saved model is disconnected" + (", and its key deleted." if saved.get("openai_api_key") else ".")
    )


@router.post("/do/settings/runs")
async def save_run_settings(desks: AppStateDep, form: RunSettingsForm) -> FormResponse:
    given = desks.runtime.given_settings
    saved = await asyncio.to_thread(read_saved_settings, given.home)
    changed = form.model_dump(include=set(RUN_SETTINGS) - given.model_fields_set, exclude_none=True)
    if "allowed_sites" in changed:
        changed["allowed_sites"] = form.allowed_sites.strip(" ,;") or None  # an empty list would allow no site at all
    await _save_settings(desks, saved | changed)
    return FormResponse(say="Saved. Runs go by these settings from now on.")


@router.post("/do/settings/check")
async def rerun_diagnostics(desk: UserStateDep) -> FormResponse:
    desk.diagnostics.start()
    return FormResponse()


def _connection_to_save(connection: ModelConnectionForm, given: Settings, saved: dict[str, Any]) -> dict[str, Any]:
    model, typed = connection.model.strip(), connection.address.strip()
    if model.lower() in ("", "none"):
        raise InputError("Give the model's name, as its provider lists it.")
    if typed and not (typed.startswith(("http://", "https://")) and site_of(typed)):
        raise InputError("The address must start with https:// or http://, such as http://localhost:11434/v1.")
    # The form shows a saved address without its password or query, so one that comes back as shown is unchanged.
    old = saved.get("openai_base_url")
    address = (
        old
        if old and typed == strip_credentials(old)
        else None
        if typed.rstrip("/") in ("", DEFAULT_OPENAI_BASE_URL)
        else typed
    )
    address = given.openai_base_url or address
    key = connection.key.get_secret_value().strip() or (saved.get("openai_api_key") if address == old else None)
    if given.openai_api_key and given.openai_base_url == address:
        key = None  # the environment's is the one that will be tried
    return {"model": model, "openai_base_url": address, "openai_api_key": key}


def _reword_error_for_form(message: str, key: str | None = None) -> str:
    message = re.sub(r"\b[A-Z]+_[A-Z_]+\b", lambda name: _FIELD_NAME_BY_VARIABLE.get(name[0], name[0]), message)
    return message.replace(key, "[the key]") if key and len(key) >= MIN_API_KEY_CHARS else message


async def _save_settings(desks: AppState, saved: dict[str, Any]) -> None:
    try:
        await asyncio.to_thread(write_saved_settings, desks.runtime.settings.home, saved)
    except SettingsError as error:
        raise InputError(f"Nothing was saved. {_reword_error_for_form(str(error))}") from None
    earlier = desks.runtime.settings
    desks.runtime.reload_settings()
    if any(getattr(earlier, name) != getattr(desks.runtime.settings, name) for name in CONNECTION_SETTINGS):
        for desk in desks.user_states:
            desk.diagnostics.results = None
