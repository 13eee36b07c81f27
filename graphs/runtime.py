"""`AgentRuntime` holds what all the runs of one agent or graph share: settings, memory, models, roles and browsers.

The roles and the scholarly client are imported on first use, because reading a memory needs neither.
"""

import asyncio
import copy
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from asusual.core.roles import ROLE_METHODS
from asusual.core.settings import Settings, apply_saved_settings, load_settings
from asusual.core.utils.event_loop import BackgroundLoop
from asusual.core.utils.logs import configure_logging
from asusual.memory.store import UserStore
from asusual.memory.store_registry import StoreRegistry
from asusual.tools.browser.registry import BrowserRegistry
from asusual.tools.chat.role_models import RoleModels
from asusual.tools.embedder import Embedder

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from asusual.graphs.resolving_roles import ResolvingRoles
    from asusual.graphs.roles import Roles
    from asusual.tools.scholar.client import ScholarClient

# An import keeps a thread and a database connection for minutes. The rest are left for requests and runs.
MAX_CONCURRENT_IMPORTS = 8


class AgentRuntime:
    """Takes any setting by keyword; a role, a chat model or the embedder may be an object instead of a name."""

    def __init__(self, *, tools: "Sequence[BaseTool]" = (), **given: Any) -> None:
        objects = {name: value for name, value in given.items() if _is_injected_object(name, value)}
        self._objects = objects
        self.given_settings = load_settings(**{name: value for name, value in given.items() if name not in objects})
        """The settings from keywords and the environment, without those saved from the web page."""
        self.settings = apply_saved_settings(self.given_settings)
        if self.settings.log_json or "log_level" in self.settings.model_fields_set:
            configure_logging(self.settings.log_level, as_json=self.settings.log_json)
        self.import_semaphore = asyncio.Semaphore(MAX_CONCURRENT_IMPORTS)
        self.tools = {tool.name: tool for tool in tools}
        self.embedder = Embedder(objects.get("embedder", self.settings.embedder))
        self._opened_models: list[RoleModels] = []
        self._assistants: dict[frozenset[tuple[str, str]], AgentRuntime] = {}
        self._reset_roles()
        self.stores = StoreRegistry(self.settings, self.embedder)
        self.scholar = _scholar_client(self.settings)
        self.browsers = BrowserRegistry(self.settings)
        self.loop = BackgroundLoop()

    @cached_property
    def roles(self) -> "Roles":
        from asusual.graphs.roles import build_roles

        return build_roles(self.settings, self._objects, self.embedder, self.models)

    @property
    def resolving_roles(self) -> "Roles | ResolvingRoles":
        """The retriever and the extractor, without importing the roles that act if nothing has needed them yet."""
        # If the user has swapped a role, `_reset_roles` has already built them all.
        return self.roles if "roles" in vars(self) else self._default_resolving_roles

    @cached_property
    def _default_resolving_roles(self) -> "ResolvingRoles":
        from asusual.graphs.resolving_roles import build_resolving_roles

        return build_resolving_roles(self.embedder, self.models)

    async def store(self, user: str) -> UserStore:
        return await asyncio.to_thread(self.stores.user, user)

    def for_assistant(self, chosen: Mapping[str, str]) -> "AgentRuntime":
        """Returns a runtime with the chosen models and roles, which shares this one's memory and browsers.

        `chosen` is keyed by the names of settings. The endpoint and its API key cannot be chosen.
        """
        if not chosen:
            return self
        if (key := frozenset(chosen.items())) not in self._assistants:
            from asusual.graphs.roles import validate_assistant_overrides

            validate_assistant_overrides(self.settings, chosen)
            assistant = copy.copy(self)
            assistant.settings = self.settings.model_copy(update=chosen)
            assistant._objects = {name: value for name, value in self._objects.items() if name not in chosen}
            assistant._reset_roles()
            self._assistants[key] = assistant
        return self._assistants[key]

    def reload_settings(self) -> None:
        """Applies the saved settings. The earlier models stay open until `close`, as a call may be under way."""
        self.settings = self.browsers.settings = apply_saved_settings(self.given_settings)
        self._reset_roles()

    def close_at_exit(self) -> None:
        # Closing a browser needs the thread pools, which Python shuts down before it runs `atexit` handlers.
        threading._register_atexit(self.close)  # type: ignore[attr-defined]

    def close(self) -> None:
        if self.loop.running:
            self.loop.call(self._close_clients())
            self.loop.close()
        self.stores.close()

    def _reset_roles(self) -> None:
        """Creates the models for the current settings, and drops the roles that were built on earlier ones."""
        injected_models = {name: value for name, value in self._objects.items() if name.endswith("model")}
        self.models = RoleModels(self.settings, injected_models)
        self._opened_models.append(self.models)
        vars(self).pop("roles", None)
        vars(self).pop("_default_resolving_roles", None)
        if any(self._objects.get(role, getattr(self.settings, role)) is not None for role in ROLE_METHODS):
            _ = self.roles  # Only a role that the user chose can fail to build, and that is reported at once.

    async def _close_clients(self) -> None:
        await self.browsers.close_all()
        for models in self._opened_models:
            await models.aclose()


def _scholar_client(settings: Settings) -> "ScholarClient | None":
    if settings.scholar is None:
        return None
    from asusual.tools.scholar.services import create_scholar_client

    return create_scholar_client(settings)


def _is_injected_object(name: str, value: object) -> bool:
    swappable = name in ROLE_METHODS or name in ("embedder", "model") or name.endswith("_model")
    return swappable and value is not None and not isinstance(value, str)
