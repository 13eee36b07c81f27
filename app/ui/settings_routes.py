"""Connecting a model, changing how runs behave, and seeing whether each part works."""

import asyncio
import re
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, SecretStr

from asusual.core.errors import InputError, ModelError, SettingsError
from asusual.core.saved_settings import CONNECTION, RUN_SETTINGS, named_models, read_saved, with_saved, write_saved
from asusual.core.settings import Settings, variable
from asusual.core.sites import site_of
from asusual.diagnosis import try_models
from asusual.tools.chat.endpoint import OPENAI, without_credentials
from asusual.tools.chat.models import Models
from asusual.ui.desk import AtDesk, AtDesks, Desks, Done

# Someone is waiting at the form. A local model may need this long to load.
TRIAL_SECONDS = 60
SHORTEST_KEY = 8  # a shorter one is a local server's placeholder, and may be part of any word
SERVERS = {
    "OpenAI": OPENAI,
    "OpenRouter": "https://openrouter.ai/api/v1",
    "Gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "Ollama on this computer": "http://localhost:11434/v1",
    "llama.cpp on this computer": "http://localhost:8080/v1",
}
# Errors name settings by their variables. On this page they are fields.
_FIELD_NAMES = {
    "OPENAI_API_KEY": "the key",
    "OPENAI_BASE_URL": "the address",
    "ASUSUAL_MODEL": "the model's name",
    "ASUSUAL_ALLOWED_SITES": "for the sites",
    "ASUSUAL_MODEL_TIMEOUT": "the limit",
}

router = APIRouter()


class Connection(BaseModel):
    model: str
    address: str = ""
    key: SecretStr = SecretStr("")


class RunSettings(BaseModel):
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
async def settings(desk: AtDesk, desks: AtDesks) -> HTMLResponse:
    if desk.checkup.findings is None:
        desk.checkup.start()
    runtime, given = desks.runtime, desks.runtime.given_settings
    saved = await asyncio.to_thread(read_saved, given.home)
    return desk.render(
        "settings",
        checked=desk.checkup.started,
        checking=desk.checkup.working,
        findings=list(desk.checkup.findings or []),
        locked={name: variable(name) for name in given.model_fields_set},
        chosen_by=[variable(name) for name in named_models(given)],
        address=without_credentials(runtime.settings.openai_base_url or OPENAI),
        saved_model=saved.get("model"),
        has_saved_key=bool(saved.get("openai_api_key")),
        servers=SERVERS,
    )


@router.post("/do/settings/model")
async def connect(desks: AtDesks, connection: Connection) -> Done:
    given = desks.runtime.given_settings
    if chosen := named_models(given):
        raise InputError(f"The environment chooses the model, with {variable(chosen[0])}. Remove that first.")
    saved = await asyncio.to_thread(read_saved, given.home)
    saved |= _connection_to_save(connection, given, saved)
    trial = Models(with_saved(given, saved).model_copy(update={"model_timeout": TRIAL_SECONDS, "model_retries": 0}))
    try:
        await try_models(trial)
    except ModelError as error:
        raise InputError(f"Nothing was saved. {_about_the_form(str(error), saved['openai_api_key'])}") from None
    finally:
        await trial.aclose()
    await _save(desks, saved)
    return Done(say=f"{saved['model']} answered, and is now connected.")


@router.post("/do/settings/disconnect")
async def disconnect(desks: AtDesks) -> Done:
    saved = await asyncio.to_thread(read_saved, desks.runtime.settings.home)
    await _save(desks, {name: value for name, value in saved.items() if name not in CONNECTION})
    return Done(
        say="The saved model is disconnected" + (", and its key deleted." if saved.get("openai_api_key") else ".")
    )


@router.post("/do/settings/runs")
async def change(desks: AtDesks, form: RunSettings) -> Done:
    given = desks.runtime.given_settings
    saved = await asyncio.to_thread(read_saved, given.home)
    changed = form.model_dump(include=set(RUN_SETTINGS) - given.model_fields_set, exclude_none=True)
    if "allowed_sites" in changed:
        changed["allowed_sites"] = form.allowed_sites.strip(" ,;") or None  # an empty list would allow no site at all
    await _save(desks, saved | changed)
    return Done(say="Saved. Runs go by these settings from now on.")


@router.post("/do/settings/check")
async def check_again(desk: AtDesk) -> Done:
    desk.checkup.start()
    return Done()


def _connection_to_save(connection: Connection, given: Settings, saved: dict[str, Any]) -> dict[str, Any]:
    model, typed = connection.model.strip(), connection.address.strip()
    if model.lower() in ("", "none"):
        raise InputError("Give the model's name, as its provider lists it.")
    if typed and not (typed.startswith(("http://", "https://")) and site_of(typed)):
        raise InputError("The address must start with https:// or http://, such as http://localhost:11434/v1.")
    # The form shows a saved address without its password or query, so one that comes back as shown is unchanged.
    old = saved.get("openai_base_url")
    address = old if old and typed == without_credentials(old) else None if typed.rstrip("/") in ("", OPENAI) else typed
    address = given.openai_base_url or address
    key = connection.key.get_secret_value().strip() or (saved.get("openai_api_key") if address == old else None)
    if given.openai_api_key and given.openai_base_url == address:
        key = None  # the environment's is the one that will be tried
    return {"model": model, "openai_base_url": address, "openai_api_key": key}


def _about_the_form(message: str, key: str | None = None) -> str:
    message = re.sub(r"\b[A-Z]+_[A-Z_]+\b", lambda name: _FIELD_NAMES.get(name[0], name[0]), message)
    return message.replace(key, "[the key]") if key and len(key) >= SHORTEST_KEY else message


async def _save(desks: Desks, saved: dict[str, Any]) -> None:
    try:
        await asyncio.to_thread(write_saved, desks.runtime.settings.home, saved)
    except SettingsError as error:
        raise InputError(f"Nothing was saved. {_about_the_form(str(error))}") from None
    earlier = desks.runtime.settings
    desks.runtime.reload_settings()
    if any(getattr(earlier, name) != getattr(desks.runtime.settings, name) for name in CONNECTION):
        for desk in desks.all:
            desk.checkup.findings = None
