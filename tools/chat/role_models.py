"""Which model each role uses."""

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
    """A role's own model beats the common one, and a keyword beats a setting. A key alone names no model."""

    def __init__(self, settings: Settings, given: "Mapping[str, BaseChatModel | str] | None" = None) -> None:
        self._settings = settings
        self._given = dict(given or {})
        self._endpoints: dict[str | int, ModelEndpoint] = {}
        for keyword, model in self._given.items():
            if not (model is None or isinstance(model, str) or hasattr(model, "ainvoke")):
                raise SettingsError(f"{keyword} must be a model's name or a LangChain chat model, not {type(model)}.")

    def for_role(self, role: str, *otherwise: str) -> Chat | None:
        """None if the role is to work without a model. Nothing is imported or sent until it is asked.

        If the role has no setting of its own, those of the roles in `otherwise` come before the common one.
        """
        names = [*(f"{each}_model" for each in (role, *otherwise)), "model"]
        choices = (choice for name in names for choice in (self._given.get(name), getattr(self._settings, name, None)))
        source = next((choice for choice in choices if choice is not None), None)
        if source is None or (isinstance(source, str) and source.strip().lower() in ("", NO_MODEL)):
            return None
        key = source if isinstance(source, str) else id(source)
        endpoint = self._endpoints.setdefault(key, ModelEndpoint(source, self._settings))
        return Chat(role, endpoint, vision=self._settings.vision)

    def has_own_model(self, role: str) -> bool:
        """Whether the role has a setting of its own."""
        return (self._given.get(f"{role}_model") or getattr(self._settings, f"{role}_model")) is not None

    async def aclose(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.aclose()
