"""A model that is loaded when it is first asked."""

import asyncio
import threading
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from asusual.core.settings import Settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from asusual.tools.chat.wire import Wire

OPENAI = "https://api.openai.com/v1"


def without_credentials(address: str) -> str:
    """Without a password or query, which may hold a key."""
    url = urlsplit(address)
    return url._replace(netloc=url.netloc.rpartition("@")[2], query="").geturl()


class Endpoint:
    def __init__(self, source: "BaseChatModel | str", settings: Settings) -> None:
        self._source = source
        self._settings = settings
        self._address = (settings.openai_base_url or OPENAI) if isinstance(source, str) else None
        self._wire: Wire | None = None
        self._loading = threading.Lock()

    @property
    def name(self) -> str:
        if isinstance(self._source, str):
            return self._source
        names = (getattr(self._source, field, None) for field in ("model_name", "model"))
        return next((name for name in names if isinstance(name, str)), type(self._source).__name__)

    @property
    def shown_address(self) -> str | None:
        return self._address and without_credentials(self._address)

    async def wire(self) -> "Wire":
        return self._wire or await asyncio.to_thread(self._load)

    async def aclose(self) -> None:
        wire, self._wire = self._wire, None
        if wire and wire.close:
            await wire.close()

    def _load(self) -> "Wire":
        from asusual.tools.chat.wire import Wire

        with self._loading:
            self._wire = self._wire or Wire(self._source, self._address, self._settings)
            return self._wire
