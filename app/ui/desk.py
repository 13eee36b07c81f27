"""What every route works with: one user's agent, the work under way, and the templates."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import BaseModel

from asusual.agent import Agent
from asusual.cli.common import plain, user_option
from asusual.core.templates import SLOT
from asusual.ui import wording
from asusual.ui.imports import Imports
from asusual.ui.live import LiveRuns
from asusual.ui.values import value_text


class Done(BaseModel):
    """What the page does once a form has been taken."""

    go: str | None = None
    """The view to show next; without one, the same view is drawn anew."""
    say: str | None = None
    undo: tuple[str, dict[str, str]] | None = None
    """The path and the form that take it back."""


class Desk:
    def __init__(self, agent: Agent, user: str, token: str) -> None:
        self.agent, self.user, self.token = agent, user, token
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
        self._templates.globals.update(user=user, token=token, settings=agent.settings, web_url=wording.web_url)
        self._templates.globals.update(user_option=user_option(user))
        self._templates.filters.update(
            when=partial(wording.when, zone=agent.settings.zone),
            counted=wording.counted,
            deed=wording.deed,
            capital=wording.capital,
            value_text=value_text,
            around_slots=SLOT.split,
        )

    def render(self, template: str, **shown: Any) -> HTMLResponse:
        html = self._templates.get_template(f"{template}.html").render(shown)
        # A direction override in a button's name could otherwise turn the sum in an approval around.
        return HTMLResponse(plain(html).encode(errors="replace"))


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


AtDesk = Annotated[Desk, Depends(_desk)]
