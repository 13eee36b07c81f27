"""A handle on a chat model that defers the slow import of its client until the first call."""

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
    """Returns the URL without its user, password and query, any of which may contain a key."""
    url = urlsplit(address)
    return url._replace(netloc=url.netloc.rpartition("@")[2], query="").geturl()


class ModelEndpoint:
    def __init__(self, source: "BaseChatModel | str", settings: Settings) -> None:
        self._source = source
        self._settings = settings
        self._base_url = (settings.openai_base_url or DEFAULT_OPENAI_BASE_URL) if isinstance(source, str) else None
        self._client: ChatClient | None = None
        self._load_lock = threading.Lock()

    @property
    def name(self) -> str:
        if isinstance(self._source, str):
            return self._source
        names = (getattr(self._source, field, None) for field in ("model_name", "model"))
        return next((name for name in names if isinstance(name, str)), type(self._source).__name__)

    @property
    def display_url(self) -> str | None:
        return strip_credentials(self._base_url) if self._base_url else None

    async def get_client(self) -> "ChatClient":
        return self._client or await asyncio.to_thread(self._load)

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client and client.close:
            await client.close()

    def _load(self) -> "ChatClient":
        from asusual.tools.chat.client import ChatClient

        with self._load_lock:
            self._client = self._client or ChatClient(self._source, self._base_url, self._settings)
            return self._client
