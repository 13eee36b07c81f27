"""Which addresses a tab may go to."""

import asyncio
import ipaddress
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from asusual.core.web.sites import is_on_sites, site_of

LOOKUP_WAIT_S = 5
_PRIVATE_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home", ".corp", ".home.arpa", ".localdomain")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Reserved for benchmarks, so it holds no real host. Most VPNs that make addresses up take them from here.
_DEFAULT_VPN_POOL = ipaddress.ip_network("198.18.0.0/15")
# IANA keeps these on the public web. They are only looked up, never visited.
KNOWN_PUBLIC_HOSTS = ("example.com", "example.org")
_HOME_NETWORKS = ipaddress.ip_network("192.168.0.0/16")

IpNetwork = ipaddress.IPv4Network | ipaddress.IPv6Network


def is_public_host(host: str) -> bool:
    """Whether a host, by its spelling alone, is on the public web."""
    host = host.strip("[]").rstrip(".").lower()
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        try:
            # Browsers also read 127.1, 0x7f000001 and 2130706433 as addresses.
            address = ipaddress.IPv4Address(socket.inet_aton(host))
        except (OSError, ValueError):
            return "." in host and not host.endswith(_PRIVATE_SUFFIXES)
    if isinstance(address, ipaddress.IPv6Address):
        wrapped = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or wrapped or address
    return address.is_global and not address.is_multicast


async def resolve_host(host: str) -> list[str]:
    """A host's addresses; none if it has none, which the browser will then report in its own words."""
    with suppress(OSError, UnicodeError):
        async with asyncio.timeout(LOOKUP_WAIT_S):
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
            return [str(entry[4][0]) for entry in found]
    return []


def _infer_vpn_pools(addresses: Sequence[str]) -> list[IpNetwork]:
    """The networks from which a VPN took the private ones among these addresses of public names."""
    private = {ipaddress.ip_address(each) for each in addresses if not is_public_host(each)}
    # A blocked name gets one of these, and they lead to this machine or to its cloud's own services.
    private = {each for each in private if not (each.is_loopback or each.is_unspecified or each.is_link_local)}
    pools = []
    for address in private:
        prefix = 64 if address.version == 6 else 24 if address in _HOME_NETWORKS else 16
        around = ipaddress.ip_network((address, prefix), strict=False)
        # One address for every name is a gateway, and its neighbours are real machines.
        pools.append(around if sum(each in around for each in private) > 1 else ipaddress.ip_network(address))
    return pools


@dataclass(frozen=True)
class UrlAllowlist:
    """Each method gives the reason why not, or None."""

    sites: Sequence[str] | None
    known: Sequence[str] = ()
    resolve: Callable[[str], Awaitable[list[str]]] | None = None
    direct: bool = True
    """No proxy that we know of stands between."""
    vpn_pools: list[IpNetwork] = field(default_factory=lambda: [_DEFAULT_VPN_POOL])
    """Private addresses that stand in for public hosts."""

    def refusal_by_host(self, url: str) -> str | None:
        if url == "about:blank":
            return None
        url = url.removeprefix("blob:")
        site = site_of(url)
        if not url.lower().startswith(("http://", "https://")) or site is None:
            return f"{url[:80]} is not a web address"
        if self.sites is not None:
            return None if is_on_sites(url, self.sites) else f"{site} is not among the allowed sites"
        return None if is_public_host(urlsplit(url).hostname or "") else self._unless_known(url)

    def refusal_by_ip(self, url: str, address: str) -> str | None:
        """A public name may lead to a private machine."""
        if self.sites is not None or is_public_host(address):
            return None
        private = ipaddress.ip_address(address.strip("[]"))
        return None if any(private in pool for pool in self.vpn_pools) else self._unless_known(url)

    def refusal_by_connection(self, url: str, address: str, port: int) -> str | None:
        """What answers at another port than the URL's is a proxy, such as one from the system's settings."""
        parts = urlsplit(url)
        is_the_site = self.direct and port == (parts.port or (443 if parts.scheme == "https" else 80))
        return self.refusal_by_ip(url, address) if is_the_site else None

    async def find_refusal(self, url: str) -> str | None:
        refused = self.refusal_by_host(url)
        if refused or self.sites is not None or self.resolve is None or is_on_sites(url, self.known):
            return refused
        addresses = await self.resolve(urlsplit(url).hostname or "")
        if self._by_addresses(url, addresses) and not any(map(is_public_host, addresses)):
            # If public names get private addresses too, a VPN is making them up.
            answers = await asyncio.gather(*map(self.resolve, KNOWN_PUBLIC_HOSTS))
            self.vpn_pools[1:] = _infer_vpn_pools([address for answer in answers for address in answer])
        return self._by_addresses(url, addresses)

    def _by_addresses(self, url: str, addresses: list[str]) -> str | None:
        return next(filter(None, (self.refusal_by_ip(url, address) for address in addresses)), None)

    def _unless_known(self, url: str) -> str | None:
        if is_on_sites(url, self.known):
            return None
        return f"{site_of(url)} is not on the public web, and is not among the allowed sites"
