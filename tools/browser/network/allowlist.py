"""Decides which URLs a tab may load. By default, hosts on private networks are refused."""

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
# Some VPNs answer DNS queries with fake private IP addresses, mostly from this range. It is reserved for benchmarks, so
# it contains no real host.
_DEFAULT_VPN_POOL = ipaddress.ip_network("198.18.0.0/15")
# These are certain to be public, so a private IP address for them reveals such a VPN. They are never visited.
KNOWN_PUBLIC_HOSTS = ("example.com", "example.org")
_HOME_NETWORKS = ipaddress.ip_network("192.168.0.0/16")

IpNetwork = ipaddress.IPv4Network | ipaddress.IPv6Network


def is_public_host(host: str) -> bool:
    """Returns whether a host name or IP address is public, judging by its text alone, with no DNS look-up."""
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
    """Returns the host's IP addresses. A failed look-up gives none, and the browser then reports the error itself."""
    with suppress(OSError, UnicodeError):
        async with asyncio.timeout(LOOKUP_WAIT_S):
            entries = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
            return [str(socket_address[0]) for *_, socket_address in entries]
    return []


def _infer_vpn_pools(addresses: Sequence[str]) -> list[IpNetwork]:
    """Returns the networks from which a VPN assigns fake IP addresses, given the addresses of public hosts."""
    private = {ipaddress.ip_address(ip) for ip in addresses if not is_public_host(ip)}
    # DNS blockers answer with these, and they lead to this machine or to its cloud's internal services.
    private = {ip for ip in private if not (ip.is_loopback or ip.is_unspecified or ip.is_link_local)}
    pools = []
    for address in private:
        ipv4_prefix = 24 if address in _HOME_NETWORKS else 16
        prefix = 64 if address.version == 6 else ipv4_prefix
        network = ipaddress.ip_network((address, prefix), strict=False)
        # If all names share one IP address, it is a gateway and its neighbours are real machines, so only it is
        # allowed.
        pools.append(network if sum(ip in network for ip in private) > 1 else ipaddress.ip_network(address))
    return pools


@dataclass(frozen=True)
class UrlAllowlist:
    """Each public method returns the reason for refusing a URL, or None if it is allowed.

    If `sites` is set, only those are allowed. Otherwise the public web is, plus the private sites in `known`.
    """

    sites: Sequence[str] | None
    known: Sequence[str] = ()
    resolve: Callable[[str], Awaitable[list[str]]] | None = None
    direct: bool = True
    """Whether the browser connects without a proxy, as far as we know."""
    vpn_pools: list[IpNetwork] = field(default_factory=lambda: [_DEFAULT_VPN_POOL])
    """The networks whose IP addresses a VPN uses for public hosts."""

    def refusal_by_host(self, url: str) -> str | None:
        if url == "about:blank":
            return None
        url = url.removeprefix("blob:")
        site = site_of(url)
        if not url.lower().startswith(("http://", "https://")) or site is None:
            return f"{url[:80]} is not a web address"
        if self.sites is not None:
            return None if is_on_sites(url, self.sites) else f"{site} is not among the allowed sites"
        return None if is_public_host(urlsplit(url).hostname or "") else self._refusal_unless_known(url)

    def refusal_by_ip(self, url: str, address: str) -> str | None:
        """Checks an IP address of the URL's host, since a public name may resolve to a private machine."""
        if self.sites is not None or is_public_host(address):
            return None
        private = ipaddress.ip_address(address.strip("[]"))
        return None if any(private in pool for pool in self.vpn_pools) else self._refusal_unless_known(url)

    def refusal_by_connection(self, url: str, address: str, port: int) -> str | None:
        """Checks the IP address that the browser connected to.

        A connection to a port other than the URL's went to a proxy, such as a system-wide one, and is not checked.
        """
        parts = urlsplit(url)
        is_the_site = self.direct and port == (parts.port or (443 if parts.scheme == "https" else 80))
        return self.refusal_by_ip(url, address) if is_the_site else None

    async def find_refusal(self, url: str) -> str | None:
        """Checks the URL's host, and then the IP addresses that it resolves to."""
        refused = self.refusal_by_host(url)
        if refused or self.sites is not None or self.resolve is None or is_on_sites(url, self.known):
            return refused
        addresses = await self.resolve(urlsplit(url).hostname or "")
        if self._refusal_by_ips(url, addresses) and not any(map(is_public_host, addresses)):
            # If known public hosts resolve to private IP addresses too, a VPN is assigning fake ones.
            answers = await asyncio.gather(*map(self.resolve, KNOWN_PUBLIC_HOSTS))
            self.vpn_pools[1:] = _infer_vpn_pools([address for answer in answers for address in answer])
        return self._refusal_by_ips(url, addresses)

    def _refusal_by_ips(self, url: str, addresses: list[str]) -> str | None:
        return next(filter(None, (self.refusal_by_ip(url, address) for address in addresses)), None)

    def _refusal_unless_known(self, url: str) -> str | None:
        if is_on_sites(url, self.known):
            return None
        return f"{site_of(url)} is not on the public web, and is not among the allowed sites"
