"""The state that the routes share, and the FastAPI dependencies that supply it."""

import asyncio
from dataclasses import dataclass
from secrets import compare_digest, token_urlsafe
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment

from asusual.agent import Agent
from asusual.core.documents import Document, Inference
from asusual.graphs.runtime import AgentRuntime
from asusual.presentation.terminal import sanitise
from asusual.tools.chat.role_models import NO_MODEL
from asusual.ui.background.diagnostics import BackgroundDiagnostics
from asusual.ui.background.imports import ImportQueue
from asusual.ui.background.runs import LiveRuns
from asusual.ui.templating import build_environment


@dataclass
class DocumentsView:
    """What the macros in document_macros.html show."""

    documents: list[Document]
    profile: list[Inference]
    deleted: list[Inference]
    has_model: bool
    """Whether there is a model that can make a research profile."""


class UserState:
    """One user's token, memory and background work."""

    def __init__(self, agent: Agent, runtime: AgentRuntime, templates: Environment, user: str) -> None:
        self.agent = agent
        self.user = user
        self.token = token_urlsafe(24)
        self.memory = agent.memory(user)
        self.runs = LiveRuns(agent, user)
        self.imports = ImportQueue(self.memory)
        self.diagnostics = BackgroundDiagnostics(runtime, user)
        self._runtime = runtime
        self._templates = templates

    def render(self, template: str, **context: Any) -> HTMLResponse:
        """Renders templates/<template>.html with `context` and the variables that every view gets."""
        settings = self.agent.settings
        model_name = (settings.model or "").strip()
        html = self._templates.get_template(f"{template}.html").render(
            context,
            settings=settings,
            user=self.user,
            token=self.token,
            # There can be a model but no name: one may be set for single roles, or given as an object.
            has_model=self._runtime.models.has_model_for_runs(),
            model_name="" if model_name.lower() == NO_MODEL else model_name,
        )
        # Text from a site may contain a bidirectional override, which could reverse the amount shown in an approval.
        return HTMLResponse(sanitise(html).encode(errors="replace"))

    def load_documents_view(self) -> DocumentsView:
        return DocumentsView(
            documents=self.memory.documents(),
            profile=self.memory.research_profile(),
            deleted=self.memory.research_profile(deleted=True),
            has_model=self._runtime.models.for_role("ingest") is not None,
        )

    async def close(self) -> None:
        await asyncio.gather(self.runs.close(), self.imports.close(), self.diagnostics.close())


class AppState:
    """Holds a `UserState` for each user who has been opened in the UI.

    Each has its own token, so switching user in one tab does not affect the other tabs.
    """

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._by_user: dict[str, UserState] = {}
        self._templates = build_environment(agent.settings.zone)
        # Settings and the list of users belong to no one user, and `Agent` has no public methods for them.
        self.runtime = agent._runtime

    @property
    def user_states(self) -> list[UserState]:
        return list(self._by_user.values())

    def for_user(self, user: str) -> UserState:
        """Returns the user's state, creating it on first use."""
        if user not in self._by_user:
            # Routes run in several threads. With `setdefault`, two that race still get the same token.
            self._by_user.setdefault(user, UserState(self._agent, self.runtime, self._templates, user))
        return self._by_user[user]

    def find_by_token(self, token: str) -> UserState | None:
        token_bytes = token.encode(errors="replace")
        for user_state in self.user_states:
            if compare_digest(token_bytes, user_state.token.encode()):
                return user_state
        return None


async def _get_app_state(request: Request) -> AppState:
    app_state: AppState = request.app.state.app_state
    return app_state


async def _get_user_state(request: Request) -> UserState:
    app_state = await _get_app_state(request)
    user_state = app_state.find_by_token(request.query_params["token"])
    assert user_state, "AuthMiddleware lets only a known token through"
    return user_state


AppStateDep = Annotated[AppState, Depends(_get_app_state)]
UserStateDep = Annotated[UserState, Depends(_get_user_state)]
