"""A model that is loaded when it is first asked."""

import asyncio
import threading
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from asusual.core.settings import Settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from asusual.tools.chat.client import ChatClient

DEFAULT_OPENAI_BASE_URL = "https://api.openai.com/v1"


def strip_credentials(address: str) -> str:
    """Without a password or query, which may hold a key."""
    url = urlsplit(address)
    return url._replace(netloc=url.netloc.rpartition("@")[2], query="").geturl()


class ModelEndpoint:
    def __init__(self, source: "BaseChatModel | str", settings: Settings) -> None:
        self._source = source
        self._settings = settings
        self._address = (settings.openai_base_url or DEFAULT_OPENAI_BASE_URL) if isinstance(source, str) else None
        self._wire: ChatClient | None = None
        self._loading = threading.Lock()

    @property
    def name(self) -> str:
        if isinstance(self._source, str):
            return self._source
        names = (getattr(self._source, field, None) for field in ("model_name", "model"))
        return next((name for name in names if isinstance(name, str)), type(self._source).__name__)

    @property
    def display_url(self) -> str | None:
        return self._address and strip_credentials(self._address)

    async def get_client(self) -> "ChatClient":
        return self._wire or await asyncio.to_thread(self._load)

    async def aclose(self) -> None:
        wire, self._wire = self._wire, None
        if wire and wire.close:
            await wire.close()

    def _load(self) -> "ChatClient":
        from asusual.tools.chat.client import ChatClient

        with self._loading:
            self._wire = self._wire or ChatClient(self._source, self._address, self._settings)
            return self._wire
