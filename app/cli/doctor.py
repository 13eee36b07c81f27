"""`doctor`: tries each part for real."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from asusual.cli.common import DEFAULT_USER, NOT_DONE, AsJson, User, out, print_json
from asusual.core.errors import AsusualError

if TYPE_CHECKING:
    from asusual.graphs.runtime import Runtime


def doctor(user: User = DEFAULT_USER, as_json: AsJson = False) -> None:
    """Check the settings, the memory, the embedder, the browser and the model."""
    from asusual.cli.display import line
    from asusual.graphs.runtime import Runtime

    runtime = Runtime()
    parts: dict[str, Callable[[], str]] = {
        "memory": lambda: _memory(runtime, user),
        "embedder": lambda: f"{runtime.embedder.name}, {runtime.embedder.embed(['a test']).shape[1]} dimensions",
        "browser": lambda: runtime.loop.call(_browser(runtime)),
        "model": lambda: runtime.loop.call(_models(runtime)),
    }
    if runtime.settings.database_url or runtime.settings.chroma_url:
        parts = {"servers": lambda: f"reached {' and '.join(runtime.stores.check())}", **parts}
    findings = []
    try:
        for part, check in parts.items():
            try:
                ok, detail = True, check()
            except AsusualError as error:
                ok, detail = False, str(error)
            findings.append({"part": part, "ok": ok, "detail": detail})
            if not as_json:
                line(out, ("✓ ", "green") if ok else ("✗ ", "red"), (part.ljust(10), "bold"), detail)
    finally:
        runtime.close()
    if as_json:
        print_json(findings)
    raise typer.Exit(0 if all(finding["ok"] for finding in findings) else NOT_DONE)


def _memory(runtime: "Runtime", user: str) -> str:
    store = runtime.stores.user(user)
    sites = store.sites()
    if not sites:
        return f"{runtime.stores.place}: nothing yet for {user!r}. Start with `asusual import`."
    return (
        f"{runtime.stores.place}: {sum(sites.values()):,} events on {len(sites):,} sites, {len(store.habits())} habits"
    )


async def _browser(runtime: "Runtime") -> str:
    from asusual.tools.browser.find import find_chromium
    from asusual.tools.browser.session import BrowserOptions

    live = await runtime.browsers.open("doctor", BrowserOptions())
    await live.browser.observe()
    return "attached by its CDP URL" if runtime.settings.cdp_url else f"{find_chromium(runtime.settings)} starts"


async def _models(runtime: "Runtime") -> str:
    from pydantic import BaseModel

    from asusual.core.errors import ModelError
    from asusual.tools.chat.errors import NoAnswer

    class Ready(BaseModel):
        ready: bool

    roles = ("reranker", "extractor", "planner", "policy", "checker", "terminator")
    chats = {role: chat for role in roles if (chat := runtime.models.for_role(role))}
    if not chats:
        return (
            "none is set, so no history leaves this machine. Set ASUSUAL_MODEL for tasks beyond search, pick and keep."
        )
    for role, chat in chats.items():
        try:
            await chat.ask("Answer in JSON.", "Are you ready?", Ready)
        except NoAnswer as error:
            raise ModelError(f"The {role}'s model gave no usable answer: {error}") from None
    return f"answers for {', '.join(chats)}"
