"""Tests each part of the installation by using it, for `asusual doctor` and the web UI's settings page."""

import asyncio
from collections.abc import Callable, Iterator
from secrets import token_hex

from pydantic import BaseModel

from asusual.core.errors import AsusualError, ModelError
from asusual.core.settings import Settings
from asusual.core.text.strings import format_count
from asusual.graphs.runtime import AgentRuntime
from asusual.tools.browser.chromium.discovery import find_chromium
from asusual.tools.browser.session import BrowserOptions
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.errors import NoModelAnswer
from asusual.tools.chat.role_models import RoleModels

_MODEL_ROLES = [name.removesuffix("_model") for name in Settings.model_fields if name.endswith("_model")]


class Diagnostic(BaseModel):
    part: str
    ok: bool
    detail: str


class Ready(BaseModel):
    ready: bool


def run_diagnostics(runtime: AgentRuntime, user: str) -> Iterator[Diagnostic]:
    """Tests each part in turn, and yields its result as soon as it is known. This blocks."""
    parts: dict[str, Callable[[], str]] = {
        "memory": lambda: _probe_memory(runtime, user),
        "embedder": lambda: f"{runtime.embedder.name}, {runtime.embedder.embed(['a test']).shape[1]} dimensions",
        "browser": lambda: runtime.loop.call(_probe_browser(runtime)),
        "model": lambda: runtime.loop.call(probe_models(runtime.models)),
    }
    if runtime.settings.database_url or runtime.settings.chroma_url:
        parts = {"servers": lambda: f"reached {' and '.join(runtime.stores.check_servers())}", **parts}
    for part, check in parts.items():
        try:
            yield Diagnostic(part=part, ok=True, detail=check())
        except AsusualError as error:
            yield Diagnostic(part=part, ok=False, detail=str(error))


async def probe_models(models: RoleModels) -> str:
    """Makes one small call to each distinct model, and returns a summary. Raises `ModelError` if one fails."""
    chats = {role: chat for role in _MODEL_ROLES if (chat := models.for_role(role))}
    if not chats:
        return "none is connected, so no history leaves this machine. Tasks beyond search, pick and save need one."
    tried: list[Chat] = []
    for role, chat in chats.items():
        if any(map(chat.shares_model_with, tried)):
            continue
        try:
            await chat.ask("Answer in JSON.", "Are you ready?", Ready)
        except NoModelAnswer as error:
            is_only_model = all(map(chat.shares_model_with, chats.values()))
            subject = "The model" if is_only_model else f"The {role.replace('_', ' ')}'s model"
            raise ModelError(f"{subject} gave no usable answer: {error}") from None
        tried.append(chat)
    return "it answers" if len(tried) == 1 else f"all {len(tried)} answer"


def _probe_memory(runtime: AgentRuntime, user: str) -> str:
    store = runtime.stores.user(user)
    if not (sites := store.sites()):
        return f"nothing yet for {user} in {runtime.stores.location}. Start by importing a history."
    entries = format_count(sum(sites.values()), "history entry", "history entries")
    site_count = format_count(len(sites), "site")
    habit_count = format_count(len(store.habits()), "habit")
    return f"{entries} on {site_count}, and {habit_count}, in {runtime.stores.location}"


async def _probe_browser(runtime: AgentRuntime) -> str:
    name = f"doctor-{token_hex(4)}"
    try:
        await (await runtime.browsers.open(name, BrowserOptions())).browser.observe()
    finally:
        await runtime.browsers.close(name)
    if runtime.settings.cdp_url:
        return "attached by its CDP URL"
    return f"{await asyncio.to_thread(find_chromium, runtime.settings)} starts"
