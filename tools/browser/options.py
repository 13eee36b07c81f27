"""The browser options that are set per run, and parsing of the proxy's URL."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from asusual.core.errors import SettingsError


@dataclass
class BrowserOptions:
    allowed_sites: list[str] | None = None
    """If None, the `allowed_sites` setting applies. If that is unset too, the public web and `known_sites` are allowed.
    """
    known_sites: list[str] = field(default_factory=list)
    storage_state: dict[str, Any] | None = field(default=None, repr=False)
    """Cookies and local storage, in Playwright's format."""
    profile: Path | None = None
    """A persistent profile's folder. Without it, the browser uses a temporary one."""
    downloads: Path | None = None
    """Where downloads are kept. Without it they are refused."""
    files: dict[str, Path] = field(default_factory=dict)
    """The files that may be uploaded, by name."""
    secrets: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)
    """Values by site, then by name. `{{name}}` is filled in when typed on that site, and masked in every page."""
    proxy: str | None = field(default=None, repr=False)
    locale: str | None = None
    screenshots: bool = False
    download_sources: Path | None = None
    """A file that records which sites each download came from, so that forgetting a site removes its downloads."""
    window: bool = False
    """Shows the browser, whatever the `headless` setting is."""


@dataclass(frozen=True)
class Proxy:
    server: str
    username: str | None = None
    password: str = field(default="", repr=False)


def parse_proxy(url: str) -> Proxy:
    """Splits a proxy's URL into the server and its credentials. The scheme defaults to http."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        usable = parts.scheme in ("http", "https", "socks4", "socks5") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise SettingsError("The proxy is not an address. Write it like http://user:password@proxy.example:8080.")
    if parts.username and parts.scheme.startswith("socks"):
        raise SettingsError("Chromium cannot log in to a SOCKS proxy. Use an HTTP proxy, or one with no password.")
    server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return Proxy(server, parts.username and unquote(parts.username), unquote(parts.password or ""))
