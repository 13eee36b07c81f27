"""Routes that connect a model, save the settings for runs, and show the diagnostics."""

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
from asusual.tools.chat.role_models import NO_MODEL, RoleModels
from asusual.ui.forms import FormResponse
from asusual.ui.state import AppState, AppStateDep, UserStateDep

# Short, because the user is waiting at the form, but long enough for a local model to load.
PROBE_TIMEOUT_SECONDS = 60
# A shorter key is a local server's placeholder. It is not redacted from errors, where it could be part of any word.
MIN_API_KEY_CHARS = 8
PROVIDER_URLS = {
    "OpenAI": DEFAULT_OPENAI_BASE_URL,
    "OpenRouter": "https://openrouter.ai/api/v1",
    "Gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "Ollama on this computer": "http://localhost:11434/v1",
    "llama.cpp on this computer": "http://localhost:8080/v1",
}
# Error messages name environment variables. These phrases replace them, to refer to the form's fields.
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
    """Every field has a default, because a form omits unticked checkboxes and fields locked by the environment."""

    access: str | None = None
    allowed_sites: str = ""
    use_skills: bool = False
    learn_from_runs: bool = False
    vision: bool = False
    max_steps: int | None = Field(default=None, gt=0)
    max_seconds: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_tokens: int | None = Field(default=None, gt=0)


@router.get("/view/settings")
async def settings_view(user_state: UserStateDep, app_state: AppStateDep) -> HTMLResponse:
    if user_state.diagnostics.results is None:
        user_state.diagnostics.start()
    runtime = app_state.runtime
    given_settings = runtime.given_settings
    saved = await asyncio.to_thread(read_saved_settings, given_settings.home)
    return user_state.render(
        "settings",
        diagnostics_started_at=user_state.diagnostics.started_at,
        diagnostics_running=user_state.diagnostics.is_running,
        diagnostics=list(user_state.diagnostics.results or []),
        locked={name: env_var_name(name) for name in given_settings.model_fields_set},
        model_variables=[env_var_name(name) for name in explicit_model_settings(given_settings)],
        base_url=strip_credentials(runtime.settings.openai_base_url or DEFAULT_OPENAI_BASE_URL),
        saved_model=saved.get("model"),
        has_saved_key=bool(saved.get("openai_api_key")),
        provider_urls=PROVIDER_URLS,
    )


@router.post("/do/settings/model")
async def connect_model(app_state: AppStateDep, connection: ModelConnectionForm) -> FormResponse:
    """Probes the model with one call, and saves the connection only if it answers."""
    given_settings = app_state.runtime.given_settings
    if explicit := explicit_model_settings(given_settings):
        raise InputError(f"The environment chooses the model, with {env_var_name(explicit[0])}. Remove that first.")
    saved = await asyncio.to_thread(read_saved_settings, given_settings.home)
    saved |= _connection_to_save(connection, given_settings, saved)
    probe_limits = {"model_timeout": PROBE_TIMEOUT_SECONDS, "model_retries": 0}
    models = RoleModels(apply_saved_settings(given_settings, saved).model_copy(update=probe_limits))
    try:
        await probe_models(models)
    except ModelError as error:
        raise InputError(f"Nothing was saved. {_reword_error_for_form(str(error), saved['openai_api_key'])}") from None
    finally:
        await models.aclose()
    await _save_settings(app_state, saved)
    return FormResponse(message=f"{saved['model']} answered, and is now connected.")


@router.post("/do/settings/disconnect")
async def disconnect_model(app_state: AppStateDep) -> FormResponse:
    saved = await asyncio.to_thread(read_saved_settings, app_state.runtime.settings.home)
    await _save_settings(app_state, {name: value for name, value in saved.items() if name not in CONNECTION_SETTINGS})
    if saved.get("openai_api_key"):
        return FormResponse(message="The saved model is disconnected, and its key deleted.")
    return FormResponse(message="The saved model is disconnected.")


@router.post("/do/settings/runs")
async def save_run_settings(app_state: AppStateDep, form: RunSettingsForm) -> FormResponse:
    given_settings = app_state.runtime.given_settings
    saved = await asyncio.to_thread(read_saved_settings, given_settings.home)
    changed = form.model_dump(include=set(RUN_SETTINGS) - given_settings.model_fields_set, exclude_none=True)
    if "allowed_sites" in changed:
        changed["allowed_sites"] = form.allowed_sites.strip(" ,;") or None  # An empty list would allow no site.
    await _save_settings(app_state, saved | changed)
    return FormResponse(message="Saved. Runs go by these settings from now on.")


@router.post("/do/settings/check")
async def rerun_diagnostics(user_state: UserStateDep) -> FormResponse:
    user_state.diagnostics.start()
    return FormResponse()


def _connection_to_save(
    connection: ModelConnectionForm, given_settings: Settings, saved: dict[str, Any]
) -> dict[str, Any]:
    """Validates the form and returns the connection settings to save."""
    model = connection.model.strip()
    if model.lower() in ("", NO_MODEL):
        raise InputError("Give the model's name, as its provider lists it.")
    saved_url = saved.get("openai_base_url")
    form_url = _parse_base_url(connection.address.strip(), saved_url)
    base_url = given_settings.openai_base_url or form_url

    key: str | None = connection.key.get_secret_value().strip()
    if not key:
        # A saved key is reused only for the URL that it was saved with, so it is never sent to another provider.
        key = saved.get("openai_api_key") if base_url == saved_url else None
    if given_settings.openai_api_key and given_settings.openai_base_url == base_url:
        key = None  # The environment's key takes precedence, so this one would be saved without being probed.
    return {"model": model, "openai_base_url": base_url, "openai_api_key": key}


def _parse_base_url(typed: str, saved_url: str | None) -> str | None:
    """Returns the provider URL that the form's field stands for, or None for the default provider."""
    if typed and not (typed.startswith(("http://", "https://")) and site_of(typed)):
        raise InputError("The address must start with https:// or http://, such as http://localhost:11434/v1.")
    # The form shows the saved URL without its password or query, so getting that text back means "unchanged".
    if saved_url and typed == strip_credentials(saved_url):
        return saved_url
    if typed.rstrip("/") in ("", DEFAULT_OPENAI_BASE_URL):
        return None
    return typed


def _reword_error_for_form(message: str, key: str | None = None) -> str:
    """Replaces variable names with the form's words ("OPENAI_API_KEY" becomes "the key"), and redacts the key."""
    message = re.sub(r"\b[A-Z]+_[A-Z_]+\b", lambda match: _FIELD_NAME_BY_VARIABLE.get(match[0], match[0]), message)
    if key and len(key) >= MIN_API_KEY_CHARS:
        message = message.replace(key, "[the key]")
    return message


async def _save_settings(app_state: AppState, saved: dict[str, Any]) -> None:
    """Writes and applies the settings. If the connection changed, every user's diagnostics are discarded."""
    try:
        await asyncio.to_thread(write_saved_settings, app_state.runtime.settings.home, saved)
    except SettingsError as error:
        raise InputError(f"Nothing was saved. {_reword_error_for_form(str(error))}") from None
    previous = app_state.runtime.settings
    app_state.runtime.reload_settings()
    if any(getattr(previous, name) != getattr(app_state.runtime.settings, name) for name in CONNECTION_SETTINGS):
        for user_state in app_state.user_states:
            user_state.diagnostics.results = None
