"""What differs from one run's browser to the next."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from asusual.core.errors import SettingsError


@dataclass
class BrowserOptions:
    allowed_sites: list[str] | None = None
    """None means the `allowed_sites` setting or, if that is unset too, the public web and `known_sites`."""
    known_sites: list[str] = field(default_factory=list)
    storage_state: dict[str, Any] | None = field(default=None, repr=False)
    """Cookies and local storage, in Playwright's format."""
    profile: Path | None = None
    downloads: Path | None = None
    """Where downloads are kept. Without it they are refused."""
    files: dict[str, Path] = field(default_factory=dict)
    """What may be uploaded, by name."""
    secrets: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)
    """By site, then by name. `{{name}}` is filled in at the keyboard on that site and masked in every page."""
    proxy: str | None = field(default=None, repr=False)
    locale: str | None = None
    screenshots: bool = False
    download_sources: Path | None = None
    """A file in which the sites of each download are noted, so that it can be forgotten with them."""
    window: bool = False
    """Shows the browser, whatever the `headless` setting is."""


@dataclass(frozen=True)
class Proxy:
    server: str
    username: str | None = None
    password: str = field(default="", repr=False)


def parse_proxy(address: str) -> Proxy:
    try:
        parts = urlsplit(address if "://" in address else f"http://{address}")
        usable = parts.scheme in ("http", "https", "socks4", "socks5") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise SettingsError("The proxy is not an address. Write it like http://user:password@proxy.example:8080.")
    if parts.username and parts.scheme.startswith("socks"):
        raise SettingsError("Chromium cannot log in to a SOCKS proxy. Use an HTTP proxy, or one with no password.")
    server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return Proxy(server, parts.username and unquote(parts.username), unquote(parts.password or ""))
