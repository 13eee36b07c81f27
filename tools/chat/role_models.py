"""Selects the chat model for each role."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from asusual.core.errors import SettingsError
from asusual.core.settings import Settings
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.endpoint import ModelEndpoint

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

NO_MODEL = "none"


class RoleModels:
    """Resolves roles to models. `given` holds keyword overrides, such as `model` or `planner_model`.

    A role's own model takes precedence over the common one, and a keyword over the setting of the same name. An API key
    alone does not select a model.
    """

    def __init__(self, settings: Settings, given: "Mapping[str, BaseChatModel | str] | None" = None) -> None:
        self._settings = settings
        self._overrides = dict(given or {})
        self._endpoints: dict[str | int, ModelEndpoint] = {}
        for keyword, model in self._overrides.items():
            if not (model is None or isinstance(model, str) or hasattr(model, "ainvoke")):
                raise SettingsError(f"{keyword} must be a model's name or a LangChain chat model, not {type(model)}.")

    def for_role(self, role: str, *otherwise: str) -> Chat | None:
        """Returns the role's `Chat`, or None if it is to work offline. The client is not loaded until the first call.

        If the role has no model of its own, those of the roles in `otherwise` are tried before the common one.
        """
        names = [*(f"{candidate}_model" for candidate in (role, *otherwise)), "model"]
        choices = (
            choice for name in names for choice in (self._overrides.get(name), getattr(self._settings, name, None))
        )
        source = next((choice for choice in choices if choice is not None), None)
        if source is None or (isinstance(source, str) and source.strip().lower() in ("", NO_MODEL)):
            return None
        key = source if isinstance(source, str) else id(source)
        endpoint = self._endpoints.setdefault(key, ModelEndpoint(source, self._settings))
        return Chat(role, endpoint, vision=self._settings.vision)

    def has_model_for_runs(self) -> bool:
        """Returns whether a model reads requests, plans or acts, however that model was given."""
        return any(self.for_role(role) is not None for role in ("extractor", "planner", "policy"))

    def has_own_model(self, role: str) -> bool:
        return (self._overrides.get(f"{role}_model") or getattr(self._settings, f"{role}_model")) is not None

    async def aclose(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.aclose()
