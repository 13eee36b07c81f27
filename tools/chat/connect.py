"""The client for a model that is named in the settings."""

from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl, urlsplit

import openai
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from asusual.core.errors import ModelError
from asusual.core.settings import Settings

_AZURE_HOSTS = (".azure.com", ".azure.us", ".azure.cn", ".azure-api.net")


def connect(name: str, address: str, settings: Settings) -> tuple[ChatOpenAI, Callable[[], Awaitable[None]]]:
    """The model, and what closes it. The OpenAI SDK does the retrying, and honours `Retry-After`."""
    if not (settings.openai_api_key or settings.openai_base_url):
        raise ModelError(
            f"The model {name} has no key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none."
        )
    key = settings.openai_api_key.get_secret_value().strip() if settings.openai_api_key else "none"
    if not (key.isascii() and key.isprintable()):
        raise ModelError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
    url = urlsplit(address)
    query = dict(parse_qsl(url.query))
    azure = "api-version" in query or (url.hostname or "").endswith(_AZURE_HOSTS)
    # A kept connection belongs to one event loop, and a host may call the graph from several.
    headers = {"Connection": "close"} | ({"api-key": key} if azure else {})
    client = openai.DefaultAsyncHttpxClient()
    model = ChatOpenAI(
        model=name,
        base_url=url._replace(query="", path=url.path.rstrip("/").removesuffix("/chat/completions")).geturl(),
        api_key=SecretStr(key),
        default_query=query or None,
        default_headers=headers,
        timeout=settings.model_timeout,
        max_retries=settings.model_retries,
        http_async_client=client,
        disable_streaming=True,
    )
    return model, client.aclose
