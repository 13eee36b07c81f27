"""Sites and URLs. A site is a host without `www.`, with its port if that is not the default: `shop.example:8000`."""

import ipaddress
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

URL_IN_PROSE = re.compile(r"(?:https?://|www\.)[^\s<>\"')\]]*[^\s<>\"')\].,;:!?]", re.IGNORECASE)
"""Matches a URL in running text, without the bracket or punctuation that follows it."""

_DEFAULT_PORTS = {"http": 80, "https": 443}


def site_of(address: str) -> str | None:
    """Returns the site of a URL or a bare host, or None if it has no valid host."""
    host, port, scheme = _split_origin(address.strip())
    if not host:
        return None
    host = f"[{host}]" if ":" in host else host.removeprefix("www.")
    return host if port in (None, _DEFAULT_PORTS.get(scheme)) else f"{host}:{port}"


def is_on_sites(address: str, entries: Iterable[str]) -> bool:
    """Returns whether a URL or host is on one of the sites.

    An entry covers its subdomains, and every port unless it names one.
    """
    host, port, scheme = _split_origin(address)
    for entry in entries:
        entry_host, entry_port, _ = _split_origin(entry.strip().removeprefix("*."))
        entry_host = entry_host.removeprefix("www.")
        same_host = bool(entry_host) and (host == entry_host or host.endswith(f".{entry_host}"))
        if same_host and entry_port in (None, port or _DEFAULT_PORTS.get(scheme)):
            return True
    return False


def with_scheme(url: str) -> str:
    """Adds a scheme to a URL that has none: http for localhost and private IP addresses, and otherwise https."""
    if "://" in url:
        return url
    host, _, _ = _split_origin(url)
    return f"http://{url}" if _is_local_host(host) else f"https://{url}"


def _is_local_host(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return host == "localhost"


def _split_origin(url: str) -> tuple[str, int | None, str]:
    """Returns the host, port and scheme of a URL or a bare host. All are empty if it is malformed."""
    try:
        parts = urlsplit(url if "://" in url else f"//{url}")
        return (parts.hostname or "").rstrip("."), parts.port, parts.scheme
    except ValueError:
        return "", None, ""
