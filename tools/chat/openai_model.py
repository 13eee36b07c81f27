"""Builds the `ChatOpenAI` client for a model that is given by name."""

import os
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl, urlsplit

import openai
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from asusual.core.errors import ModelError
from asusual.core.settings import Settings

_AZURE_HOSTS = (".azure.com", ".azure.us", ".azure.cn", ".azure-api.net")
_PROXY_VARIABLES = ("all_proxy", "https_proxy", "http_proxy")


def create_openai_model(
    name: str, address: str, settings: Settings
) -> tuple[ChatOpenAI, Callable[[], Awaitable[None]]]:
    """Returns the model at the URL `address`, and a function that closes its HTTP client.

    The SDK's retries are turned off, because it would retry even when the account has no credit.
    """
    if not (settings.openai_api_key or settings.openai_base_url):
        raise ModelError(
            f"The model {name} has no key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none."
        )
    key = settings.openai_api_key.get_secret_value().strip() if settings.openai_api_key else "none"
    if not (key.isascii() and key.isprintable()):
        raise ModelError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
    url = urlsplit(address)
    query = dict(parse_qsl(url.query))
    is_azure = "api-version" in query or (url.hostname or "").endswith(_AZURE_HOSTS)
    # A keep-alive connection is tied to one event loop, and a host may call the graph from several.
    headers = {"Connection": "close"} | ({"api-key": key} if is_azure else {})
    try:
        client = openai.DefaultAsyncHttpxClient()
    except OSError as error:
        raise ModelError(f"The certificates cannot be read ({error}). Check SSL_CERT_FILE and SSL_CERT_DIR.") from None
    except Exception:  # a bad proxy raises several types, whose messages may hold its password
        proxy_source = ", ".join(find_proxy_variables()) or "the system's settings"
        raise ModelError(
            f"The proxy cannot be used to reach the model {name}. Check {proxy_source}: "
            "a proxy is written as http://host:port or socks5://host:port."
        ) from None
    model = ChatOpenAI(
        model=name,
        base_url=url._replace(query="", path=url.path.rstrip("/").removesuffix("/chat/completions")).geturl(),
        api_key=SecretStr(key),
        default_query=query or None,
        default_headers=headers,
        timeout=settings.model_timeout,
        max_retries=0,
        # LangChain routes some model names, such as "codex" ones, to the Responses API, which few other servers have.
        use_responses_api=None if is_azure or url.hostname == "api.openai.com" else False,
        http_async_client=client,
        # The default options affect only the unused sync client, and cause a warning that the proxy is bypassed.
        http_socket_options=(),
        disable_streaming=True,
    )
    return model, client.aclose


def find_proxy_variables() -> list[str]:
    """Returns the names of the proxy variables that are set. Their values may contain a password."""
    return [name for name, value in os.environ.items() if value and name.lower() in _PROXY_VARIABLES]
