"""Which addresses a tab may go to."""

import asyncio
import ipaddress
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from asusual.core.sites import on_site, site_of

LOOKUP_WAIT_S = 5
_PRIVATE_ENDINGS = (".localhost", ".local", ".internal", ".lan", ".home", ".corp", ".home.arpa", ".localdomain")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(host: str) -> bool:
    """Whether a host, by its spelling alone, is on the public web."""
    host = host.strip("[]").rstrip(".").lower()
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        try:
            # Browsers also read 127.1, 0x7f000001 and 2130706433 as addresses.
            address = ipaddress.IPv4Address(socket.inet_aton(host))
        except (OSError, ValueError):
            return "." in host and not host.endswith(_PRIVATE_ENDINGS)
    if isinstance(address, ipaddress.IPv6Address):
        wrapped = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or wrapped or address
    return address.is_global and not address.is_multicast


async def look_up(host: str) -> list[str]:
    """A host's addresses; none if it has none, which the browser will then report in its own words."""
    with suppress(OSError, UnicodeError):
        async with asyncio.timeout(LOOKUP_WAIT_S):
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
            return [str(entry[4][0]) for entry in found]
    return []


@dataclass(frozen=True)
class Allowed:
    """Each method gives the reason why not, or None."""

    sites: Sequence[str] | None
    known: Sequence[str] = ()
    resolve: Callable[[str], Awaitable[list[str]]] | None = None
    direct: bool = True
    """No proxy stands between, so the address that answers is the site's own."""

    def by_name(self, url: str) -> str | None:
        if url == "about:blank":
            return None
        url = url.removeprefix("blob:")
        site = site_of(url)
        if not url.lower().startswith(("http://", "https://")) or site is None:
            return f"{url[:80]} is not a web address"
        if self.sites is not None:
            return None if on_site(url, self.sites) else f"{site} is not among the allowed sites"
        return self.by_address(url, urlsplit(url).hostname or "")

    def by_address(self, url: str, address: str) -> str | None:
        """A public name may lead to a private machine."""
        if self.sites is not None or is_public(address) or on_site(url, self.known):
            return None
        return f"{site_of(url)} is not on the public web; name it in allowed_sites to go there"

    async def refusal(self, url: str) -> str | None:
        refused = self.by_name(url)
        if refused or self.sites is not None or self.resolve is None or on_site(url, self.known):
            return refused
        addresses = await self.resolve(urlsplit(url).hostname or "")
        return next(filter(None, (self.by_address(url, address) for address in addresses)), None)
