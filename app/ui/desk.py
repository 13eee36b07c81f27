"""What every route works with: one user's agent, the work under way, and the templates."""

import asyncio
from functools import partial
from pathlib import Path
from secrets import compare_digest, token_urlsafe
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import BaseModel

from asusual.agent import Agent
from asusual.cli.common import plain, user_option
from asusual.core import phrasing
from asusual.core.changes import change_phrase
from asusual.core.report import GROUP_NAMES
from asusual.core.templates import SLOT
from asusual.nodes.research.rendering import as_html
from asusual.ui import wording
from asusual.ui.checkup import Checkup
from asusual.ui.imports import Imports
from asusual.ui.library import library_of
from asusual.ui.live import LiveRuns
from asusual.ui.local_browsers import found_browsers
from asusual.ui.values import value_text


class Done(BaseModel):
    """What the page does once a form has been taken."""

    go: str | None = None
    """The view to show next; without one, the same view is drawn anew."""
    say: str | None = None
    undo: tuple[str, dict[str, str]] | None = None
    """The path and the form that take it back."""
    token: str | None = None
    """Another user's token, with which the page starts afresh."""


class Desk:
    def __init__(self, agent: Agent, user: str, checkup: Checkup) -> None:
        self.agent, self.user, self.checkup, self.token = agent, user, checkup, token_urlsafe(24)
        self.memory = agent.memory(user)
        self.runs = LiveRuns(agent, user)
        self.imports = Imports(self.memory)
        self._templates = Environment(
            loader=FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.globals.update(user=user, token=self.token, web_url=wording.web_url)
        self._templates.globals.update(
            user_option=user_option(user), action_groups=GROUP_NAMES, found_browsers=found_browsers
        )
        self._templates.globals.update(library=partial(library_of, agent, user))
        self._templates.filters.update(
            when=partial(wording.when, zone=agent.settings.zone),
            counted=phrasing.counted,
            deed=wording.deed,
            capital=phrasing.capital,
            action_phrase=phrasing.action_phrase,
            verdict_phrase=phrasing.verdict_phrase,
            change_phrase=change_phrase,
            value_text=value_text,
            report_html=as_html,
            around_slots=SLOT.split,
        )

    def render(self, template: str, **shown: Any) -> HTMLResponse:
        html = self._templates.get_template(f"{template}.html").render(shown, settings=self.agent.settings)
        # A direction override in a button's name could otherwise turn the sum in an approval around.
        return HTMLResponse(plain(html).encode(errors="replace"))

    async def close(self) -> None:
        await asyncio.gather(self.runs.close(), self.imports.close(), self.checkup.close())


class Desks:
    """One for each user who has been switched to. Each has its own token, so a tab never changes user by itself."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._by_user: dict[str, Desk] = {}
        # Settings and the list of users belong to no one user, and `Agent` has no public methods for them.
        self.runtime = agent._runtime

    @property
    def all(self) -> list[Desk]:
        return list(self._by_user.values())

    def open(self, user: str) -> Desk:
        return self._by_user.setdefault(user, Desk(self._agent, user, Checkup(self.runtime, user)))

    def by_token(self, token: str) -> Desk | None:
        given = token.encode(errors="replace")
        return next((desk for desk in self.all if compare_digest(given, desk.token.encode())), None)


async def _desks(request: Request) -> Desks:
    desks: Desks = request.app.state.desks
    return desks


async def _desk(request: Request) -> Desk:
    desk = (await _desks(request)).by_token(request.query_params["token"])
    assert desk, "the guard lets only a known token through"
    return desk


AtDesks = Annotated[Desks, Depends(_desks)]
AtDesk = Annotated[Desk, Depends(_desk)]
