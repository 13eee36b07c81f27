"""A site is a host, with its port if it has one."""

from collections.abc import Iterable
from urllib.parse import urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}


def _host_and_port(address: str) -> tuple[str, int | None, str]:
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        return (parts.hostname or "").rstrip("."), parts.port, parts.scheme
    except ValueError:
        return "", None, ""


def site_of(address: str) -> str | None:
    """The site of a URL or a bare host. `www.` names the same site, so it is dropped."""
    host, port, scheme = _host_and_port(address.strip())
    if not host:
        return None
    host = f"[{host}]" if ":" in host else host.removeprefix("www.")
    return host if port in (None, _DEFAULT_PORTS.get(scheme)) else f"{host}:{port}"


def is_on_sites(address: str, entries: Iterable[str]) -> bool:
    """Whether an entry covers the address: its subdomains too, and every port unless it names one."""
    host, port, scheme = _host_and_port(address)
    for entry in entries:
        wanted, wanted_port, _ = _host_and_port(entry.strip().removeprefix("*."))
        wanted = wanted.removeprefix("www.")
        same_host = bool(wanted) and (host == wanted or host.endswith(f".{wanted}"))
        if same_host and wanted_port in (None, port or _DEFAULT_PORTS.get(scheme)):
            return True
    return False
