"""What every route works with: one user's agent, the work under way, and the templates."""

import asyncio
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from secrets import compare_digest, token_urlsafe
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import BaseModel

from asusual.agent import Agent
from asusual.core.documents import Document, Inference
from asusual.core.report import ACTION_GROUP_LABELS
from asusual.core.runs.site_changes import format_change
from asusual.core.text import formatting, strings
from asusual.core.text.templates import SLOT_PATTERN
from asusual.nodes.research.rendering import render_report_html
from asusual.presentation.terminal import format_user_flag, sanitise
from asusual.ui import template_filters
from asusual.ui.background.diagnostics import BackgroundDiagnostics
from asusual.ui.background.imports import ImportQueue
from asusual.ui.background.runs import LiveRuns
from asusual.ui.form_values import format_form_value
from asusual.ui.local_browsers import find_local_browsers


@dataclass
class DocumentsView:
    documents: list[Document]
    profile: list[Inference]
    deleted: list[Inference]
    has_model: bool


def load_documents_view(agent: Agent, user: str) -> DocumentsView:
    memory = agent.memory(user)
    has_model = agent._runtime.models.for_role("ingest") is not None
    return DocumentsView(
        memory.documents(), memory.research_profile(), memory.research_profile(deleted=True), has_model
    )


class FormResponse(BaseModel):
    """What the page does once a form has been taken."""

    go: str | None = None
    """The view to show next; without one, the same view is drawn anew."""
    say: str | None = None
    undo: tuple[str, dict[str, str]] | None = None
    """The path and the form that take it back."""
    token: str | None = None
    """Another user's token, with which the page starts afresh."""


class UserState:
    def __init__(self, agent: Agent, user: str, checkup: BackgroundDiagnostics) -> None:
        self.agent, self.user, self.diagnostics, self.token = agent, user, checkup, token_urlsafe(24)
        self.memory = agent.memory(user)
        self.runs = LiveRuns(agent, user)
        self.imports = ImportQueue(self.memory)
        self._templates = Environment(
            loader=FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.globals.update(user=user, token=self.token, web_url=template_filters.is_web_url)
        self._templates.globals.update(
            user_option=format_user_flag(user), action_groups=ACTION_GROUP_LABELS, found_browsers=find_local_browsers
        )
        self._templates.globals.update(library=partial(load_documents_view, agent, user))
        self._templates.filters.update(
            when=partial(template_filters.format_time, zone=agent.settings.zone),
            counted=strings.format_count,
            deed=template_filters.describe_event,
            capital=strings.capitalise_first,
            action_phrase=formatting.format_action,
            verdict_phrase=formatting.format_verdict,
            change_phrase=format_change,
            value_text=format_form_value,
            report_html=render_report_html,
            around_slots=SLOT_PATTERN.split,
        )

    def render(self, template: str, **shown: Any) -> HTMLResponse:
        html = self._templates.get_template(f"{template}.html").render(shown, settings=self.agent.settings)
        # A direction override in a button's name could otherwise turn the sum in an approval around.
        return HTMLResponse(sanitise(html).encode(errors="replace"))

    async def close(self) -> None:
        await asyncio.gather(self.runs.close(), self.imports.close(), self.diagnostics.close())


class AppState:
    """One for each user who has been switched to. Each has its own token, so a tab never changes user by itself."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._by_user: dict[str, UserState] = {}
        # Settings and the list of users belong to no one user, and `Agent` has no public methods for them.
        self.runtime = agent._runtime

    @property
    def user_states(self) -> list[UserState]:
        return list(self._by_user.values())

    def for_user(self, user: str) -> UserState:
        return self._by_user.setdefault(user, UserState(self._agent, user, BackgroundDiagnostics(self.runtime, user)))

    def find_by_token(self, token: str) -> UserState | None:
        given = token.encode(errors="replace")
        return next((desk for desk in self.user_states if compare_digest(given, desk.token.encode())), None)


async def _get_app_state(request: Request) -> AppState:
    desks: AppState = request.app.state.desks
    return desks


async def _get_user_state(request: Request) -> UserState:
    desk = (await _get_app_state(request)).find_by_token(request.query_params["token"])
    assert desk, "the guard lets only a known token through"
    return desk


AppStateDep = Annotated[AppState, Depends(_get_app_state)]
UserStateDep = Annotated[UserState, Depends(_get_user_state)]
