"""Which proxy a request goes through, and which addresses it may not reach."""

import contextlib
import ipaddress
import re
from collections.abc import Iterable, Mapping
from urllib.request import getproxies_environment

from gleanery.model import urls

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_private(address: _Address) -> bool:
    """Return whether an address is anything but an ordinary public one, even when wrapped in IPv6."""
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return not address.is_global or address.is_multicast


class HostSet:
    """A set of hosts, given as names, as names with a port, or as networks."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.names = {entry.strip().lower() for entry in entries} - {""}
        self._networks = []
        for name in self.names:
            if re.fullmatch(r"[\d.]+(/\d+)?|[\da-f]*:[\da-f:.]*(/\d+)?", name):
                with contextlib.suppress(ValueError):
                    self._networks.append(ipaddress.ip_network(name, strict=False))

    def contains(self, address: _Address | None) -> bool:
        """Return whether an address lies in one of the set's networks."""
        return address is not None and any(address in network for network in self._networks)


class Routes:
    """The rules for proxies and private addresses.

    `private` lists the private hosts and networks that are allowed. `proxy` overrides the environment's
    proxies, and `by_profile` overrides both for the requests of a profile.
    """

    def __init__(self, private: Iterable[str], proxy: str | None, by_profile: Mapping[str, str] = {}) -> None:
        environment = getproxies_environment()
        self._allowed = HostSet(private)
        self._direct = HostSet(
            name.strip().lstrip("*.") or name for name in environment.get("no", "").split(",")
        )
        self._proxies = {
            scheme: _with_remote_dns(url)
            for scheme in ("http", "https")
            if (url := proxy or environment.get(scheme) or environment.get("all"))
        }
        if proxy:
            self._direct = HostSet(())
        self._by_profile = {profile: _with_remote_dns(url) for profile, url in by_profile.items()}

    def proxy(self, url: str, profile: str = "") -> str:
        """Return the URL of the proxy for a request, or "" if it goes directly."""
        if profile in self._by_profile:
            return self._by_profile[profile]
        if self._direct.names:
            host, names = urls.host(url), self._direct.names
            named = "*" in names or urls.authority(url) in names or any(urls.within(host, n) for n in names)
            if named or self._direct.contains(urls.address(host)):
                return ""
        return self._proxies.get(url.partition(":")[0], "")

    def refuses(self, url: str, address: str | None = None) -> bool:
        """Return whether a URL leads to a private address that is not allowed.

        `address` is what its host resolved to. Without it, only localhost and literal addresses can be
        refused.
        """
        if urls.authority(url) in self._allowed.names:
            return False
        name = address or urls.host(url).removesuffix(".")
        if urls.within(name, "localhost"):
            name = "127.0.0.1"
        literal = urls.address(name) if name[-1:].isdigit() or ":" in name else None
        return literal is not None and is_private(literal) and not self._allowed.contains(literal)


def _with_remote_dns(proxy: str) -> str:
    """Return a proxy's URL with the SOCKS scheme that makes the proxy resolve host names."""
    return re.sub(r"(?i)^socks5:", "socks5h:", re.sub(r"(?i)^socks4:", "socks4a:", proxy))
